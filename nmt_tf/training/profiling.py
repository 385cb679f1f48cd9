"""Recording some steps for TensorBoard's profiler."""

import contextlib
import logging
from collections.abc import Iterator
from pathlib import Path

import tensorflow as tf

_log = logging.getLogger(__name__)
_WARM_UP = 10  # steps, in which kernels are compiled


class Profiler:
    def __init__(self, folder: Path, count: int, done: int, max_steps: int) -> None:
        """For `count` steps of a run that has `done` some before this start."""
        first = done + 1 + _WARM_UP
        if max_steps:
            first = max(done + 1, min(first, max_steps + 1 - count))
        self._folder, self._steps, self._is_on = folder, range(first, first + count), False

    def is_pending(self, number: int) -> bool:
        """Whether this step is recorded, or a later one will be."""
        return bool(self._steps) and number < self._steps.stop

    @contextlib.contextmanager
    def step(self, number: int) -> Iterator[None]:
        if self._steps and number == self._steps[0]:
            tf.profiler.experimental.start(str(self._folder))
            self._is_on = True
        with tf.profiler.experimental.Trace("train", step_num=number, _r=1):  # which marks the bounds of a step
            yield
        if number + 1 not in self._steps:
            self.close()

    def close(self) -> None:
        if self._is_on:
            self._is_on = False
            tf.profiler.experimental.stop()
            _log.info(f"Profiled from step {self._steps[0]:,}. TensorBoard shows that after: pip install xprof")
