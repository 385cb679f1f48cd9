"""What each family of pretrained models says about its files, and the helpers that the families share."""

import abc
import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from nmt_tf.errors import UserError
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.languages import matching
from nmt_tf.pretrained.model_files import COPY_AGAIN, ModelFiles
from nmt_tf.vocabulary.subwords import Vocabulary

Weights = Mapping[str, np.ndarray]
Assignments = Iterator[tuple[Any, np.ndarray]]  # each variable of our model, with its value


@dataclasses.dataclass(frozen=True)
class Family(abc.ABC):
    """A `KeyError` from any method means that the files lack that entry."""

    files: ModelFiles
    settings: Mapping[str, Any]  # its config.json

    @abc.abstractmethod
    def options(self) -> dict[str, Any]:
        """The flags that build a model of this shape, and any languages that the files name."""

    @abc.abstractmethod
    def vocabulary(self, languages: Languages) -> Vocabulary:
        """With the tokens that tell the model to translate between these languages, which may be ""."""

    @abc.abstractmethod
    def assignments(self, model: Any, weights: Weights) -> Assignments: ...

    def caveat(self, languages: Languages) -> str:
        """What to tell a user who translates with the model as it is."""
        return ""

    def require(self, **needed: object) -> None:
        for key, value in needed.items():
            if (found := self.settings.get(key, value)) != value:
                raise UserError(
                    f"{self.files.name} has {key}={found}, and only {value} can be converted", "choose another model"
                )

    def padded(self, pieces: Sequence[str], size: int) -> tuple[str, ...]:
        """A model's table may have spare rows, which get names that no text has."""
        if len(pieces) > size:
            raise UserError(f"{self.files.name} has more tokens than the {size:,} of its config.json", COPY_AGAIN)
        return (*pieces, *(f"<spare_{number}>" for number in range(len(pieces), size)))

    def code_of(self, flag: str, language: str, codes: Sequence[str]) -> str:
        """The model's own code for a language, such as fra_Latn for fr."""
        if not language:
            raise UserError(f"{self.files.name} knows many languages", f"give --{flag}")
        matches = [language] if language in codes else matching(language, codes)
        if not matches:
            raise UserError(
                f"{self.files.name} has no token for --{flag}={language}",
                "give the code of a related language that it has, or choose another model",
            )
        if len(matches) > 1:
            raise UserError(f"--{flag}={language} could be {' or '.join(matches)}", "give one of those")
        return matches[0]


def first_of(weights: Weights, *names: str) -> np.ndarray:
    """A file may store a tied table under any of its names."""
    return weights[next((name for name in names if name in weights), names[0])]
