"""ConvS2S against the paper in NumPy, and what both convolutional models can see."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from nmt_tf.config.models import ConvS2SConfig
from nmt_tf.models import build_model
from tests.toy_models import random_sentences, toy_ids, toy_model

HALF = 0.5**0.5


def dense(layer, x):
    direction = layer.direction.numpy()
    return x @ (layer.length.numpy() * direction / np.linalg.norm(direction, axis=0)) + layer.bias.numpy()


def gated(layer, x, before):
    padded = np.pad(x, [(before, 2 - before), (0, 0)])
    value, gate = np.split(dense(layer.convolution, np.stack([padded[t : t + 3].ravel() for t in range(len(x))])), 2, 1)
    return value / (1 + np.exp(-gate))


def test_convs2s_follows_the_paper():
    model = toy_model(model="convs2s")
    source, target = random_sentences(model.ids, [6])[0], random_sentences(model.ids, [4], seed=1)[0]
    table = model.embedding.embeddings.numpy()
    e = table[source] + model.source_positions.table.numpy()[: len(source)]
    g = table[target] + model.target_positions.table.numpy()[: len(target)]
    z = dense(model.encoder_input, e)
    for layer in model.encoder:
        z = (z + gated(layer, z, 1)) * HALF
    z, h = dense(model.encoder_output, z), dense(model.decoder_input, g)
    for layer in model.decoder:
        hidden = gated(layer, h, 2)
        weights = np.exp((dense(layer.query, hidden) + g) * HALF @ z.T)
        context = weights / weights.sum(1, keepdims=True) @ ((z + e) * HALF) * len(source) ** 0.5
        h = (h + (hidden + dense(layer.merge, context)) * HALF) * HALF
    expected = dense(model.decoder_output, h) @ table.T + model.output_bias.bias.numpy()
    np.testing.assert_allclose(model([source[None], target[None]])[0], expected, atol=2e-5)


def test_only_the_encoders_gradient_is_scaled():
    model = toy_model(model="convs2s")
    batch = [random_sentences(model.ids, [6]), random_sentences(model.ids, [4])]
    variables = [model.encoder[0].convolution.bias, model.decoder[0].convolution.bias]

    def gradients(training):
        with tf.GradientTape() as tape:
            total = tf.reduce_sum(model(batch, training=training) ** 2)
        return tape.gradient(total, variables)

    for scaled, plain, factor in zip(gradients(True), gradients(False), (1 / 4, 1), strict=True):
        np.testing.assert_allclose(scaled, factor * plain, rtol=1e-4, atol=1e-6)


def test_the_initial_weights_keep_the_variance_through_twenty_layers():
    keras.utils.set_random_seed(0)
    model = build_model(ConvS2SConfig(encoder_layers=20, width=128, dropout=0.2), toy_ids(500))
    source = random_sentences(model.ids, [60] * 4)
    ends = keras.Model(model.inputs[0], [model.encoder_input.output, model.encoder[-1].output])
    first, last = (np.std(x) for x in ends(source, training=True))
    assert last == pytest.approx(first, rel=0.3)


def test_a_pervasive_row_sees_as_many_rows_as_its_layers_reach():
    model = toy_model(model="pervasive", layers=3)
    source, target = random_sentences(model.ids, [5]), np.arange(8)[None]
    changed = np.where(target == 1, 9, target)
    differs = np.abs(model([source, target]) - model([source, changed])).max(-1)[0] > 1e-6
    assert np.flatnonzero(differs).tolist() == [1, 2, 3, 4]
