"""Reads one model's folder, as benchmarks.gpu writes it, and sums up a run on it.

case.json    the options, each step's learning rate, the weights' shapes, and which variables each program takes
batches.npz  one epoch
weights.npz  the first weights; of a large weight, only quantiles to draw it from
*.mlir       the StableHLO programs: a gradient for each precision and length, its norm, and the update
"""

import itertools
import json
import statistics
from collections.abc import Iterator
from pathlib import Path

import numpy as np

PRECISIONS = ("float32", "mixed_bfloat16", "mixed_float16")

Batch = np.ndarray  # [2, rows, time]: the source's ids, and the target's


class Case:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        content = json.loads((folder / "case.json").read_text(encoding="utf-8"))
        self.options, self.ids, self.rates = content["options"], content["ids"], content["rates"]
        self.shapes, self.programs = content["shapes"], content["programs"]
        self.epoch: list[Batch] = list(np.load(folder / "batches.npz").values())

    def first_weights(self) -> dict[str, np.ndarray]:
        random, weights = np.random.default_rng(self.options["seed"]), {}
        for name, stored in np.load(self.folder / "weights.npz").items():
            is_whole = list(stored.shape) == self.shapes[name]
            weights[name] = stored if is_whole else random.choice(stored, self.shapes[name])
        return weights

    def steps(self) -> Iterator[tuple[float, Batch]]:
        """Each step's learning rate and batch."""
        return zip(self.rates, itertools.cycle(self.epoch))

    def tokens(self, batch: Batch) -> int:
        return int((batch[1] != self.ids["pad"]).sum())

    def summary(self, losses: list[float], epoch_ends: list[float]) -> str:
        """From each step's loss, and the clock at the end of each epoch. The first epoch compiles, and is not timed."""
        epochs = np.reshape(losses[: len(epoch_ends) * len(self.epoch)], (len(epoch_ends), -1)).mean(1)
        speeds = sum(map(self.tokens, self.epoch)) / np.diff(epoch_ends)
        return (
            f"loss {losses[0]:.3f} at first, and by epoch {' '.join(f'{loss:.3f}' for loss in epochs)}; "
            f"{statistics.median(speeds):,.0f} target tokens a second ({min(speeds):,.0f} to {max(speeds):,.0f})"
        )
