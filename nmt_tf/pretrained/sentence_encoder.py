"""A multilingual sentence encoder, which gives a sentence and its translation nearly the same vector."""

import functools
from collections.abc import Sequence

import numpy as np

from nmt_tf.errors import UserError
from nmt_tf.pretrained.model_files import COPY_AGAIN, ModelFiles
from nmt_tf.process import start_tensorflow

_EXAMPLE = "give one such as sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_SUBWORDS = "sentencepiece.bpe.model"
_START, _PAD, _END, _UNKNOWN = range(4)  # XLM-R's ids. Any other is SentencePiece's own, plus one.
_MOST_TOKENS = 128
_BATCH = 32


class SentenceEncoder:
    """A BERT or XLM-R with XLM-R's subwords. A sentence's vector is the mean of its tokens'."""

    def __init__(self, name: str) -> None:
        """`name` is a folder in Hugging Face's layout, or a model on that hub."""
        files = ModelFiles.find(name)
        if files.json("config.json").get("model_type") not in ("bert", "xlm-roberta") or not files.has(_SUBWORDS):
            raise UserError(f"--encoder={name} is no BERT or XLM-R with a {_SUBWORDS}", _EXAMPLE)
        if not files.json("1_Pooling/config.json", is_optional=True).get("pooling_mode_mean_tokens", True):
            raise UserError(f"--encoder={name} does not take the mean of a sentence's tokens", _EXAMPLE)
        if files.weight_files()[0].suffix != ".safetensors":
            raise UserError(f"--encoder={name} has no model.safetensors", _EXAMPLE)
        self._subwords = files.subwords(_SUBWORDS).processor()
        start_tensorflow(jobs=1)

        import keras_nlp
        import safetensors
        import tensorflow as tf

        try:
            backbone = keras_nlp.models.Backbone.from_preset(str(files.folder))
        except (ValueError, KeyError, safetensors.SafetensorError):
            raise UserError(f"--encoder={name} has damaged weights, or lacks some", COPY_AGAIN) from None

        def pooled(ids: tf.Tensor) -> tf.Tensor:
            """From [batch, time] to [batch, width]."""
            mask = tf.cast(ids != _PAD, tf.int32)
            inputs = {"token_ids": ids, "padding_mask": mask, "segment_ids": tf.zeros_like(ids)}
            outputs = backbone({key: inputs[key] for key in backbone.input})
            states = outputs["sequence_output"] if isinstance(outputs, dict) else outputs
            weights = tf.cast(mask, states.dtype)[..., None]
            return tf.reduce_sum(states * weights, 1) / tf.reduce_sum(weights, 1)

        self._pooled = tf.function(pooled, input_signature=[tf.TensorSpec([None, None], tf.int32)], autograph=False)

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """[texts, width], for at least one text."""
        rows = [self._ids(text) for text in texts]
        order = np.argsort([len(row) for row in rows], kind="stable")
        vectors = []
        for start in range(0, len(rows), _BATCH):
            batch = [rows[number] for number in order[start : start + _BATCH]]
            padded = [row + [_PAD] * (len(batch[-1]) - len(row)) for row in batch]
            vectors.append(self._pooled(np.array(padded, np.int32)).numpy())
        return np.concatenate(vectors)[np.argsort(order)]

    def _ids(self, text: str) -> list[int]:
        own = self._subwords.encode(text)[: _MOST_TOKENS - 2]
        return [_START, *(_UNKNOWN if number == self._subwords.unk_id() else number + 1 for number in own), _END]


@functools.lru_cache(maxsize=1)
def loaded(name: str) -> SentenceEncoder:
    return SentenceEncoder(name)
