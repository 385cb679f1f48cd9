import collections
import itertools

import numpy as np
import pytest
import tensorflow as tf

from nmt_tf.search.beam import beam_search
from nmt_tf.search.common import Hypotheses, Limits
from nmt_tf.search.groups import search_in_groups
from nmt_tf.search.sampling import greedy_search, sample
from nmt_tf.search.top_k import best_continuations
from tests.toy_models import random_sentences, toy_model

WORDS = 3


def in_graph(search, *arguments):
    return tf.nest.map_structure(lambda tensor: tensor.numpy(), tf.function(search, autograph=False)(*arguments))


def texts(found, rank=0):
    return [tuple(row[rank, : lengths[rank]]) for row, lengths in zip(found.tokens, found.lengths, strict=True)]


def next_log_probs(model, source, prefixes, shortest=0):
    """By the training graph: [prefix, position, words and the end token]."""
    inputs = np.array([[model.ids.start, *prefix] for prefix in prefixes], np.int32)
    logits = model([np.tile(source, (len(inputs), 1)), inputs]).numpy()[:, :, : model.ids.end + 1]
    logits[:, :shortest, model.ids.end] = -np.inf
    return tf.nn.log_softmax(logits).numpy()


def every_translation(model, source, longest, shortest=0):
    """Each sequence of words with its log-probability, the end token included."""
    found = {}
    for length in range(shortest, longest + 1):
        sequences = list(itertools.product(range(WORDS), repeat=length))
        for words, table in zip(sequences, next_log_probs(model, source, sequences, shortest), strict=True):
            found[words] = table[range(length + 1), [*words, model.ids.end]].sum()
    return found


@pytest.fixture(scope="module")
def model():
    return toy_model(WORDS + 4, encoder_layers=1, decoder_layers=1)


@pytest.mark.parametrize(("penalty", "shortest"), [(0.0, 0), (1.0, 0), (0.6, 2), (2.0, 1)])
def test_a_wide_beam_finds_the_n_best_of_exhaustive_search(model, penalty, shortest):
    sources, longest = random_sentences(model.ids, [5, 1, 3, 4]), [4, 2, 3, 4]
    limits = Limits(tf.constant(longest), shortest)
    found = in_graph(lambda source: beam_search(model, source, limits, 128, penalty, n_best=5), sources)
    for row, source in enumerate(sources):
        every = every_translation(model, source, longest[row], shortest)
        best = sorted(every, key=lambda words: -every[words] / (len(words) + 1) ** penalty)[:5]
        assert [texts(found, rank)[row] for rank in range(5)] == best
        np.testing.assert_allclose(found.log_probs[row], [every[words] for words in best], atol=1e-4)


@pytest.mark.parametrize("seed", [0, 1])
def test_beam_one_and_greedy_both_follow_the_likeliest_token(seed):
    model = toy_model(9, seed=seed, encoder_layers=1, decoder_layers=1, output_bias=True)
    model.embedding.embeddings.assign(model.embedding.embeddings * 0.2)  # or it only repeats what it read
    model.output_bias.bias.assign(np.zeros(9))
    sources = random_sentences(model.ids, [1, 2, 3, 4, 5, 6] * 2, seed)
    limits = Limits(tf.range(12) % 5 + 3, 1)
    expected = []
    for source, longest in zip(sources, limits.longest.numpy(), strict=True):
        words = []
        while len(words) < longest:
            if (token := next_log_probs(model, source, [words], 1)[0, -1].argmax()) == model.ids.end:
                break
            words.append(token)
        expected.append(tuple(words))
    greedy = in_graph(lambda source: greedy_search(model, source, limits), sources)
    beam = in_graph(lambda source: beam_search(model, source, limits, 1, 1.0), sources)
    assert texts(greedy) == texts(beam) == expected
    np.testing.assert_allclose(greedy.log_probs, beam.log_probs, atol=1e-5)


