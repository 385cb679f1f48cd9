"""An export in a graph session, as TF Serving holds it. Unlike one that is loaded eagerly, it can be freed again."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from nmt_tf.errors import UserError
from nmt_tf.translation.loaded_model import LoadedModel, Outputs, rows_of

_TYPES = {"string": str, "int64": int, "float32": float}
_QUOTED_CHARACTERS = 300


class SessionModel(LoadedModel):
    """A text may also be given as bytes."""

    def __init__(self, export: Path, greedy: bool = False, optimised: bool = True) -> None:
        """Optimising a signature's graph takes some seconds at its first call. It speeds up only small calls."""
        import tensorflow as tf
        from google.protobuf.json_format import MessageToDict
        from tensorflow.python.eager import context

        super().__init__({}, greedy)
        config = context.context().config  # a copy of the caller's settings, such as which GPUs are visible
        if not optimised:  # a function that is not inlined would be optimised all the same
            config.graph_options.rewrite_options.disable_meta_optimizer = True
            config.graph_options.optimizer_options.do_function_inlining = True
            config.graph_options.place_pruned_graph = True
        self._session = tf.compat.v1.Session(graph=tf.Graph(), config=config)
        with _loading(export) as path, self._session.graph.as_default():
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


@contextlib.contextmanager
def _loading(export: Path) -> Iterator[str]:
    """The path to load it from: a link whose name has no [ ], * or ?, as TensorFlow takes the path for a glob."""
    import tensorflow as tf
    import tensorflow_text  # noqa: F401  (registers the SentencePiece ops)
    from google.protobuf.message import DecodeError

    with tempfile.TemporaryDirectory() as folder:
        (link := Path(folder, "export")).symlink_to(export.absolute())
        try:
            yield str(link)
        except (OSError, ValueError, IndexError, RuntimeError, DecodeError, tf.errors.OpError) as error:
            cause = " ".join(str(error).replace(str(link), str(export)).split())[:_QUOTED_CHARACTERS]
            raise UserError(
                f"{export} cannot be loaded ({cause})", "if it is damaged, copy or export it again"
            ) from None
