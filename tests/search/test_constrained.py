import numpy as np
import pytest
import tensorflow as tf

from nmt_tf.search.common import IMPOSSIBLE, Limits
from nmt_tf.search.constrained import BEGINS_TERM, FREE, NO_TOKEN, Terms, constrained_search
from nmt_tf.search.forced import force
from tests.toy_models import VARIANTS, random_sentences, toy_model


def terms_in(tokens):
    runs = []
    for role, token in (divmod(token, 12) for token in tokens):
        if role in (FREE, BEGINS_TERM):
            runs.append([])
        if role != FREE:
            runs[-1].append(token)
    return sorted(filter(None, runs))


@pytest.mark.parametrize("name", ["transformer", "rnn-mean", "rnn-general", "convs2s", "pervasive"])
def test_every_result_holds_every_term_however_tight_the_limit(name):
    model, rng = toy_model(12, **VARIANTS[name]), np.random.default_rng(0)
    terms = [[rng.integers(0, 3, rng.integers(1, 4)).tolist() for _ in range(rng.integers(1, 7))] for _ in range(30)]
    longest = np.array([sum(map(len, own)) + rng.integers(0, 4) for own in terms], np.int32)
    tokens = tf.ragged.constant(terms).to_tensor(NO_TOKEN)
    padded = Terms(tokens, tf.tile([[[0, 1]]], [30, tokens.shape[1], 1]))
    source = random_sentences(model.ids, rng.integers(1, 6, 30))
    arguments = tf.constant(source), padded, Limits(tf.constant(longest)), np.ones(12, bool), 4, 1.0, 2
    found = tf.function(lambda: constrained_search(model, *arguments), autograph=False)()
    assert np.all(found.log_probs[:, 0] > IMPOSSIBLE) and np.all(found.lengths <= longest[:, None])
    for rank in range(2):
        rows = zip(found.tokens_of(rank).to_list(), terms, found.log_probs[:, rank], strict=True)
        assert all(terms_in(words) == sorted(own) for words, own, log_prob in rows if log_prob > IMPOSSIBLE)


def test_forced_log_probabilities_are_those_of_the_training_graph():
    model = toy_model()
    source, target = random_sentences(model.ids, [5, 2]), random_sentences(model.ids, [3, 3], seed=1)
    inputs = np.pad(target[:, :-1], [[0, 0], [1, 0]], constant_values=model.ids.start)
    expected = tf.gather(tf.nn.log_softmax(model([source, inputs])[:, :, : model.ids.end + 1]), target, batch_dims=2)
    np.testing.assert_allclose(force(model, tf.constant(source), tf.constant(target)).log_probs, expected, atol=1e-4)
