"""What every architecture and variant must do. A new one joins `VARIANTS` in toy_models.py."""

import numpy as np
import pytest
import tensorflow as tf

from nmt_tf.config.training import TrainingConfig
from nmt_tf.models import load_model
from nmt_tf.search.forced import force
from nmt_tf.training.gradients import GradientComputer
from tests.toy_models import BATCH, VARIANTS, by_the_book, random_sentences, toy_model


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
    encoded = model.encode(tf.constant(source))
    state = model.initial_state(encoded, beams)
    for position in range(target.shape[1]):
        tokens = tf.constant(target[:, position].reshape(3, beams))
        logits, state, attention, features, *_ = model.step(tokens, tf.constant(position), state, encoded)
        table, bias = model.output_weights()
        np.testing.assert_allclose(
            features @ table.numpy().T + (0 if bias is None else bias.numpy()), logits, atol=2e-5
        )
        np.testing.assert_allclose(logits, expected[:, position], atol=2e-5)
        assert (attention is not None) == model.config.attends
        if attention is not None:
            on_real_tokens = attention.numpy() * (source != model.ids.pad)[:, None]
            np.testing.assert_allclose(on_real_tokens.sum(-1), np.ones((3, beams)), atol=1e-5)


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
    half = toy_model(precision=precision, **options)
    logits, encoded = half(batch), half.encode(tf.constant(batch[0]))
    step = half.step(batch[1][:, :1], tf.constant(0), half.initial_state(encoded, 1), encoded)
    np.testing.assert_allclose(step.logits, logits[:, 0], atol=tolerance)
    assert logits.dtype == tf.float32
    assert 0 < np.abs(logits - model(batch)).max() < tolerance


def test_every_weight_has_a_name_of_its_own_that_another_build_gives_it_too(model, options):
    names = list(model.named_weights())
    assert len(names) == len(model.weights) and names == list(toy_model(**options).named_weights())


def test_keras_file_round_trips(model, batch, tmp_path):
    model.save(tmp_path / "model.keras")
    np.testing.assert_array_equal(load_model(tmp_path / "model.keras")(batch), model(batch))


def test_only_the_transformers_state_grows_with_the_translation(model, batch):
    encoded = model.encode(tf.constant(batch[0]))
    states = [model.initial_state(encoded, 1)]
    for position in range(3):
        states.append(model.step(batch[1][:, :1], tf.constant(position), states[-1], encoded).state)
    sizes = {sum(np.size(tensor) for tensor in tf.nest.flatten(state)) for state in states}
    assert len(sizes) == (4 if model.name in ("transformer", "t5") and not getattr(model.config, "ssru", False) else 1)


@pytest.mark.slow
@pytest.mark.parametrize(("precision", "scale"), [("mixed_float16", 256.0), ("mixed_bfloat16", 1.0)])
@pytest.mark.parametrize(
    "name", ["transformer", "transformer-ssru", "rnn-bahdanau", "rnn-dot", "rnn-general", "convs2s", "pervasive"]
)
def test_half_precision_gradients_stay_near_the_automatic_float32_ones(name, precision, scale):
    options = VARIANTS[name]
    _, expected = by_the_book(toy_model(**options), 0.1, training=True)
    compute = GradientComputer(toy_model(precision=precision, **options), TrainingConfig(shards=1, batch_tokens=64))
    assert np.linalg.norm(compute([BATCH], 1, scale).flat / scale - expected) < 0.15 * np.linalg.norm(expected)


@pytest.mark.parametrize("name", ["rnn-bahdanau", "convs2s", "pervasive", "t5-gated", "transformer-prefixes"])
def test_attention_can_be_traced_for_pictures(name):
    batch = BATCH
    model, ids = toy_model(**VARIANTS[name]), tf.TensorSpec([None, None], tf.int32)
    traced = tf.function(lambda *sides: force(model, *sides).attention, input_signature=[ids, ids], autograph=False)
    np.testing.assert_allclose(traced(*batch).numpy().sum(-1), np.ones(batch[1].shape), atol=1e-5)


def test_t5_links_a_token_by_its_lower_layers_at_the_step_that_reads_it():
    model, source, target = toy_model(**VARIANTS["t5"]), tf.constant([[5, 6, 7, 3]]), tf.constant([[8, 9, 3]])
    encoded = model.encode(source)
    state, expected = model.initial_state(encoded, 1), []
    for position, token in enumerate([model.ids.start, 8, 9]):
        step = model.step(tf.constant([[token]]), tf.constant(position), state, encoded)
        state = step.state
        expected.append(np.mean(step.layer_attention[0], 1)[0, 0])
    np.testing.assert_allclose(force(model, source, target, for_links=True).attention[0, :2], expected[1:], atol=1e-6)
