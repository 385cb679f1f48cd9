"""How fast training goes, and when it will end."""

import statistics
import time
from typing import NamedTuple

from nmt_tf.config.training import TrainingConfig
from nmt_tf.training.progress import Progress

_OVERHEAD = 1.1  # the whole time, with validation and checkpoints, over that of the steps
_TIMED_STEPS, _MOST_TIMING = 10, 10.0  # the duration is told after so many steps, or seconds


class StepReport(NamedTuple):
    """What the `on_step` callback of `Run.train` is given."""

    step: int  # the step that was just taken, counted from 1 and across restarts
    last_step: int | None  # where training is expected to end; None if nothing limits it
    loss: float  # the mean of the last ten steps or so
    tokens_per_second: float  # target tokens, over the same steps
    is_last: bool


def _in_words(seconds: float) -> str:
    return f"{seconds / 3600:,.1f} hours" if seconds > 5400 else f"{max(1, round(seconds / 60))} min"


class Meter:
    """Mean loss and speed of the steps since the last reading."""

    def __init__(self) -> None:
        self._loss = self._seconds = 0.0
        self._tokens = 0

    def add(self, loss: float, tokens: int, seconds: float) -> None:
        self._loss += loss * tokens
        self._tokens += tokens
        self._seconds += seconds

    def peek(self) -> tuple[float, float]:
        return self._loss / self._tokens, self._tokens / self._seconds

    def read(self) -> tuple[float, float]:
        reading = self.peek()
        self._loss, self._seconds, self._tokens = 0.0, 0.0, 0
        return reading


class Forecast:
    def __init__(self, config: TrainingConfig, progress: Progress, validate_every: int) -> None:
        self._config, self._progress, self._validate_every = config, progress, validate_every
        self._first_step, self._began = progress.step, time.monotonic()
        self._timed: list[float] | None = []

    def add(self, step_seconds: float) -> str | None:
        """Once a few steps have been timed, gives the expected duration in words, and after that nothing."""
        if self._timed is None:
            return None
        self._timed.append(step_seconds)
        later = self._timed[1:]  # the first step also compiles
        if len(self._timed) < _TIMED_STEPS and sum(later) < _MOST_TIMING:
            return None
        self._timed = None
        return self._duration(statistics.median(later) * _OVERHEAD)

    def _duration(self, pace: float) -> str:
        config, progress = self._config, self._progress
        ends = [pace * (config.max_steps - progress.step)] if config.max_steps else []
        ends += [60 * config.max_minutes - progress.seconds] if config.max_minutes else []
        if ends:
            return f"Expected duration: about {_in_words(min(ends))} of training."
        if config.patience:
            steps = progress.validations_left(config) * self._validate_every
            return f"Expected duration: at least {_in_words(pace * steps)}, and as long as the model improves."
        return "Expected duration: no limit is set, so until Ctrl-C."

    def last_step(self) -> int | None:
        """The step at which the run should reach its step or time limit, or with no limit, run out of patience."""
        config, progress = self._config, self._progress
        ends = [config.max_steps] if config.max_steps else []
        if config.max_minutes and progress.step > self._first_step:
            pace = (progress.step - self._first_step) / (time.monotonic() - self._began)
            ends.append(progress.step + max(0, round(pace * (60 * config.max_minutes - progress.seconds))))
        if config.patience and not config.has_limit:
            left = progress.validations_left(config)
            ends.append((progress.step // self._validate_every + left) * self._validate_every)
        return min(ends, default=None)
