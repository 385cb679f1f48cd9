"""The progress bar of training."""

import math
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tqdm import tqdm

    from nmt_tf.training.pace import StepReport

_FORMAT = "step {n_fmt}/{total_fmt} |{bar:16}| {remaining} left{postfix}"


class ProgressBar:
    """An `on_step` callback. It appears at the first step, and can serve one run after another."""

    def __init__(self) -> None:
        self._bar: tqdm | None = None

    def __call__(self, report: "StepReport") -> None:
        from tqdm import tqdm

        if self._bar is None:
            self._bar = tqdm(
                initial=report.step - 1,
                total=report.last_step,
                file=sys.stderr,
                bar_format=_FORMAT,
                mininterval=0.5 if sys.stderr.isatty() else 30,  # a log file should not fill with bars
                maxinterval=math.inf,
                miniters=1,
                smoothing=0,
            )
        self._bar.total = report.last_step
        self._bar.set_postfix_str(f"loss {report.loss:.3f}, {report.tokens_per_second:,.0f} tokens/s", refresh=False)
        self._bar.update()
        if report.is_last:
            self.close()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar = None