def truncated(log_probs, temperature, top_k, top_p):
    probs = np.exp(log_probs / temperature)
    order = np.argsort(-probs)[: top_k or None]
    shares = probs[order] / probs[order].sum()
    kept = order[np.cumsum(shares) - shares < top_p]
    return np.where(np.isin(np.arange(len(probs)), kept), probs, 0) / probs[kept].sum()


@pytest.mark.parametrize("settings", [(1.0, 0, 1.0), (2.0, 0, 1.0), (1.5, 2, 1.0), (1.5, 0, 0.8), (2.0, 3, 0.7)])
def test_sample_frequencies_match_the_models_distribution(model, settings):
    (temperature, top_k, top_p), draws = settings, 10_000
    source = random_sentences(model.ids, [3])
    seeds = np.stack([np.arange(draws), np.zeros(draws, np.int64)], 1)
    limits, temperatures = Limits(tf.fill([draws], 2)), tf.fill([draws], temperature)
    found = in_graph(
        lambda sources: sample(model, sources, limits, seeds, temperatures, top_k, top_p), np.tile(source, (draws, 1))
    )
    counts = collections.Counter(texts(found))
    assert len(counts) > 1
    for words in every_translation(model, source, 2):
        steps = zip(next_log_probs(model, source, [words])[0], [*words, model.ids.end][:2], strict=False)
        share = np.prod([truncated(log_probs, *settings)[token] for log_probs, token in steps])
        assert abs(counts[words] - draws * share) <= 4.5 * np.sqrt(draws * share * (1 - share)), words


@pytest.mark.parametrize(("size", "beams"), [(7, 1), (97, 4), (600, 3), (5, 8)])
def test_two_stage_top_k_equals_sorting_everything(size, beams):
    rng = np.random.default_rng(size)
    probs = rng.dirichlet(np.ones(size), 6 * beams).astype("float32")
    so_far = -rng.random((6, beams), "float32")
    values, parents, tokens = best_continuations(tf.constant(probs), tf.constant(so_far), 2 * beams)
    totals = (np.log(probs).reshape(6, beams, size) + so_far[:, :, None]).reshape(6, -1)
    np.testing.assert_array_equal(parents * size + tokens, np.argsort(-totals)[:, : 2 * beams])
    np.testing.assert_allclose(values, -np.sort(-totals)[:, : 2 * beams], atol=1e-5)


def test_long_sentences_are_searched_in_small_groups_and_each_sentence_once():
    longest = np.random.default_rng(0).permutation(np.repeat(np.int32([20, 200, 500]), 40))

    def search(members):
        size = tf.fill([tf.size(members), 1], tf.size(members))
        return Hypotheses(size[:, :, None], size, tf.cast(members[:, None] + 1, tf.float32))

    found = tf.function(lambda: search_in_groups(search, longest, Limits(longest), beams=4), autograph=False)()
    sizes = found.lengths[:, 0].numpy()
    assert found.log_probs[:, 0].numpy().tolist() == list(range(1, 121))
    assert np.median(sizes[longest == 500]) <= 8 and np.median(sizes[longest == 20]) > 16


@pytest.mark.parametrize("count", [1, 2, 11])
def test_groups_give_what_one_batch_gives(model, count):
    lengths = np.random.default_rng(0).integers(1, 7, count, np.int32)
    sources, longest = random_sentences(model.ids, lengths), tf.constant(lengths + 1)

    def search(members):
        return greedy_search(model, tf.gather(sources, members), Limits(tf.gather(longest, members)))

    whole = in_graph(search, tf.range(count))
    grouped = tf.function(lambda: search_in_groups(search, lengths, Limits(longest), beams=64), autograph=False)()
    assert list(map(tuple, grouped.tokens_of().to_list())) == texts(whole)
    assert len(grouped.tokens) == sum(lengths + 1)  # no sentence is padded to another's length
    np.testing.assert_allclose(grouped.log_probs, whole.log_probs, atol=1e-5)
