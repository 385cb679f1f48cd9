"""The requests that TF Serving replays before it takes traffic, so that no client waits for a graph to be optimised."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

_FILE = Path("assets.extra", "tf_serving_warmup_requests")
# This text is in no language, and has nothing from the user's corpus. Its tags and its term take the request through
# every stage.
_TEXT, _GLOSSARY = "A <b>1</b>. B 2.", "2\t2"


def warmup_value(input_name: str, is_text: bool) -> str | int:
    return _GLOSSARY if input_name == "glossary" else _TEXT if is_text else 1


def write_warmup(export: Path, signatures: Mapping[str, Any]) -> None:
    """Each signature gets a request of one row, so that no `max_batch_size` refuses it."""
    import tensorflow as tf

    (export / _FILE).parent.mkdir(exist_ok=True)
    with tf.io.TFRecordWriter(str(export / _FILE)) as writer:
        for name, function in signatures.items():
            writer.write(_prediction_log(name, function.input_signature))


def _prediction_log(signature: str, inputs: list[Any]) -> bytes:
    """The field numbers are those of tensorflow_serving/apis; four of them do not justify depending on it."""
    import tensorflow as tf

    request = _field(1, _field(3, signature.encode()))  # model_spec.signature_name
    for spec in inputs:
        tensor = tf.make_tensor_proto([warmup_value(spec.name, spec.dtype == tf.string)], spec.dtype)
        request += _field(2, _field(1, spec.name.encode()) + _field(2, tensor.SerializeToString()))  # inputs
    return _field(6, _field(1, request))  # predict_log.request


def _field(number: int, content: bytes) -> bytes:
    """A length-delimited protobuf field."""
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
