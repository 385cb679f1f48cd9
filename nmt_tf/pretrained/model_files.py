"""The files of a model in Hugging Face's layout: in a folder, in that hub's cache, or downloaded from the hub."""

import dataclasses
import re
from pathlib import Path
from typing import Any

import numpy as np

from nmt_tf.config.fine_tuning import HUB_NAME, is_hub_name
from nmt_tf.errors import UserError, disk_full_code
from nmt_tf.files import read_json, user_path
from nmt_tf.vocabulary.subwords import Subwords

COPY_AGAIN = "copy the model again"
_SMALL_FILES = ["*.json", "*.spm", "*.model", "README.md"]
_WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")  # the first that a model has is read


@dataclasses.dataclass(frozen=True)
class ModelFiles:
    name: str  # as the user gave it
    folder: Path

    @classmethod
    def find(cls, name: str) -> "ModelFiles":
        """Downloads all but the weights, so that a model which cannot be used is refused quickly."""
        if is_hub_name(name):
            return cls(name, _download(name, _SMALL_FILES))
        if not user_path(name).is_dir():
            remedy = "give one, or a model's name with its owner, such as google-t5/t5-small"
            if re.fullmatch(HUB_NAME, name):
                remedy = f"if it is a name on the hub, run this where there is no folder {Path(name).parent}"
            raise UserError(f"{name}: no such folder", remedy)
        return cls(name, user_path(name))

    @property
    def public_name(self) -> str:
        return self.name if is_hub_name(self.name) else self.folder.resolve().name

    def has(self, file: str) -> bool:
        return (self.folder / file).is_file()

    def path(self, file: str) -> Path:
        if not self.has(file):
            raise UserError(f"{self.name} has no {file}", "give the model's whole folder")
        return self.folder / file

    def json(self, file: str, is_optional: bool = False) -> dict[str, Any]:
        return {} if is_optional and not self.has(file) else read_json(self.path(file))

    def subwords(self, file: str) -> Subwords:
        subwords = Subwords(self.path(file).read_bytes())
        try:
            subwords.processor().encode("a")
        except (RuntimeError, ValueError):
            raise UserError(
                f"{self.path(file)} is not a SentencePiece model", "copy it again, with Git LFS if cloned"
            ) from None
        return subwords

    def numbered_pieces(self, file: str) -> list[str]:
        numbers = self.json(file)
        if set(numbers.values()) != set(range(len(numbers))):
            raise UserError(f"{self.path(file)} does not number its tokens from 0 up", COPY_AGAIN)
        return sorted(numbers, key=numbers.__getitem__)

    def licence(self) -> str:
        """As the model's page states it."""
        import huggingface_hub
        import yaml

        try:
            stated = huggingface_hub.metadata_load(self.folder / "README.md") or {}
        except (OSError, ValueError, yaml.YAMLError):
            stated = {}
        return str(stated.get("license_name") or stated.get("license") or "not stated by the model's files")

    def weight_files(self) -> list[Path]:
        """One file, or the files that an index lists."""
        for file in _WEIGHT_FILES:
            is_indexed = self.has(index := f"{file}.index.json")
            names = sorted(set(self.json(index)["weight_map"].values())) if is_indexed else [file]
            if is_hub_name(self.name) and not all(map(self.has, names)):
                _download(self.name, names, revision=self.folder.name)
            if is_indexed or self.has(file):
                return list(map(self.path, names))
        raise UserError(f"{self.name} has no {' or '.join(_WEIGHT_FILES)}", "give the model's whole folder")

    def read_weights(self) -> dict[str, np.ndarray]:
        return {name: array for file in self.weight_files() for name, array in _read_weights(file).items()}


def _download(name: str, patterns: list[str], revision: str | None = None) -> Path:
    """Without a connection, this gives what the cache has."""
    import huggingface_hub
    from huggingface_hub import errors

    try:
        return Path(huggingface_hub.snapshot_download(name, allow_patterns=patterns, revision=revision))
    except (OSError, errors.HFValidationError, errors.HTTPError) as error:
        if disk_full_code(error):
            raise
        cause = str(error).strip().partition("\n")[0]
        raise UserError(
            f"{name} is not a folder, and could not be downloaded ({cause})", "check the name and the connection"
        ) from None


def _read_weights(file: Path) -> dict[str, np.ndarray]:
    damaged = UserError(f"{file} is damaged, or holds more than weights", COPY_AGAIN)
    if file.suffix == ".safetensors":
        import ml_dtypes  # noqa: F401  (gives NumPy bfloat16)
        import safetensors.numpy

        try:
            return safetensors.numpy.load_file(file)
        except safetensors.SafetensorError:
            raise damaged from None

    from nmt_tf.pretrained.torch_files import read_torch_file

    try:
        return read_torch_file(file)
    except ValueError:
        raise damaged from None
