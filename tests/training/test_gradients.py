import dataclasses

import numpy as np
import pytest
import tensorflow as tf

from nmt_tf.config.training import TrainingConfig
from nmt_tf.data.batches import Batch
from nmt_tf.training import pieces
from nmt_tf.training.gradients import GradientComputer
from nmt_tf.training.loss import output_loss
from nmt_tf.training.optimizer import Optimizer
from tests.toy_models import BATCH, VARIANTS, by_the_book, toy_model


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


def test_a_gradient_that_is_too_long_for_one_vector_moves_each_weight_by_its_own_part(monkeypatch):
    model = toy_model(encoder_layers=1, decoder_layers=1)
    monkeypatch.setattr(pieces, "_MOST_VALUES", most := model.count_params() // 3)
    config = TrainingConfig(shards=2, optimizer="sgd", weight_decay=0.0, clip_norm=0.0)
    (_, expected), before = by_the_book(model, config.label_smoothing), model.get_weights()
    copies = GradientComputer(model, config)([BATCH], step=1).copies
    assert len(copies[0]) > 3 and max(map(len, copies[0])) <= most
    norm = Optimizer(model.trainable_variables, config).apply(copies, 1.0)
    moves = [(old - new).ravel() for old, new in zip(before, model.get_weights(), strict=True)]
    np.testing.assert_allclose(np.concatenate(moves), expected, atol=2e-5)
    assert norm == pytest.approx(np.linalg.norm(expected), 1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"output_bias": True}, {"model": "convs2s"}, {"model": "pervasive"}])
def test_xla_on_padded_shapes_gives_the_same_loss_and_gradient(options):
    model = toy_model(**options)
    loss, flat = by_the_book(model, 0.1, training=True)
    gradient = GradientComputer(model, TrainingConfig(xla=True, batch_tokens=64))([BATCH], step=1)
    assert (gradient.loss, gradient.tokens) == (pytest.approx(loss, abs=1e-5), 21)
    np.testing.assert_allclose(gradient.flat, flat, atol=2e-5)


@pytest.mark.slow
def test_compiled_dropout_in_half_precision_follows_the_step():
    model = toy_model(precision="mixed_bfloat16", dropout=0.3, encoder_layers=1, decoder_layers=1)
    compute = GradientComputer(model, TrainingConfig(xla=True, batch_tokens=64))
    first, other, again = (compute([BATCH], step).flat for step in (1, 2, 1))
    np.testing.assert_array_equal(first, again)
    assert 1e-3 < np.abs(first - other).max() < np.inf


@pytest.mark.parametrize("model", ["transformer", "rnn"])
def test_dropout_follows_the_step_and_differs_between_stripes(model):
    compute = GradientComputer(toy_model(model=model, dropout=0.3), TrainingConfig(shards=2))
    one_row, twice = (Batch(*(side[rows] for side in BATCH)) for rows in ([0], [0, 0]))
    first, other, again = (compute([one_row], step).flat for step in (1, 2, 1))
    np.testing.assert_array_equal(first, again)
    assert np.abs(first - other).max() > 1e-3
    assert np.abs(first - compute([twice], 1).flat).max() > 1e-3


@pytest.mark.parametrize("name", ["t5-gated", "transformer-post-norm"])
def test_frozen_embeddings_have_a_gradient_only_for_the_added_tokens(name):
    model = toy_model(**VARIANTS[name])
    model.ids = dataclasses.replace(model.ids, added=9)
    sizes, tables = [np.prod(v.shape) for v in model.trainable_variables], [id(w) for _, w in model.token_weights()]
    parts = zip(model.trainable_variables, np.split(by_the_book(model, 0.1)[1], np.cumsum(sizes)[:-1]), strict=True)
    expected = [part.reshape(v.shape)[: 9 if id(v) in tables else None].ravel() for v, part in parts]
    config = TrainingConfig(shards=1, batch_tokens=64, freeze_embeddings=True)
    np.testing.assert_allclose(GradientComputer(model, config)([BATCH], 1).flat, np.concatenate(expected), atol=2e-5)


def test_r_drops_gradient_is_that_of_its_formula():
    rng = np.random.default_rng(0)
    features, table, bias = given = [tf.constant(rng.normal(size=size), tf.float32) for size in ((14, 5), (9, 5), 9)]
    labels = tf.constant(rng.integers(9, size=7).repeat(2), tf.int32)
    with tf.GradientTape() as tape:
        tape.watch(given)
        logs = tf.nn.log_softmax(features @ tf.transpose(table) + bias)
        one, other = logs[::2], logs[1::2]
        divergences = tf.reduce_sum(tf.exp(one) * (one - other) + tf.exp(other) * (other - one))
        loss = 3 * divergences / 2 - tf.reduce_sum((0.9 * tf.one_hot(labels, 9) + 0.1 / 9) * logs)
    found = output_loss(features, labels, table, bias, 0.1, chunks=3, consistency=3.0)
    for own, expected in zip(found, [loss, *tape.gradient(loss, given)], strict=True):
        np.testing.assert_allclose(own, expected, rtol=1e-4, atol=1e-4)


def test_r_drop_compares_each_token_with_itself_so_adds_nothing_without_dropout():
    loss, flat = by_the_book(model := toy_model(), 0.1)
    gradient = GradientComputer(model, TrainingConfig(shards=2, consistency=3.0))([BATCH], step=1)
    assert gradient.loss == pytest.approx(loss, abs=1e-5)
    np.testing.assert_allclose(gradient.flat, flat, atol=2e-5)
