"""What every architecture and variant must do. A new one joins `VARIANTS`."""

import numpy as np
import pytest
import tensorflow as tf

from nmt_tf.models import load_model
from tests.toy_models import random_sentences, toy_model

VARIANTS = {
    "transformer": {},
    "transformer-post-norm": {"norm": "post", "activation": "swish", "position_layout": "halves", "output_bias": True},
}


@pytest.fixture(scope="module", params=VARIANTS.values(), ids=VARIANTS)
def options(request):
    return request.param


@pytest.fixture(scope="module")
def model(options):
    return toy_model(**options)


@pytest.fixture(scope="module")
def batch(model):
    return [random_sentences(model.ids, [7, 2, 4]), random_sentences(model.ids, [5, 5, 5], seed=1)]


@pytest.mark.parametrize("beams", [1, 3])
def test_steps_give_the_teacher_forced_logits(model, batch, beams):
    source = batch[0]
    target = random_sentences(model.ids, [5] * (3 * beams), seed=2)
    expected = model([np.repeat(source, beams, 0), target]).numpy()
    memory = model.encode(tf.constant(source))
    state = model.initial_state(memory, beams)
    for position in range(target.shape[1]):
        tokens = tf.constant(target[:, position].reshape(3, beams))
        logits, state, attention = model.step(tokens, tf.constant(position), state, memory)
        np.testing.assert_allclose(logits, expected[:, position], atol=2e-5)
        on_real_tokens = attention.numpy() * (source != model.ids.pad)[:, None]
        np.testing.assert_allclose(on_real_tokens.sum(-1), 1, atol=1e-5)


def test_padding_and_neighbours_do_not_change_logits(model, batch):
    source, target = batch
    np.testing.assert_allclose(model([source[1:2, :3], target[1:2]])[0], model(batch)[1], atol=2e-5)


def test_later_target_tokens_do_not_change_logits(model, batch):
    changed = batch[1].copy()
    changed[:, 3:] = 0
    before, after = model(batch).numpy(), model([batch[0], changed]).numpy()
    np.testing.assert_allclose(before[:, :3], after[:, :3], atol=1e-6)
    assert np.abs(before[:, 3:] - after[:, 3:]).max() > 0.1


@pytest.mark.parametrize(("precision", "tolerance"), [("mixed_float16", 0.03), ("mixed_bfloat16", 0.2)])
def test_half_precision_stays_near_float32(model, options, batch, precision, tolerance):
    logits = toy_model(precision=precision, **options)(batch)
    assert logits.dtype == tf.float32
    assert 0 < np.abs(logits - model(batch)).max() < tolerance


def test_keras_file_round_trips(model, batch, tmp_path):
    model.save(tmp_path / "model.keras")
    np.testing.assert_array_equal(load_model(tmp_path / "model.keras")(batch), model(batch))
