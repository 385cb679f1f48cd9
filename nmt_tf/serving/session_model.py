"""An export in a graph session, as TF Serving holds it. Unlike one that is loaded eagerly, it can be freed again."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nmt_tf.errors import UserError
from nmt_tf.serving.loaded_model import Outputs, rows_of
from nmt_tf.serving.stored_model import loading

_TYPES = {"string": str, "int64": int, "float32": float}


class SessionModel:
    """A `Caller`. A text may also be given as bytes."""

    def __init__(self, export: Path) -> None:
        import tensorflow as tf
        from google.protobuf.json_format import MessageToDict

        self._session = tf.compat.v1.Session(graph=tf.Graph())
        with loading(export) as path, self._session.graph.as_default():
            definitions = tf.compat.v1.saved_model.load(self._session, ["serve"], path).signature_def
        self._inputs, self._outputs = (
            {name: {key: own.name for key, own in getattr(each, side).items()} for name, each in definitions.items()}
            for side in ("inputs", "outputs")
        )
        self.input_types: dict[str, dict[str, type]] = {
            name: {key: _TYPES[tf.as_dtype(own.dtype).name] for key, own in sorted(each.inputs.items())}
            for name, each in definitions.items()
            if each.inputs
        }
        self.definitions: dict[str, Any] = {
            name: MessageToDict(each, always_print_fields_with_no_presence=True, preserving_proto_field_name=True)
            for name, each in definitions.items()
        }

    def output_names(self, signature: str) -> list[str]:
        return sorted(self._outputs[signature])

    def call(self, signature: str, **columns: Sequence[Any]) -> list[Outputs]:
        import numpy as np

        if signature not in self.input_types:
            raise UserError(f"this export has no {signature} signature", "export the run again")
        feeds = {
            self._inputs[signature][name]: np.array(list(map(_as_bytes, column)), object)
            if self.input_types[signature][name] is str
            else column
            for name, column in columns.items()
        }
        return rows_of(self._session.run(self._outputs[signature], feeds))


def _as_bytes(text: str | bytes) -> bytes:
    return text.encode(errors="replace") if isinstance(text, str) else text
