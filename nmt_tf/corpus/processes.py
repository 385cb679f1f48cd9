"""Worker processes that never outlive the process which started them."""

import os
import threading
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import loky

_WATCH_EVERY = 0.2  # seconds


def process_pool(processes: int, idle_seconds: float | None = None) -> "loky.ProcessPoolExecutor":
    """loky's, as the standard library's either forks TensorFlow's threads or runs the caller's script again.

    A worker that has had no task for `idle_seconds` ends, and the next task starts another.
    """
    import loky

    return loky.ProcessPoolExecutor(
        processes,
        timeout=idle_seconds,
        initializer=_end_with,
        initargs=(os.getpid(),),
        env={"OPENBLAS_NUM_THREADS": "1"},
    )


def _end_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers, and they would wait on its pipes for good."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_EVERY)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
