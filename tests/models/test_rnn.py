"""The RNN against Keras's own layers, and against the papers' equations in NumPy."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from nmt_tf.layers import recurrent
from nmt_tf.layers.scored_attention import ScoredAttention
from tests.toy_models import by_the_book, random_sentences, toy_model

KERAS_LAYERS = {"elman": keras.layers.SimpleRNN, "gru": keras.layers.GRU, "lstm": keras.layers.LSTM}


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype("float32")


@pytest.mark.parametrize(("cell", "summary"), [("elman", "max"), ("gru", "mean"), ("lstm", "last")])
def test_the_encoder_equals_a_masked_bidirectional_keras_layer(cell, summary):
    encoder = toy_model(model="rnn", cell=cell, summary=summary, encoder_layers=1).encoder
    x, is_token = normal(3, 6, 12), np.arange(6) < np.array([[6], [1], [4]])
    reference = keras.layers.Bidirectional(KERAS_LAYERS[cell](8, return_sequences=True, return_state=True))
    reference.build(x.shape)
    reference.set_weights(encoder.get_weights())
    expected, *ends = (tensor.numpy() for tensor in reference(x, mask=tf.constant(is_token)))
    rows = [row[mask] for row, mask in zip(expected, is_token, strict=True)]
    summaries = {
        "last": np.concatenate([ends[0], ends[len(ends) // 2]], -1),
        "mean": [row.mean(0) for row in rows],
        "max": [row.max(0) for row in rows],
    }
    states, vector = encoder(x, is_token)
    np.testing.assert_allclose(states.numpy()[is_token], expected[is_token], atol=1e-5)
    np.testing.assert_allclose(vector, summaries[summary], atol=1e-5)


@pytest.mark.parametrize(("cell", "attention"), [("elman", "none"), ("gru", "bahdanau"), ("lstm", "general")])
def test_spare_columns_change_neither_loss_nor_gradient(cell, attention, monkeypatch):
    model = toy_model(model="rnn", cell=cell, attention=attention)
    loss, flat = by_the_book(model, 0.1)
    monkeypatch.setattr(recurrent, "_CACHE_STRIDE", 8)
    assert model.decoder.first.cell(for_loop=True).spare
    padded_loss, padded_flat = by_the_book(model, 0.1)
    assert padded_loss == pytest.approx(loss, abs=1e-5)
    np.testing.assert_allclose(padded_flat, flat, atol=1e-5)


@pytest.mark.parametrize("score", ["dot", "general", "concat"])
def test_attention_follows_luongs_equations_with_scaled_products(score):
    layer = ScoredAttention(score, 4)
    states, query = normal(5, 4), normal(4, seed=1)
    if score == "concat":
        matrix = np.concatenate([layer.query.kernel, layer.key.kernel])
        scores = [np.tanh(np.concatenate([query, state]) @ matrix) @ layer.vector.numpy()[:, 0] for state in states]
    else:
        scores = states @ (np.eye(4) if score == "dot" else layer.key.kernel.numpy()) @ query / np.sqrt(4)
    expected = np.exp(scores) / np.exp(scores).sum()
    source = layer.project_source(tf.constant(states[None]), tf.ones((1, 5), tf.bool))
    context, weights = layer.attend(tf.constant(query[None]), source)
    np.testing.assert_allclose(weights[0, 0], expected, atol=1e-5)
    np.testing.assert_allclose(context[0], expected @ states, atol=1e-5)


@pytest.mark.parametrize(("attention", "sees_its_token"), [("bahdanau", False), ("concat", True)])
def test_bahdanau_attends_before_reading_the_token_and_luong_after(attention, sees_its_token):
    model = toy_model(model="rnn", attention=attention)
    encoded = model.encode(tf.constant(random_sentences(model.ids, [5])))
    weights = model.step(tf.constant([[1, 2]]), 0, model.initial_state(encoded, 2), encoded).attention[0]
    assert (np.abs(weights[0] - weights[1]).max() > 1e-5) == sees_its_token


@pytest.mark.parametrize("attention", ["bahdanau", "general"])
def test_dropout_reaches_inside_the_decoders_loop(attention):
    decoder = toy_model(model="rnn", attention=attention, dropout=0.5).decoder
    inputs = normal(4, 5, 12), normal(4, 3, 16), normal(4, 16), np.ones((4, 3), bool)
    whole, dropped = (decoder(*inputs, training=training).numpy()[:, 0] for training in (False, True))
    assert (dropped == 0).mean() == pytest.approx(0.5, abs=0.25)
    assert np.abs(dropped / 2 - whole)[dropped != 0].max() > 0.01  # what survives has met the masks between layers


@pytest.mark.parametrize(
    ("cell", "precision", "tolerance"), [("gru", "float32", 2e-5), ("lstm", "mixed_bfloat16", 0.1)]
)
def test_on_a_gpu_training_traces_cudnn_and_decoding_does_not(cell, precision, tolerance, monkeypatch):
    """No GPU is used: the branch runs on Keras's plain kernels, and is then only traced."""
    model = toy_model(model="rnn", cell=cell, precision=precision, input_feeding=False)
    batch = [random_sentences(model.ids, lengths) for lengths in ([5, 2], [3, 4])]
    monkeypatch.setattr(recurrent, "_has_gpu", lambda: True)
    np.testing.assert_allclose(model(batch, training=True), model(batch), atol=tolerance)

    def cudnn_ops(training):
        graph = tf.function(lambda: model(batch, training=training), autograph=False).get_concrete_function().graph
        return sum(op.type.startswith("CudnnRNN") for op in graph.get_operations())

    monkeypatch.setattr(tf.config, "list_logical_devices", lambda kind=None: ["GPU:0"])
    assert (cudnn_ops(True), cudnn_ops(False)) == (6, 0)  # two layers in two directions, and two more to decode
