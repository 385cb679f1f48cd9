"""Untrained models, small enough to check by brute force."""

import dataclasses

import keras
import numpy as np
import tensorflow as tf

from nmt_tf.config.architecture import MODEL_CONFIGS
from nmt_tf.config.data import TokenIds
from nmt_tf.data.batches import Batch
from nmt_tf.models import build_model
from nmt_tf.vocabulary.tokenizer import after_start

RNN = {"model": "rnn"}
VARIANTS = {
    "transformer": {},
    "transformer-post-norm": {"norm": "post", "activation": "swish", "position_layout": "halves", "output_bias": True},
    "transformer-ssru": {"ssru": True},
    "rnn-last": RNN | {"attention": "none", "summary": "last", "input_feeding": False, "cell": "lstm"},
    "rnn-mean": RNN | {"attention": "none", "summary": "mean", "encoder_layers": 1, "decoder_layers": 1},
    "rnn-max": RNN | {"attention": "none", "summary": "max", "residual": False},
    "rnn-bahdanau": RNN | {"attention": "bahdanau"},
    "rnn-dot": RNN | {"attention": "dot", "input_feeding": False, "cell": "elman"},
    "rnn-general": RNN | {"attention": "general", "cell": "lstm", "bidirectional": False, "summary": "last"},
    "rnn-concat": RNN | {"attention": "concat", "encoder_layers": 1, "decoder_layers": 1},
    "convs2s": {"model": "convs2s"},
    "convs2s-even-kernel": {"model": "convs2s", "kernel_size": 4, "max_positions": 5},
    "t5": {"model": "t5", "head_width": 6, "position_buckets": 8, "max_distance": 6},
    "t5-gated": {"model": "t5", "head_width": 8, "gated": True, "tied_output": False, "source_prefix": (3, 1)},
    "transformer-prefixes": {"position_layout": "fairseq", "separate_embeddings": True}
    | {"source_prefix": (3,), "target_prefix": (2, 5)},
    "pervasive": {"model": "pervasive", "kernel_size": 5},
}
_WIDTHS = {"width": 16, "embedding_width": 12, "ffn_width": 24, "growth": 8}
_SHAPE = {"layers": 2, "encoder_layers": 2, "decoder_layers": 2, "heads": 2, "dropout": 0.0}


def toy_ids(size):
    """Padding is not 0, as in imported models. Words are the ids below size - 4."""
    return TokenIds(size=size, pad=size - 1, unknown=size - 2, start=size - 3, end=size - 4)


def toy_config(model="transformer", scale=1, **options):
    config, widths = MODEL_CONFIGS[model], {name: scale * width for name, width in _WIDTHS.items()}
    return config(**config.among(_SHAPE | widths) | options)


def new_model(ids, precision="float32", **options):
    """With the weights that training starts from."""
    prefixes = {name: options.pop(name, ()) for name in ("source_prefix", "target_prefix")}
    return build_model(toy_config(**options), dataclasses.replace(ids, **prefixes), precision)


def toy_model(vocab_size=24, precision="float32", seed=0, **options):
    keras.utils.set_random_seed(seed)
    model = new_model(toy_ids(vocab_size), precision, **options)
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


BATCH = Batch(random_sentences(toy_ids(24), [6, 2, 4, 1, 3]), random_sentences(toy_ids(24), [2, 5, 1, 4, 4], seed=1))


def by_the_book(model, smoothing, training=False):
    """Keras's loss on the whole model's logits, differentiated automatically."""
    with tf.GradientTape() as tape:
        inputs = model.inputs_from(tf.constant(BATCH.source), after_start(BATCH.target, model.ids))
        logits = model(inputs, training=training)
        losses = keras.losses.categorical_crossentropy(
            tf.one_hot(BATCH.target, model.ids.size), logits, from_logits=True, label_smoothing=smoothing
        )
        loss = tf.reduce_mean(losses[BATCH.target != model.ids.pad])
    gradients = tape.gradient(loss, model.trainable_variables)
    return float(loss), np.concatenate([np.ravel(tf.convert_to_tensor(gradient)) for gradient in gradients])
