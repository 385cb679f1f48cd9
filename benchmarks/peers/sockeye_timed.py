"""Sockeye's training command, which here also logs real target tokens: python sockeye_timed.py STEPS FLAGS...

Its own log counts the source's cells, padding included.
"""

import sys
import time
from typing import Any

from sockeye import constants, train, training


def main() -> None:
    every, step = int(sys.argv.pop(1)), training.EarlyStoppingTrainer._step
    tokens, began = 0, time.perf_counter()

    def timed_step(trainer: Any, batch: Any) -> Any:
        nonlocal tokens, began
        tokens += int((batch.labels[constants.TARGET_LABEL_NAME] != constants.PAD_ID).sum())
        result = step(trainer, batch)
        if trainer.state.updates % every == 0:
            print(f"step {trainer.state.updates}: {tokens / (time.perf_counter() - began)} target tokens/s", flush=True)
            tokens, began = 0, time.perf_counter()
        return result

    training.EarlyStoppingTrainer._step = timed_step
    train.main()


if __name__ == "__main__":
    main()
