"""Sentence alignment, against a plain search, known edits and public gold links."""

import functools
import random
import string
from unittest import mock

import numpy as np
import pytest

import nmt_tf
from benchmarks.sentence_alignment import read_text_berg, strict_scores
from nmt_tf.corpus.aligning import search, texts
from nmt_tf.corpus.aligning.splitting import sentences_of
from tests.support import SHARED

CYRILLIC = str.maketrans(string.ascii_lowercase, "абвгдежзиклмнопрстуфхцчшщэ")


def made_up(count, rng):
    words = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 9))) for _ in range(2000)]
    return [" ".join(words[int(2000 ** rng.random()) - 1] for _ in range(rng.randint(2, 25))) for _ in range(count)]


@pytest.mark.parametrize("size", [(1, 1), (1, 9), (7, 2), (13, 11)])
def test_the_search_finds_the_best_path(size, monkeypatch):
    monkeypatch.setattr(search, "_ROWS", 4)
    monkeypatch.setattr(search, "_COLUMNS", 3)
    scores = np.random.default_rng(sum(size)).normal(-3, 2, (search.MOST, search.MOST, size[0] + 1, size[1] + 1))
    shapes = texts.SENTENCES._replace(alone=-1.0, alone_again=-1.0)

    def step(a, b, i, j):
        return scores[a - 1, b - 1, i, j] + shapes.joined[a - 1, b - 1] if a and b else shapes.alone

    @functools.cache
    def best(i, j):
        steps = [(0, 1), (1, 0), *((a + 1, b + 1) for a, b in np.ndindex(shapes.joined.shape))]
        return max((best(i - a, j - b) + step(a, b, i, j) for a, b in steps if a <= i and b <= j), default=0.0)

    band = search.Band(np.zeros(size[0] + 1, int), np.full(size[0] + 1, size[1] + 1))
    links = search.best_links([lambda rows, columns: scores[:, :, rows][..., columns]], shapes, band)
    assert sum(step(len(a), len(b), a.stop, b.stop) for a, b, _ in links) == pytest.approx(best(*size))


@pytest.mark.parametrize(("sources", "targets"), [([], []), (["a"], []), ([], ["a", "b"]), (["", " "], ["", "?", ""])])
def test_every_sentence_is_in_one_link_whatever_the_input(sources, targets):
    links = nmt_tf.align_sentences(sources, targets, encoder=lambda texts: np.zeros((len(texts), 4)))
    assert [number for own, _ in links for number in own] == list(range(len(sources)))
    assert [number for _, own in links for number in own] == list(range(len(targets)))


def test_joins_and_omissions_are_found_in_a_script_that_shares_no_word():
    rng = random.Random(0)
    sources, targets, gold, at = made_up(400, rng), [], [], 0
    while at < 398:
        own = list(range(at, at := at + rng.choices((1, 2), (9, 1))[0]))
        if rng.random() > 0.02:
            words = " ".join(sources[number] for number in own).split()
            gold.append((own, [len(targets)]))
            targets.append(" ".join(word for word in words if rng.random() > 0.1).translate(CYRILLIC))
    assert strict_scores(filter(all, nmt_tf.align_sentences(sources, targets)), gold)[2] > 0.95


def test_work_grows_linearly_and_a_long_gap_is_crossed():
    def places_searched(count):
        sources = made_up(count, random.Random(count))
        kept = [number for number in range(count) if not count // 4 <= number < count // 2]
        with mock.patch.object(search, "_filled", wraps=search._filled) as filled:
            links = nmt_tf.align_sentences(sources, [sources[number] for number in kept])
        gold = [([number], [place]) for place, number in enumerate(kept)]
        assert strict_scores(filter(all, links), gold)[2] > 0.99
        return sum(call.args[0].size for call in filled.call_args_list)

    assert places_searched(1600) < 4.6 * places_searched(400)


def test_an_encoder_decides_where_lengths_and_words_cannot():
    sources, targets = ["aaaa", "bbbb", "cccc", "dddd"], ["аааа", "вввв", "гггг"]

    def encoder(texts):
        return np.eye(4)[["абвг".index(text.translate(CYRILLIC)[0]) for text in texts]]

    assert nmt_tf.align_sentences(sources, targets, encoder) == [([0], [0]), ([1], []), ([2], [1]), ([3], [2])]


@pytest.mark.skipif(not (SHARED / "corpora" / "text_berg").is_dir(), reason="needs ../shared")
def test_text_berg_is_aligned_well_without_an_encoder():
    german, french, gold = read_text_berg(SHARED / "corpora" / "text_berg")
    assert strict_scores(nmt_tf.align_sentences(german, french), gold)[2] > 0.85


@pytest.mark.parametrize(
    "marked",
    [
        "Ask Dr. Smith, e.g. Monday. |<tag1>Then wait.</tag1> |« Really ? » |Yes.",
        "Chapter 3. Am 3. Mai it works.<br tag1/>|next line",
        "「行く。」と言った。|次です。",
    ],
)
def test_a_passage_is_split_only_where_a_sentence_surely_ends(marked):
    assert sentences_of(marked.replace("|", "")) == marked.split("|")
