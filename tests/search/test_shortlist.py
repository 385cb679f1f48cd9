import collections

import numpy as np
import pytest
import tensorflow as tf

from nmt_tf.data import lexicon
from nmt_tf.data.lexicon import Lexicon, learn_lexicon, model_one, target_language_tokens
from nmt_tf.search.beam import beam_search
from nmt_tf.search.common import IMPOSSIBLE, Limits
from nmt_tf.search.sampling import greedy_search
from nmt_tf.search.shortlist import Shortlist, Shortlisted
from nmt_tf.vocabulary.subwords import learn_vocabulary
from tests.support import phrases
from tests.toy_models import random_sentences, toy_model

SEARCHES = {"beam": lambda *given: beam_search(*given, 3, 1.0, 2), "greedy": greedy_search}


class Restricted:
    """The whole output layer, with all but `allowed` ruled out."""

    def __init__(self, model, allowed):
        self.model, self.ids, self.encode, self.initial_state = model, model.ids, model.encode, model.initial_state
        self.bias = np.where(np.isin(np.arange(model.ids.size), allowed), 0, IMPOSSIBLE).astype("float32")

    def step(self, *arguments):
        step = self.model.step(*arguments)
        return step._replace(logits=step.logits + self.bias)


@pytest.mark.parametrize(("search", "name"), [("beam", "rnn"), ("greedy", "transformer")])
def test_each_sentence_is_searched_as_if_alone_with_only_its_own_list(search, name):
    model, search = toy_model(400, model=name, encoder_layers=1, decoder_layers=1), SEARCHES[search]
    candidates = np.random.default_rng(0).integers(0, 400, (400, 30), np.int32)
    candidates[model.ids.pad] = model.ids.pad
    source = random_sentences(model.ids, [9, 1, 6, 8])
    shortlist = Shortlist(model, Lexicon(candidates, np.array([5, 7], np.int32)))

    @tf.function(input_signature=[tf.TensorSpec([None, None], tf.int32)], autograph=False)
    def shortlisted(source):
        short = Shortlisted(shortlist, source)
        return short.in_the_models_ids(search(short, source, Limits(tf.fill([4], 4))))

    found = shortlisted(source)
    for number, row in enumerate(source):
        row = row[row != model.ids.pad]
        alone = Restricted(model, [5, 7, model.ids.end, *candidates[row].ravel()])
        expected = search(alone, tf.constant(row[None]), Limits(tf.constant([4])))
        assert found.tokens_of().to_list()[number] == expected.tokens_of().to_list()[0]
        np.testing.assert_allclose(found.log_probs[number], expected.log_probs[0], atol=1e-4)


def test_model_one_equals_the_textbook_loops():
    rng = np.random.default_rng(0)
    sources, targets = ([rng.integers(0, 9, rng.integers(low, 6)).tolist() for _ in range(30)] for low in (1, 0))
    table = collections.defaultdict(lambda: 1.0)
    for _ in range(5):
        counts = collections.Counter()
        for source, target in zip(sources, targets, strict=True):
            for word in target:
                for origin in source:
                    counts[origin, word] += table[origin, word] / sum(table[other, word] for other in source)
        table = {key: n / sum(m for other, m in counts.items() if other[0] == key[0]) for key, n in counts.items()}
    *entries, in_the_text = model_one(sources, targets, 9)
    assert {(s, t): p for s, t, p in zip(*entries, strict=True)} == pytest.approx(table)
    pairs = zip(sources, targets, strict=True)
    assert list(in_the_text) == pytest.approx([table[s, t] for source, target in pairs for t in target for s in source])


def test_a_words_translation_is_listed_even_if_only_some_pairs_fit(monkeypatch):
    monkeypatch.setattr(lexicon, "_MOST_LINKS", 60_000)
    pairs = phrases("train", 3000)
    vocabulary = learn_vocabulary(pairs, 900)
    processor, learned = vocabulary.source.processor(), learn_lexicon(pairs, vocabulary, 3)
    for french, english in (("▁valise", "▁suitcase"), ("▁rouge", "▁red")):
        listed = processor.id_to_piece(learned.candidates[processor.piece_to_id(french)].tolist())
        assert listed[:2] == [french, english]
    used = sorted({token for tokens in processor.encode(pairs.sources) for token in tokens})
    assert (learned.candidates[used, 1:] != np.array(used)[:, None]).any(1).all()


@pytest.mark.parametrize(("distance", "most_foreign"), [(6, 0.02), (0, 1)])
def test_the_target_languages_tokens_are_kept_though_the_text_lacks_them(distance, most_foreign):
    """Of three languages, the first is the target's. Where embeddings do not show the language, little is left out."""
    rng, languages = np.random.default_rng(0), np.arange(9000) % 3
    table = rng.normal(size=(9000, 24)) + distance * np.eye(3, 24)[languages]
    counts = rng.poisson(1, 9000)
    kept = np.isin(range(9000), target_language_tokens(table, counts * (languages == 1), counts * (languages == 0)))
    assert kept[(languages == 0) & (counts > 0)].all() and kept[(languages == 0) & (counts == 0)].mean() > 0.92
    assert kept[languages > 0].mean() <= most_foreign


def test_a_fine_tuned_model_can_copy_any_word_after_an_apostrophe():
    vocabulary = learn_vocabulary(phrases("train", 3000), 900)
    processor, table = vocabulary.source.processor(), np.random.default_rng(0).normal(size=(vocabulary.ids.size, 8))
    learned = learn_lexicon(phrases("train", 20), vocabulary, 30, table)
    for word in ("valise", "suitcase", "rouge", "station"):
        (token,) = processor.encode(word)
        assert set(processor.encode(f"'{word}")) <= set(learned.candidates[token])
