"""Checkpoints to resume from, and the weights at each validation, for averaging. Each is one NumPy archive."""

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
        self._weights = _numbered("weight", model.weights)
        self._state = self._weights | _numbered("optimizer", optimizer.state)

    def save(self, progress: Progress) -> None:
        self._write(self._path("step", progress.step), self._state, progress=json.dumps(progress.as_json()))
        for old in self._all("step")[:-_KEPT]:
            old.unlink()

    def restore(self) -> Progress | None:
        """Load the latest checkpoint, if there is one."""
        if not (paths := self._all("step")):
            return None
        arrays = _read(paths[-1])
        for name, variable in self._state.items():
            variable.assign(arrays[name])
        return Progress.from_json(json.loads(str(arrays["progress"])))

    def save_weights(self, step: int) -> None:
        self._write(self._path("weights", step), self._weights)

    def keep_weights(self, steps: Sequence[int]) -> None:
        for path in set(self._all("weights")) - {self._path("weights", step) for step in steps}:
            path.unlink()

    def load_average(self, steps: Sequence[int]) -> list[int]:
        """Give the model the mean of its weights at those of `steps` that are still kept, and say which they are."""
        steps = [step for step in steps if self._path("weights", step).is_file()]
        sums: dict[str, Any] = dict.fromkeys(self._weights, 0.0)
        for step in steps:
            for name, array in _read(self._path("weights", step)).items():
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


def _numbered(prefix: str, variables: Sequence[Any]) -> dict[str, Any]:
    return {f"{prefix}_{number}": variable for number, variable in enumerate(variables)}


def _read(path: Path) -> dict[str, np.ndarray]:
    try:
        with np.load(path) as archive:
            return dict(archive)
    except (zipfile.BadZipFile, ValueError, EOFError):
        raise UserError(f"{path} is damaged; restore it, or delete it to go on without it") from None
