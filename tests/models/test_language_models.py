import numpy as np
import pytest
import tensorflow as tf

from nmt_tf.config.search import SearchConfig
from nmt_tf.config.training import TrainingConfig
from nmt_tf.export.saved_model import save_module
from nmt_tf.graph.language_model import LanguageModelModule
from nmt_tf.models import build_model, load_model
from nmt_tf.text.policy import STRIP_SPANS
from nmt_tf.training.gradients import GradientComputer
from nmt_tf.vocabulary.subwords import learn_vocabulary
from nmt_tf.vocabulary.tokenizer import after_start
from tests.servable import assert_servable
from tests.support import Signatures, phrases
from tests.toy_models import BATCH, by_the_book, toy_config, toy_model

VARIANTS = {
    "ffnn": {"model": "ffnn_lm", "context": 2},
    "elman": {"model": "rnn_lm", "cell": "elman"},
    "lstm-classes": {"model": "rnn_lm", "classes": 5},
    "transformer": {"model": "transformer_lm"},
}


@pytest.fixture(scope="module", params=VARIANTS.values(), ids=VARIANTS)
def options(request):
    return request.param


@pytest.fixture(scope="module")
def model(options):
    return toy_model(**options)


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 2e-5), ("mixed_bfloat16", 0.2)])
def test_steps_give_the_logits_of_the_whole_text(model, options, precision, tolerance):
    stepped, inputs = toy_model(precision=precision, **options), after_start(BATCH.target, model.ids)
    expected, encoded = model([inputs]), stepped.encode(inputs)
    state = stepped.initial_state(encoded, 1)
    for position in range(inputs.shape[1]):
        logits, state, *_ = stepped.step(inputs[:, position, None], tf.constant(position), state, encoded)
        np.testing.assert_allclose(logits, expected[:, position], atol=tolerance)


def test_trainings_loss_and_gradient_are_those_of_the_whole_softmax(model):
    loss, flat = by_the_book(model, 0.0, training=True)
    gradient = GradientComputer(model, TrainingConfig(shards=1, label_smoothing=0.0))([BATCH], step=1)
    assert gradient.loss == pytest.approx(loss, abs=1e-5)
    np.testing.assert_allclose(gradient.flat, flat, atol=2e-5)


@pytest.mark.parametrize("classes", [1, 5, 24, 100])
def test_factored_probabilities_sum_to_one_without_normalising(classes):
    model = toy_model(model="ffnn_lm", classes=classes)
    features = tf.random.stateless_normal([1, 12], [0, 0])
    each = model.factored_log_probs(tf.repeat(features, 24, 0), tf.range(24))
    assert np.exp(each).sum() == pytest.approx(1, abs=1e-5)
    np.testing.assert_allclose(np.exp(model([BATCH.target])).sum(-1), 1, atol=1e-5)


def test_many_tokens_of_one_class_each_get_their_own_probability():
    model, labels = toy_model(model="ffnn_lm", classes=5), np.random.default_rng(0).geometric(0.2, 150) % 24
    features = tf.random.stateless_normal([150, 12], [0, 0])
    expected = model._logits(features).numpy()[range(150), labels]
    np.testing.assert_allclose(model.factored_log_probs(features, tf.constant(labels, tf.int32)), expected, atol=1e-5)


def test_keras_file_round_trips(model, tmp_path):
    model.save(tmp_path / "model.keras")
    np.testing.assert_array_equal(load_model(tmp_path / "model.keras")([BATCH.target]), model([BATCH.target]))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["lstm-classes", "transformer"])
def test_the_export_continues_and_scores_each_row_on_its_own(name, tmp_path):
    vocabulary = learn_vocabulary(phrases("train", 200), 400)
    model = build_model(toy_config(**VARIANTS[name]), vocabulary.ids)
    save_module(LanguageModelModule(model, vocabulary, STRIP_SPANS, SearchConfig(max_output_length=12)), tmp_path)
    loaded = tf.saved_model.load(str(tmp_path))
    rows, texts = Signatures(loaded.signatures), ["Where is", "", "a " * 13, "北京"]

    def sample(texts, seed):
        return rows.call(
            "serving_default", {"text": texts, "seed": range(seed, seed + len(texts)), "temperature": [1] * len(texts)}
        )

    together, scored = sample(texts, 7), rows.call("score", {"text": texts})
    assert [bool(row["error"]) for row in together] == [bool(row["error"]) for row in scored] == [0, 0, 1, 0]
    for number in (0, 1, 3):
        assert together[number]["text"].startswith(texts[number])
        assert sample([texts[number]], 7 + number) == [together[number]]
        assert rows.call("score", {"text": [texts[number]]}) == [pytest.approx(scored[number], abs=1e-4)]
    assert_servable(tmp_path)
