import numpy as np
import pytest
import tensorflow as tf

from nmt_tf.data.lexicon import Lexicon
from nmt_tf.search.beam import beam_search
from nmt_tf.search.common import Limits
from nmt_tf.search.guide import BONUSES, Guided
from nmt_tf.search.shortlist import Shortlist, Shortlisted
from tests.toy_models import random_sentences, toy_model


@pytest.fixture(scope="module")
def model():
    return toy_model(8, encoder_layers=1, decoder_layers=1)


def expected_bonuses(written, match, size):
    """Both begin with the start token, which counts as a full agreement."""
    bonuses = np.zeros(size)
    for place in range(1, len(match)):
        agreed = max(
            n for n in range(min(place, len(written)) + 1) if not n or match[place - n : place] == written[-n:]
        )
        agreed = len(BONUSES) if match[:place] == written else agreed
        bonuses[match[place]] = max(bonuses[match[place]], BONUSES[min(agreed, len(BONUSES) - 1)])
    return bonuses


def test_a_token_is_favoured_by_how_much_of_the_match_before_it_was_just_written(model):
    ids, rng = model.ids, np.random.default_rng(0)
    words = [token for token in range(ids.size) if token not in (ids.pad, ids.unknown, ids.start, ids.end)][:2]
    matches = [[*rng.choice(words, length).tolist(), ids.end] for length in (6, 0, 3)]
    written = np.concatenate([np.full((3, 2, 1), ids.start), rng.choice(words, (3, 2, 6))], 2).astype(np.int32)
    guided = Guided(model, tf.ragged.constant(matches).to_tensor(ids.pad))
    encoded = guided.encode(random_sentences(ids, [2, 3, 4]))
    state = guided.initial_state(encoded, 2)
    for position in range(7):
        plain = model.step(written[:, :, position], tf.constant(position), state.model, encoded[0]).logits
        logits, state, *_ = guided.step(written[:, :, position], tf.constant(position), state, encoded)
        expected = [
            expected_bonuses(beam[: position + 1].tolist(), [ids.start, *match] * (len(match) > 1), ids.size)
            for match, beams in zip(matches, written, strict=True)
            for beam in beams
        ]
        np.testing.assert_allclose(logits - plain, expected, atol=1e-5)


def test_a_shortlist_of_every_token_changes_nothing(model):
    source, limits = random_sentences(model.ids, [2, 5, 4]), Limits(tf.fill([3], 5))
    matches = tf.constant(random_sentences(model.ids, [4, 3, 2], 1))
    short = Shortlisted(
        Shortlist(model, Lexicon(np.tile(np.int32([4, 0]), (8, 1)), np.int32([7, 6, 5, 3, 2, 1]))), source
    )
    search = tf.function(lambda stepper: beam_search(stepper, source, limits, 2, 1.0), autograph=False)
    found, expected = search(Guided(short, short.in_own_ids(matches))), search(Guided(model, matches))
    assert short.in_the_models_ids(found).tokens_of().to_list() == expected.tokens_of().to_list()
    np.testing.assert_allclose(found.log_probs, expected.log_probs, atol=1e-4)
