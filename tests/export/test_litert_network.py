"""The int8 network, driven as a search drives it, against the model's own steps."""

import functools
from unittest import mock

import numpy as np
import pytest
import tensorflow as tf

from nmt_tf.export.litert_conversion import converted
from nmt_tf.translation import litert_encoding
from nmt_tf.translation.litert_network import LiteRtNetwork
from tests.toy_models import VARIANTS, random_sentences, toy_model

pytestmark = pytest.mark.slow
BEAMS, STEPS = 3, 24  # enough that the cache must grow
COMMON = np.array([0, 1, 2, 3, 9, 30], np.int32)
each_model = pytest.mark.parametrize(
    "name", ["t5-gated", "transformer-prefixes", "transformer-ssru", "rnn-max", "rnn-bahdanau", "convs2s-even-kernel"]
)


def model_of(name):
    return toy_model(vocab_size=40, scale=2, **VARIANTS[name])


@functools.cache
def network_of(name):
    return LiteRtNetwork(converted(model_of(name), COMMON), threads=1)


def random_search(sentences):
    """Each step's tokens, the sentences that go on after it, and their beams' parents. The first sentence stays."""
    rng = np.random.default_rng(0)
    for position in range(STEPS):
        tokens = rng.integers(0, 30, (sentences, BEAMS), np.int32)
        kept = np.delete(np.arange(sentences), [1] if position in (3, 4, 9) else [])
        parents = rng.integers(0, BEAMS, (len(kept), BEAMS)) if position < 8 else np.arange(BEAMS)
        yield tokens, kept, (kept[:, None] * BEAMS + parents).ravel().astype(np.int32)
        sentences = len(kept)


def driven(network, source, steps):
    """Each step's logits and attention."""
    network.encode(source)
    parents = np.arange(len(source) * BEAMS, dtype=np.int32)
    for position, (tokens, _, next_parents) in enumerate(steps):
        features, *attention = network.step(tokens, np.array(position, np.int32), parents)
        yield network.logits(features), attention
        parents = next_parents


@each_model
def test_int8_follows_the_model_while_beams_are_reordered_and_sentences_end(name):
    model, steps = model_of(name), list(random_search(5))
    source = random_sentences(model.ids, [3, 37, 6, 9, 20])
    encoded = model.encode(tf.constant(source))
    state, found = model.initial_state(encoded, BEAMS), driven(network_of(name), source, steps)
    for position, ((tokens, kept, parents), (logits, attention)) in enumerate(zip(steps, found, strict=True)):
        step = model.step(tf.constant(tokens), tf.constant(position), state, encoded)
        assert np.std(logits - step.logits, 1).mean() < 0.05 * np.std(step.logits)
        expected = [own for own in (step.attention, step.origin) if own is not None]
        np.testing.assert_allclose(attention, expected, atol=0.05)
        state = tf.nest.map_structure(functools.partial(tf.gather, indices=parents), step.state)
        encoded = tf.nest.map_structure(functools.partial(tf.gather, indices=kept), encoded)
    # A shortlist joins its two parts, so their logits must differ from the model's by the same constant.
    features, called = step.features.numpy(), np.array([7, 5, 31], np.int32)
    table, bias = network_of(name).output_rows(called)
    listed = np.concatenate([network_of(name).shortlist_logits(features), features @ table.T + bias], 1)
    assert np.std(listed - step.logits.numpy()[:, [*COMMON, *called]], 1).mean() < 0.05 * np.std(step.logits)


@each_model
def test_neighbours_and_their_padding_do_not_change_one_bit(name):
    source, steps = random_sentences(model_of(name).ids, [28, 70, 6, 9, 20]), list(random_search(5))
    together = [logits[:BEAMS] for logits, _ in driven(network_of(name), source, steps)]
    own_steps = [(tokens[:1], kept, parents[:BEAMS]) for tokens, kept, parents in steps]
    alone = [logits for logits, _ in driven(network_of(name), source[:1, :29], own_steps)]
    np.testing.assert_array_equal(alone, together)


def test_a_huge_feature_whose_column_hardly_varies_does_not_drown_the_others():
    model = toy_model(vocab_size=200, scale=2, model="t5", encoder_layers=1, decoder_layers=1)
    table, features = model.output_weights().table, np.random.default_rng(0).normal(size=(8, 32)).astype(np.float32)
    table.assign(np.where(np.arange(32) == 5, 3 + table.numpy() / 200, table.numpy()))
    features[:, 5] *= 200
    expected = features @ table.numpy().T
    logits = LiteRtNetwork(converted(model), threads=1).logits(features)
    assert np.std(logits - expected, 1).max() < 0.02 * np.std(expected, 1).mean()


@each_model
def test_encoding_in_parts_of_like_length_does_not_change_one_bit(name, monkeypatch):
    lengths, steps = [3, 70, 4, 30, 70, 3, 29, 30, 5], list(random_search(9))[:2]
    source, network = random_sentences(model_of(name).ids, lengths), network_of(name)
    with mock.patch.object(network, "_run", wraps=network._run) as run:
        in_parts = [logits for logits, _ in driven(network, source, steps)]
    assert sum(call.kwargs["source"].size for call in run.mock_calls if "encode" in call.args) < source.size / 2
    monkeypatch.setattr(litert_encoding, "_WORTH_A_CALL", source.size)
    np.testing.assert_array_equal(in_parts, [logits for logits, _ in driven(network, source, steps)])
