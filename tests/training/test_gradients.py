import keras
import numpy as np
import pytest
import tensorflow as tf

from nmt_tf.config.training import TrainingConfig
from nmt_tf.data.batches import Batch
from nmt_tf.data.tokenizer import after_start
from nmt_tf.training.gradients import GradientComputer
from tests.toy_models import random_sentences, toy_ids, toy_model

BATCH = Batch(random_sentences(toy_ids(24), [6, 2, 4, 1, 3]), random_sentences(toy_ids(24), [2, 5, 1, 4, 4], seed=1))


def by_the_book(model, smoothing):
    """Keras's loss on the whole model's logits, differentiated automatically."""
    with tf.GradientTape() as tape:
        logits = model([tf.constant(BATCH.source), after_start(BATCH.target, model.ids)])
        losses = keras.losses.categorical_crossentropy(
            tf.one_hot(BATCH.target, model.ids.size), logits, from_logits=True, label_smoothing=smoothing
        )
        loss = tf.reduce_mean(losses[BATCH.target != model.ids.pad])
    gradients = tape.gradient(loss, model.trainable_variables)
    return float(loss), np.concatenate([np.ravel(tf.convert_to_tensor(gradient)) for gradient in gradients])


@pytest.mark.parametrize(
    ("options", "smoothing", "shards"), [({}, 0.1, 2), ({"norm": "post", "output_bias": True}, 0.2, 1), ({}, 0.0, 7)]
)
def test_loss_and_gradient_equal_keras_however_the_batch_is_divided(options, smoothing, shards):
    model = toy_model(**options)
    loss, flat = by_the_book(model, smoothing)
    compute = GradientComputer(model, TrainingConfig(label_smoothing=smoothing, shards=shards))
    accumulated = [Batch(*(side[rows] for side in BATCH)) for rows in (slice(0, 1), slice(1, 5))]
    for batches in ([BATCH], accumulated):
        gradient = compute(batches, step=1)
        assert (gradient.loss, gradient.tokens) == (pytest.approx(loss, abs=1e-5), 21)
        np.testing.assert_allclose(gradient.flat, flat, atol=2e-5)


@pytest.mark.parametrize(("precision", "scale"), [("mixed_float16", 1024.0), ("mixed_bfloat16", 1.0)])
def test_half_precision_gradients_stay_near_float32(precision, scale):
    _, expected = by_the_book(toy_model(), 0.1)
    flat = GradientComputer(toy_model(precision=precision), TrainingConfig())([BATCH], 1, scale).flat / scale
    assert np.linalg.norm(flat - expected) < 0.1 * np.linalg.norm(expected)


def test_dropout_follows_the_step_and_differs_between_shards():
    compute = GradientComputer(toy_model(dropout=0.3), TrainingConfig(shards=2))
    one_row, twice = (Batch(*(side[rows] for side in BATCH)) for rows in ([0], [0, 0]))
    first, other, again = (compute([one_row], step).flat for step in (1, 2, 1))
    np.testing.assert_array_equal(first, again)
    assert np.abs(first - other).max() > 1e-3
    assert np.abs(first - compute([twice], 1).flat).max() > 1e-3
