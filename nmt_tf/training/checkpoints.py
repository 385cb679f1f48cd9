"""Checkpoints to resume from, and the weights at each validation, for averaging.

Each is one NumPy archive. An array's name begins with "model/" or "optimizer/", and goes on with the layers that own
the weight. A checkpoint also has the entry "progress", which is JSON.
"""

import json
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nmt_tf.errors import UserError
from nmt_tf.files import atomic
from nmt_tf.models.base import TranslationModel
from nmt_tf.training.optimizer import Optimizer
from nmt_tf.training.progress import Progress

_KEPT = 2


class Checkpoints:
    def __init__(self, folder: Path, model: TranslationModel, optimizer: Optimizer) -> None:
        self._folder = folder
        weights = model.named_weights()
        trained = [name for name, weight in weights.items() if weight.trainable]
        self._weights = {f"model/{name}": weight for name, weight in weights.items()}
        self._state = self._weights | {f"optimizer/{name}": each for name, each in optimizer.state(trained).items()}
        self._metrics = model.config.TASK.metrics

    def save(self, progress: Progress) -> None:
        self._write(self._path("step", progress.step), self._state, progress=json.dumps(progress.as_json()))
        for old in self._all("step")[:-_KEPT]:
            old.unlink()

    def restore(self) -> Progress | None:
        """Load the latest checkpoint, if there is one."""
        if not (paths := self._all("step")):
            return None
        arrays = self._read(paths[-1])
        for name, variable in self._state.items():
            variable.assign(arrays[name])
        return Progress.from_json(arrays["progress"])

    def save_weights(self, step: int) -> None:
        self._write(self._path("weights", step), self._weights)

    def keep_weights(self, steps: Sequence[int]) -> None:
        for path in set(self._all("weights")) - {self._path("weights", step) for step in steps}:
            path.unlink()

    def load_average(self, steps: Sequence[int]) -> list[int]:
        """Set the model's weights to their mean over `steps`, skipping steps with no file. Gives the steps used."""
        steps = [step for step in steps if self._path("weights", step).is_file()]
        sums: dict[str, Any] = dict.fromkeys(self._weights, 0.0)
        for step in steps:
            for name, array in self._read(self._path("weights", step)).items():
                sums[name] = sums[name] + array.astype(np.float64)
        if steps:
            for name, variable in self._weights.items():
                variable.assign((sums[name] / len(steps)).astype(np.float32))
        return steps

    def _path(self, kind: str, step: int) -> Path:
        return self._folder / f"{kind}-{step:010d}.npz"

    def _all(self, kind: str) -> list[Path]:
        return sorted(self._folder.glob(f"{kind}-{'[0-9]' * 10}.npz"))

    def _write(self, path: Path, variables: dict[str, Any], **others: Any) -> None:
        self._folder.mkdir(exist_ok=True)
        with atomic(path) as scratch:
            np.savez(scratch, **{name: variable.numpy() for name, variable in variables.items()}, **others)

    def _read(self, path: Path) -> dict[str, Any]:
        try:
            with np.load(path) as archive:
                arrays = dict(archive)
        except (zipfile.BadZipFile, ValueError, EOFError):
            raise UserError(f"{path} is damaged", "restore it, or delete it to go on without it") from None
        if "progress" in arrays:
            arrays["progress"] = json.loads(str(arrays["progress"]))
        return from_format_1(arrays, list(self._state), self._metrics) if "weight_0" in arrays else arrays


def from_format_1(arrays: dict[str, Any], names: Sequence[str], metrics: Sequence[str]) -> dict[str, Any]:
    """Convert a format-1 archive to format 2.

    Format 1 numbered its arrays, in the order that `names` still has. It stored each validation as a list of the step,
    the seconds and the `metrics`, without their names.
    """
    named: dict[str, Any] = {}
    for owner, old_prefix in (("model/", "weight_"), ("optimizer/", "optimizer_")):
        own_names = [name for name in names if name.startswith(owner)]
        named |= {
            name: arrays[old] for number, name in enumerate(own_names) if (old := f"{old_prefix}{number}") in arrays
        }
    if progress := arrays.get("progress"):
        validations = [dict(zip(("step", "seconds", *metrics), row, strict=True)) for row in progress["validations"]]
        named["progress"] = progress | {"validations": validations}
    return named
