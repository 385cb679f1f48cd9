"""Saying what training is busy with before its first step."""

import contextlib
import logging
import threading
from collections.abc import Iterator

_log = logging.getLogger(__name__)
_QUIET = 0.3  # seconds


@contextlib.contextmanager
def stage(activity: str) -> Iterator[None]:
    """Log `activity` unless the block ends at once, so that a quick refusal is the only line."""
    timer = threading.Timer(_QUIET, _log.info, [f"{activity}..."])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
