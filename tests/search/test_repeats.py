import collections
import itertools

import numpy as np
import pytest
import tensorflow as tf

from nmt_tf.search.common import Limits
from nmt_tf.search.repeats import WINDOW, Unrepeated
from nmt_tf.search.sampling import greedy_search
from tests.toy_models import toy_model


@pytest.fixture(scope="module")
def model():
    return toy_model(12, encoder_layers=1, decoder_layers=1)


def words_of(ids):
    return [token for token in range(ids.size) if token not in (ids.pad, ids.unknown, ids.start, ids.end)]


def barred(written, source):
    allowed = 1 + max(collections.Counter(itertools.pairwise(source)).values(), default=1)
    places = range(max(2, len(written) - WINDOW), len(written))
    followers = [written[place] for place in places if written[place - 2 : place] == written[-2:]]
    return set(followers) if len(followers) >= allowed else set()


@pytest.mark.parametrize("fixed_shapes", [False, True])
def test_only_what_followed_a_pair_that_is_used_up_is_barred(model, fixed_shapes):
    ids, rng = model.ids, np.random.default_rng(0)
    a, b, c, d, *_ = words_of(ids)
    sources = [[ids.end], [a, b, ids.end], [a, b, c, a, b, d, a, b, ids.end]]
    source = tf.ragged.constant(sources).to_tensor(ids.pad)
    written = np.concatenate([np.full((3, 2, 1), ids.start), rng.choice([a, b, c], (3, 2, 44))], 2).astype(np.int32)
    stepper = Unrepeated(model, source, fixed_shapes)
    encoded = stepper.encode(source)
    state, count = stepper.initial_state(encoded, 2), 0
    for position in range(written.shape[2]):
        step = stepper.step(written[:, :, position], tf.constant(position), state, encoded)
        found = [set(np.flatnonzero(row == 0)) - {ids.pad} for row in step.restrict(tf.ones([6, ids.size])).numpy()]
        assert found == [
            barred(beam[: position + 1].tolist(), own)
            for own, beams in zip(sources, written, strict=True)
            for beam in beams
        ]
        state, count = step.state, count + sum(map(len, found))
    assert count > 50


def test_a_compiled_search_leaves_a_loop_as_the_plain_one_does(model):
    source = tf.constant([[*words_of(model.ids)[:3], model.ids.end]])
    limits = Limits(tf.constant([20]), shortest=20)

    def commonest_triple(found):
        tokens = found.tokens_of().to_list()[0]
        return max(collections.Counter(zip(tokens, tokens[1:], tokens[2:], strict=False)).values())

    @tf.function(jit_compile=True, autograph=False)
    def compiled(source):
        return greedy_search(Unrepeated(model, source, True), source, limits._replace(steps=tf.constant(24)))

    plain = greedy_search(Unrepeated(model, source), source, limits)
    assert commonest_triple(greedy_search(model, source, limits)) > 2 >= commonest_triple(plain)
    assert compiled(source).tokens_of().to_list() == plain.tokens_of().to_list()
