import itertools
import random

import pytest

from nmt_tf.corpus.pairs import Pairs
from nmt_tf.distillation import splicing
from nmt_tf.distillation.splicing import spliced_lines
from nmt_tf.text.word_list import WordList


def random_lines(seed, count):
    rng = random.Random(seed)
    return sorted({" ".join(rng.choices("abcde", k=rng.randint(1, 7))) for _ in range(count)})


@pytest.mark.parametrize("seed", range(5))
def test_given_room_it_finds_just_the_new_lines_that_brute_force_does(seed):
    lines = random_lines(seed, 12)
    expected = {
        " ".join(first[:end] + second[start:])
        for first, second in itertools.product([line.split() for line in lines], repeat=2)
        for end, start in itertools.product(range(len(first) - 1), range(len(second) - 1))
        if first[end : end + 2] == second[start : start + 2]
    }
    assert sorted(spliced_lines(lines, 100)) == sorted(expected - set(lines)) != []


def test_asking_for_more_only_adds_lines_at_the_end_until_the_text_is_long_enough(monkeypatch):
    lines = random_lines(0, 300)
    few, many = spliced_lines(lines, 1), spliced_lines(lines, 3)
    assert len(many) == 3 * len(few) == 3 * len(lines) and many[: len(few)] == few
    monkeypatch.setattr(splicing, "ENOUGH_LINES", len(lines) + 7)
    assert spliced_lines(lines, 3) == few[:7]
    monkeypatch.setattr(splicing, "ENOUGH_LINES", len(lines) - 7)
    assert spliced_lines(lines, 3) == []


@pytest.mark.parametrize(
    "line",
    [
        *(
            f"sit {left}here on the chair{right}"
            for left, right in ["()", "[]", "{}", '""', "''", "«»", "„“", "‘’", "¿?"]
        ),
        "sit <b>here on the chair</b>",
        "sit on the _chair",
        "sit %1$s on the %2$s",
        "sit :name on the $chair",
        "sit %1 on the chair",
        "sit\ton the chair",
        "sit on the " + "big " * 60 + "chair",
    ],
)
def test_a_line_that_a_cut_would_spoil_or_a_very_long_one_is_left_out(line):
    lines = ["it's on the table", "a cat on the roof", line]
    assert sorted(spliced_lines(lines, 20)) == ["a cat on the table", "it's on the roof"]


def test_a_span_of_the_user_is_never_cut():
    lines = ["it's on the table", "a cat on the roof", "read gone on the wind"]
    assert "it's on the wind" in spliced_lines(lines, 20)
    assert sorted(spliced_lines(lines, 20, protect="(?i)GONE on the wind")) == [
        "a cat on the table",
        "it's on the roof",
    ]


def test_no_splice_equals_a_line_that_is_scored():
    lines = ["it's on the table", "a cat on the roof"]
    assert spliced_lines(lines, 20, scored={"it's on the roof"}) == ["a cat on the table"]


def test_the_student_takes_the_same_words_for_names_as_without_splices():
    lines = [f"{name} {line}" for name, line in zip(["Elmo"] * 9 + ["The"] * 99, random_lines(0, 300), strict=False)]
    more = lines + spliced_lines(lines, 5)
    before, after = (WordList().extended(Pairs(text, text)) for text in (lines, more))
    assert before == after and "the" in after.usual and "elmo" not in after.usual and len(more) > 4 * len(lines)


def test_text_without_spaces_gives_none():
    assert spliced_lines(["我喜欢猫。", "我喜欢狗。"], 5) == []
