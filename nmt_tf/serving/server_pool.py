"""Several servers with one model, which share out the calls."""

import logging
import queue
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from typing import Any

from nmt_tf.errors import UserError
from nmt_tf.serving.client import ServingClient, Unreachable
from nmt_tf.serving.loaded_model import Outputs

_log = logging.getLogger(__name__)
_AHEAD = 8  # batches for each server that may be done before an earlier one is, so that a slow server holds up no other


class ServerPool:
    """A `Caller` for several threads. Each call goes to a server that is free, so a fast server gets more."""

    def __init__(self, clients: Sequence[ServingClient]) -> None:
        self.size, self._clients, self._lock = len(clients), list(clients), threading.Lock()
        self._free: queue.SimpleQueue[ServingClient | UserError] = queue.SimpleQueue()
        for client in clients:
            self._free.put(client)

    def call(self, signature: str, **columns: Sequence[Any]) -> list[Outputs]:
        while isinstance(client := self._free.get(), ServingClient):
            try:
                rows = client.call(signature, **columns)
            except Unreachable as error:
                self._give_up(client, error)
            except BaseException:
                self._free.put(client)
                raise
            else:
                self._free.put(client)
                return rows
        self._free.put(client)  # for the next thread that waits
        raise client

    def languages(self) -> tuple[str, str]:
        """Those of the first server that answers."""
        for client in self._clients[:-1]:
            try:
                return client.languages()
            except Unreachable:
                continue
        return self._clients[-1].languages()

    def _give_up(self, client: ServingClient, error: UserError) -> None:
        with self._lock:
            if len(self._clients) == 1:
                self._free.put(error)
                return
            self._clients.remove(client)
        _log.warning(f"{error.cause}. The other servers take over.")


def in_order(work: Callable[[Any], Any], items: Iterable[Any], threads: int) -> Iterator[Any]:
    """As `map`, on several threads. A result is given as soon as it is due, even while the next item is awaited."""
    if threads == 1:
        yield from map(work, items)
        return
    results: queue.Queue[Future[Any] | None] = queue.Queue(_AHEAD * threads)
    remaining, lock, is_over = iter(items), threading.Lock(), threading.Event()

    def serve() -> None:
        while not is_over.is_set():
            future: Future[Any] = Future()
            try:
                with lock:
                    try:
                        item = next(remaining, is_over)
                    except Exception:
                        results.put(future)
                        raise
                    results.put(None if item is is_over else future)
                if item is is_over:
                    return
                future.set_result(work(item))
            except Exception as error:
                future.set_exception(error)
                return

    for _ in range(threads):
        threading.Thread(target=serve, daemon=True).start()  # so that a silent server cannot hold up Ctrl-C
    try:
        while result := results.get():
            yield result.result()
    finally:
        is_over.set()
