"""Calling the signatures of a model in this process."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from nmt_tf.errors import UserError

Outputs = dict[str, Any]  # of one text, as JSON would give them
_MOST_ROWS = 2048


class Caller(Protocol):
    """A model in this process, or behind a server."""

    def call(self, signature: str, **columns: Sequence[Any]) -> list[Outputs]:
        """Each of `columns` is an input of the signature, with a value for each text."""


class Translated(NamedTuple):
    translation: str
    error: str  # empty unless the text was refused


class LoadedModel:
    def __init__(self, signatures: Mapping[str, Callable[..., Any]], greedy: bool = False) -> None:
        self._signatures = signatures
        self._default = "greedy" if greedy else "serving_default"

    def translate(self, texts: Sequence[str]) -> list[Translated]:
        return [Translated(row["translation"], row["error"]) for row in call_on_all(self, self._default, texts)]

    def call(self, signature: str, **columns: Sequence[Any]) -> list[Outputs]:
        import tensorflow as tf

        if signature not in self._signatures:
            raise UserError(f"this export has no {signature} signature", "export the run again")
        dtypes = {"seed": tf.int64, "temperature": tf.float32}
        inputs = {
            name: tf.constant(list(column), dtypes[name])
            if name in dtypes
            else tf.constant([text.encode(errors="replace") for text in column], tf.string)
            for name, column in columns.items()
        }
        return rows_of({name: tensor.numpy() for name, tensor in self._signatures[signature](**inputs).items()})


def rows_of(arrays: Mapping[str, Any]) -> list[Outputs]:
    outputs = {name: _plain(array.tolist()) for name, array in arrays.items()}
    return [dict(zip(outputs, row, strict=True)) for row in zip(*outputs.values(), strict=True)]


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_plain, value))
    return value.decode() if isinstance(value, bytes) else value


def call_on_all(model: Caller, signature: str, texts: Sequence[str]) -> list[Outputs]:
    """Send `texts` in several calls, as a call pads every text to the longest, and `texts` may be a whole file."""
    calls = (texts[start : start + _MOST_ROWS] for start in range(0, len(texts), _MOST_ROWS))
    return [row for call in calls for row in model.call(signature, text=call)]


def refusal(where: str, error: str) -> UserError:
    """For a text that the model refused. Its `error` output is one message, which already holds any remedy."""
    return UserError(f"{where}: {error}")
