"""Several servers with one model, which share out the calls."""

import logging
import queue
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from typing import Any

from nmt_tf.translation.client import ServingClient, Unreachable
from nmt_tf.translation.loaded_model import Outputs

_log = logging.getLogger(__name__)
_AHEAD = 8  # batches for each server that may be done before an earlier one is, so that a slow server holds up no other


class ServerPool:
    """A `Caller` for several threads. Each call goes to the server with the fewest, so a fast server gets more."""

    def __init__(self, clients: Sequence[ServingClient]) -> None:
        self.size, self._clients, self._lock = len(clients), clients, threading.Lock()
        self._calls, self._failed = dict.fromkeys(clients, 0), set[ServingClient]()

    def call(self, signature: str, **columns: Sequence[Any]) -> list[Outputs]:
        return self._ask(lambda client: client.call(signature, **columns))

    def languages(self) -> tuple[str, str]:
        return self._ask(ServingClient.languages)

    def _ask(self, question: Callable[[ServingClient], Any]) -> Any:
        while True:
            with self._lock:
                client = min((each for each in self._clients if each not in self._failed), key=self._calls.__getitem__)
                self._calls[client] += 1
            try:
                return question(client)
            except Unreachable as error:
                with self._lock:
                    is_new = client not in self._failed
                    self._failed.add(client)
                    if len(self._failed) == self.size:
                        self._failed.clear()  # so that a later call tries them all again
                        raise
                if is_new:
                    _log.warning(f"{error.cause}. The other servers take over.")
            finally:
                with self._lock:
                    self._calls[client] -= 1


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
