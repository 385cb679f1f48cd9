"""Untrained models, small enough to check by brute force."""

import keras
import numpy as np

from nmt_tf.config.data import TokenIds
from nmt_tf.config.models import TransformerConfig
from nmt_tf.models import build_model


def toy_ids(size):
    """Padding is not 0, as in imported models. Words are the ids below size - 4."""
    return TokenIds(size=size, pad=size - 1, unknown=size - 2, start=size - 3, end=size - 4)


def toy_model(vocab_size=24, precision="float32", seed=0, **options):
    shape = {"encoder_layers": 2, "decoder_layers": 2, "width": 16, "heads": 2, "ffn_width": 24, "dropout": 0.0}
    keras.utils.set_random_seed(seed)
    model = build_model(TransformerConfig(**shape | options), toy_ids(vocab_size), precision)
    rng = np.random.default_rng(seed)
    for weight in model.trainable_variables:  # a bias of 0 or a gain of 1 would hide a mistake
        weight.assign_add(rng.normal(0, 0.1, weight.shape).astype("float32"))
    return model


def random_sentences(ids, lengths, seed=0):
    """[len(lengths), time] of words, the end token and padding."""
    rng = np.random.default_rng(seed)
    rows = np.full((len(lengths), max(lengths) + 1), ids.pad, np.int32)
    for row, length in zip(rows, lengths, strict=True):
        row[: length + 1] = [*rng.integers(0, ids.size - 4, length), ids.end]
    return rows
