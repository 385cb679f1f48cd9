"""Working on several batches at once, for a file that several servers share."""

import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from typing import TypeVar

_AHEAD = 8  # batches for each server that may be done before an earlier one is, so that a slow server holds up no other
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def in_order(work: Callable[[_Item], _Result], items: Iterable[_Item], threads: int) -> Iterator[_Result]:
    """As `map`, on several threads. A result is given as soon as it is due, even while the next item is awaited."""
    if threads == 1:
        yield from map(work, items)
        return
    results: queue.Queue[Future[_Result] | None] = queue.Queue(_AHEAD * threads)
    remaining, lock, is_over = iter(items), threading.Lock(), threading.Event()

    def serve() -> None:
        while not is_over.is_set():
            future: Future[_Result] = Future()
            try:
                with lock:
                    try:
                        item = next(remaining)
                    except StopIteration:
                        results.put(None)
                        return
                    except Exception:
                        results.put(future)
                        raise
                    results.put(future)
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
