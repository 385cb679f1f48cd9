import numpy as np
import pytest

from nmt_tf.analysis.word_discovery import (
    best_word_changes,
    characters,
    cut,
    largest_moves,
    lexicon,
    pooled_moves,
    proportional,
    smoothed,
)
from nmt_tf.analysis.word_links import PairAttention, Rule, diagonal, grow_diag
from nmt_tf.errors import UserError
from nmt_tf.scoring.alignment import Gold, read_gold, score_alignment
from nmt_tf.scoring.segmentation import score_segmentation

LENGTHS = [(2, 3), (1, 1), (2, 2)]
GOLD = [Gold({(0, 0)}, {(0, 0), (1, 2)}), Gold(set(), set()), Gold({(1, 0)}, {(1, 0)})]


@pytest.mark.parametrize(
    ("text", "target_first"),
    [
        ("0-0 1p2\n\n1-0\n", False),
        ("\ufeff0-0\t1?2 \r\n\r\n1-0\r\n\r\n", False),
        ("0-0 2P1\n\n0-1", True),
        ("\n0001 1 1 S\n0001\t2\t3\tp\r\n2 0 1 S\n3 2 1\n\n", False),
    ],
)
def test_each_way_of_writing_gold_links_reads_the_same(text, target_first, tmp_path):
    (tmp_path / "gold").write_bytes(text.encode())
    assert read_gold(tmp_path / "gold", LENGTHS, target_first) == GOLD
    assert read_gold(tmp_path / "gold", [*LENGTHS, (0, 0)], target_first)[:3] == GOLD


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0-0\n", "1 lines for 3"),
        ("0-3\n\n\n", "line 1: a link lies past"),
        ("1 1 1\n4 1 1", "no pair 4"),
        ("1 1 1\n2 1 1", "covers pairs 1 to 2 of 3"),
        ("3 1 1", "covers pairs 3 to 3 of 3"),
        ("a\n\n\n", "write"),
    ],
)
def test_gold_links_of_another_text_are_refused(text, message, tmp_path):
    (tmp_path / "gold").write_text(text)
    with pytest.raises(UserError, match=message):
        read_gold(tmp_path / "gold", LENGTHS)


def test_the_error_rate_forgives_possible_links_and_demands_sure_ones():
    found = [{(0, 0), (1, 2), (1, 1)}, set(), set()]
    assert score_alignment(found, GOLD) == pytest.approx((100 * (1 - (1 + 2) / (3 + 2)), 200 / 3, 50))


def test_growing_takes_only_neighbours_that_reach_a_free_word():
    both = {(0, 0), (1, 1)}
    assert grow_diag(both | {(0, 1), (2, 2), (5, 5)}, both | {(2, 3)}) == both | {(2, 2), (2, 3)}
    assert diagonal(2, 4) == {(0, 0), (0, 1), (1, 2), (1, 3)}


@pytest.mark.parametrize(
    ("method", "links"),
    [
        ("intersection", {(0, 0)}),
        ("union", {(0, 0), (0, 1), (1, 2), (0, 3), (1, 1)}),
        ("grow-diag", {(0, 0), (0, 1), (1, 1), (1, 2), (0, 3)}),
        ("mean", {(0, 0), (1, 1), (1, 2)}),
    ],
)
def test_each_way_of_joining_two_directions(method, links):
    forward = np.array([[0.9, 0.6, 0.2, 0.7], [0.1, 0.4, 0.8, 0.3]])
    reverse = np.array([[0.8, 0.1, 0.1, 0.0], [0.1, 0.6, 0.3, 0.0]])
    assert Rule(1, False, 0.1, method).links(PairAttention(forward[None, None], reverse[None, None])) == links


def test_smoothing_overrules_one_stray_character():
    weights = np.array([[1, 0], [0.4, 0.6], [1, 0]])
    assert best_word_changes(weights).all() and not best_word_changes(smoothed(weights, 0.2)).any()


def test_an_accent_may_be_composed_or_a_word_of_its_own():
    assert score_segmentation([["é", "b"]], [["e\u0301", "b"]])["types"].f == 100
    assert score_segmentation([["é", "b", "c"]], [["e", "\u0301b", "c"]])["boundaries"].f == 50


def test_segmentation_scores_match_goldwaters_worked_example():
    scores = score_segmentation(
        [["look", "at", "the", "bigdo", "g", "the", "re"]], [["look", "at", "the", "big", "dog", "there"]]
    )
    fractions = {"boundaries": (4 / 6, 4 / 5), "tokens": (3 / 7, 3 / 6), "types": (3 / 6, 3 / 6)}
    for name, (precision, recall) in fractions.items():
        f = 2 * precision * recall / (precision + recall)
        assert scores[name] == pytest.approx((100 * precision, 100 * recall, 100 * f))


def test_cuts_keep_accents_with_their_letters_and_lose_nothing():
    units = characters("ɛ\u0301e\u0301 abcd")
    even = proportional(len(units), ["x", "yy"])
    words = cut(units, ["x", "yy"], even, best_word_changes(even))
    assert words == [("ɛ\u0301é", "x"), ("abcd", "yy")]
    assert lexicon([words, words[1:], [words[1]._replace(translation="z")]])[0] == ("abcd", "yy", 2, 0.667)


def test_pooling_mends_the_lines_where_attention_slipped():
    text = [list("abcd")] * 5 + [["e"]]
    attention = [np.eye(2)[chosen] for chosen in [[0, 0, 1, 1]] * 3 + [[0, 1, 1, 1], [0, 0, 0, 0], [0]]]
    moves = pooled_moves(text, attention, 2)
    assert moves[:3] == pytest.approx((np.array([1, 3, 0]) + 2 * 4 / 15) / 7)
    for words, expected in ((11, [0, 1, 0]), (6, [0, 0, 0]), (99, [1, 1, 1])):
        assert [ends.tolist() for ends in largest_moves(text, moves, words)] == [expected] * 5 + [[]]
    assert largest_moves(text[5:], pooled_moves(text[5:], attention[5:], 2), 3)[0].size == 0
    assert not largest_moves(text[:1], np.zeros(3), 2)[0].any()
