"""The progress bar, and the running figures behind it."""

import math
import sys
import time

from tqdm import tqdm

from nmt_tf.config.training import TrainingConfig
from nmt_tf.training.progress import Progress

_FORMAT = "step {n_fmt}/{total_fmt} |{bar:16}| {remaining} left{postfix}"
_OVERHEAD = 1.2  # of updates, validation and checkpoints, over the gradients alone


def say(message: str) -> None:
    """A line of progress, above the bar if there is one."""
    tqdm.write(message, file=sys.stderr)


def expected_duration(config: TrainingConfig, progress: Progress, validate_every: int, step_seconds: float) -> str:
    pace = step_seconds * _OVERHEAD
    ends = [pace * (config.max_steps - progress.step)] if config.max_steps else []
    ends += [60 * config.max_minutes - progress.seconds] if config.max_minutes else []
    if ends:
        return f"Expected duration: about {_in_words(min(ends))}, and then the export."
    if config.patience:
        steps = progress.validations_left(config.patience) * validate_every
        return f"Expected duration: at least {_in_words(pace * steps)}, and as long as the model improves."
    return "Expected duration: no limit is set, so until Ctrl-C."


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

    def read(self) -> tuple[float, float]:
        reading = self._loss / self._tokens, self._tokens / self._seconds
        self._loss, self._seconds, self._tokens = 0.0, 0.0, 0
        return reading


class ProgressBar:
    def __init__(self, config: TrainingConfig, progress: Progress, validate_every: int) -> None:
        self._config, self._progress, self._validate_every = config, progress, validate_every
        self._first_step, self._began = progress.step, time.monotonic()
        self._bar = tqdm(
            initial=progress.step,
            total=self._last_step(),
            file=sys.stderr,
            bar_format=_FORMAT,
            mininterval=0.5 if sys.stderr.isatty() else 30,  # a log file should not fill with bars
            maxinterval=math.inf,
            miniters=1,
            smoothing=0,
        )

    def advance(self) -> None:
        self._bar.total = self._last_step()
        self._bar.update()

    def show(self, loss: float, tokens_per_second: float) -> None:
        self._bar.set_postfix_str(f"loss {loss:.3f}, {tokens_per_second:,.0f} tokens/s", refresh=False)

    def close(self) -> None:
        self._bar.close()

    def _last_step(self) -> int | None:
        """Where the nearer limit lies; with neither, where patience would run out."""
        config, progress = self._config, self._progress
        ends = [config.max_steps] if config.max_steps else []
        if config.max_minutes and progress.step > self._first_step:
            pace = (progress.step - self._first_step) / (time.monotonic() - self._began)
            ends.append(progress.step + max(0, round(pace * (60 * config.max_minutes - progress.seconds))))
        if config.patience and not config.has_limit:
            left = progress.validations_left(config.patience)
            ends.append((progress.step // self._validate_every + left) * self._validate_every)
        return min(ends, default=None)
