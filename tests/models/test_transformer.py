import keras_nlp
import numpy as np
import pytest

from nmt_tf.config.models import TransformerConfig
from nmt_tf.layers.normalization import EPSILON
from nmt_tf.models import build_model
from tests.toy_models import random_sentences, toy_ids, toy_model


def copy(reference, *weights):
    for variable, weight in zip(reference.weights, weights, strict=True):
        variable.assign(np.reshape(weight, variable.shape))


def copy_attention(reference, projections, merge):
    kernels = np.split(np.concatenate([layer.kernel.numpy() for layer in projections], 1), 3, 1)
    biases = np.split(np.concatenate([layer.bias.numpy() for layer in projections]), 3)
    for dense, *weights in zip(("query", "key", "value"), kernels, biases, strict=True):
        copy(getattr(reference, f"_{dense}_dense"), *weights)
    copy(reference._output_dense, *merge.get_weights())


def copy_block(reference, ours):
    attention = ours.self_attention
    copy_attention(reference._self_attention_layer, [attention.query_key_value], attention.merge)
    copy(reference._self_attention_layer_norm, *ours.self_residual.norm.get_weights())
    copy(reference._feedforward_intermediate_dense, *ours.feed_forward.expand.get_weights())
    copy(reference._feedforward_output_dense, *ours.feed_forward.contract.get_weights())
    copy(reference._feedforward_layer_norm, *ours.feed_forward.residual.norm.get_weights())


@pytest.mark.parametrize("norm", ["pre", "post"])
def test_layers_compute_what_keras_nlps_do(norm):
    model = toy_model(norm=norm)
    shape = {"intermediate_dim": 24, "num_heads": 2, "layer_norm_epsilon": EPSILON, "normalize_first": norm == "pre"}
    rng = np.random.default_rng(0)
    source, target = (rng.normal(size=(2, time, 16)).astype("float32") for time in (5, 4))
    is_token = random_sentences(model.ids, [4, 2]) != model.ids.pad

    encoder, ours = keras_nlp.layers.TransformerEncoder(**shape), model.encoder[0]
    encoder(source)
    copy_block(encoder, ours)
    expected = encoder(source, padding_mask=is_token).numpy()
    np.testing.assert_allclose(ours(source, is_token).numpy()[is_token], expected[is_token], atol=1e-5)

    decoder, ours = keras_nlp.layers.TransformerDecoder(**shape), model.decoder[0]
    decoder(target, source)
    copy_block(decoder, ours)
    cross = ours.cross_attention
    copy_attention(decoder._cross_attention_layer, [cross.query, cross.key_value], cross.merge)
    copy(decoder._cross_attention_layer_norm, *ours.cross_residual.norm.get_weights())
    expected = decoder(target, source, encoder_padding_mask=is_token)
    np.testing.assert_allclose(ours(target, source, is_token), expected, atol=1e-5)


def test_summary_shows_the_real_layers_and_all_their_weights(capsys):
    model = build_model(TransformerConfig(), toy_ids(1000))
    model.summary(line_length=160)
    summary = capsys.readouterr().out
    assert all(f"{side}_{number} " in summary for side in ("encoder", "decoder") for number in range(1, 5))
    attention, feed_forward, norm = 4 * (128 * 128 + 128), 2 * 128 * 256 + 256 + 128, 2 * 128
    expected = 1000 * 128 + 12 * attention + 8 * feed_forward + 22 * norm
    assert f"Total params: {expected:,}" in summary
