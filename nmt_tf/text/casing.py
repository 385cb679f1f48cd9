"""Telling names from words, and giving words in capitals or in a title the spelling that the model knows.

Any other capital stays, as it has a meaning: "Turkey" is no turkey.
"""

from typing import NamedTuple

import tensorflow as tf

from nmt_tf.tensors import counts_of, true_places, updated
from nmt_tf.text.ops import rewrite
from nmt_tf.text.tables import StringTable
from nmt_tf.text.word_list import LONGEST_ENDING, SHORT_WORD, SHORTEST_STEM, WordList

_LOWER, _CAPITALISED, _UPPER, _SEEN = "lcus"  # how a word is usually written, or that a spelling is common
_matches = tf.strings.regex_full_match


class Cased(NamedTuple):
    words: tf.Tensor  # as the model is to see them
    is_name: tf.Tensor  # for each word
    is_in_capitals: tf.Tensor  # for each sentence: it was all capitals, so its translation is to be


class _Words(NamedTuple):
    words: tf.Tensor
    sentences: tf.Tensor
    is_first: tf.Tensor  # of its sentence
    is_capitals: tf.Tensor  # its sentence is all in capitals
    is_title: tf.Tensor  # its sentence has no long word in lower case


class KnownWords(tf.Module):
    """It holds only the words' hashes, as an export must not give away its training text."""

    def __init__(self, words: WordList, folds_titles: bool = True) -> None:
        """A pretrained model knows what a capital means better than the word list, so no title is folded for it."""
        super().__init__()
        cases = {word: _case_of(spelling) for word, spelling in words.usual.items()}
        self._cases = StringTable(cases | {f"={spelling}": _SEEN for spelling in words.other_spellings})
        uncased = r"\p{Lo}\p{Lm}" if words.has_uncased_script else ""
        self._native, self._copies_names = rf"[a-zA-Z\pM{words.letters}{uncased}]*", words.copies_names
        self._folds_titles = folds_titles

    def knows(self, words: tf.Tensor) -> tf.Tensor:
        return self._cases.look_up(_lower(words)) != ""

    def cased(self, words: tf.Tensor, sentences: tf.Tensor, count: tf.Tensor, keeps_capitals: bool) -> Cased:
        """`sentences` has the number of each word's sentence, of which there are `count`.

        Training `keeps_capitals`, as a source in capitals has a target in capitals.
        """

        def in_no_word(pattern: str) -> tf.Tensor:
            return tf.gather(counts_of(_matches(words, pattern), sentences, count), sentences) == 0

        is_first = sentences != tf.pad(sentences, [[1, 0]], constant_values=-1)[:-1]
        is_capitals, is_title = in_no_word(r".*\p{Ll}.*"), in_no_word(rf"\p{{Ll}}.{{{SHORT_WORD},}}")
        places = true_places(~_matches(words, "[a-z]+"))  # the other words are no names, and stay as they are
        own = (tf.gather(field, places) for field in (words, sentences, is_first, is_capitals, is_title))
        seen, is_name, was_lowered = self._cased(_Words(*own), count, keeps_capitals)
        return Cased(updated(words, places, seen), updated(tf.zeros_like(is_first), places, is_name), was_lowered)

    def _cased(self, own: _Words, count: tf.Tensor, keeps_capitals: bool) -> Cased:
        words, sentences, is_first, is_capitals, is_title = own

        def matches(pattern: str) -> tf.Tensor:
            return _matches(words, pattern)

        lower = _lower(words)
        stems = [rewrite(lower, (f"^(.{{{SHORTEST_STEM},}}).{{{n + 1}}}$", r"\1")) for n in range(LONGEST_ENDING)]
        found = self._cases.look_up(tf.concat([lower, "=" + words, *stems], 0))
        found = tf.reshape(found, [2 + LONGEST_ENDING, -1])
        is_known, has_stem = found[0] != "", tf.reduce_any(found[2:] != "", 0)
        usual = tf.where(found[0] == _CAPITALISED, _capitalised(lower), lower)
        usual = tf.where(found[0] == _UPPER, tf.strings.upper(words, "utf-8"), usual)
        has_capital, is_capitalised = words != lower, matches(r"\p{Lu}[\p{Ll}\pM]*")
        has_stem &= is_capitalised | is_capitals  # WAVEX is no form of "wave"
        is_name = ~is_known & (~matches(self._native) | (has_capital & ~has_stem & self._copies_names))

        is_unfamiliar = (words != usual) & (found[1] == "") & ~(is_first & is_capitalised)
        changes = is_title & (is_unfamiliar | (is_capitalised & ~is_first)) & self._folds_titles
        has_several_capitals = tf.gather(counts_of(has_capital, sentences, count), sentences) > 1
        changes = tf.where(is_capitals & (keeps_capitals | has_several_capitals), not keeps_capitals, changes)
        changes &= has_capital & ~is_name & (is_known | has_stem | is_capitals) & (is_capitalised | matches(r"\P{Ll}*"))
        seen = tf.where(changes, tf.where(is_first, _capitalised(usual), usual), words)
        was_lowered = counts_of(is_capitals & (seen != words) & ~matches("."), sentences, count) > 0
        return Cased(seen, is_name, was_lowered)


def _case_of(spelling: str) -> str:
    if spelling.isupper():
        return _UPPER
    return _CAPITALISED if spelling[0].isupper() else _LOWER


def _lower(words: tf.Tensor) -> tf.Tensor:
    return tf.strings.lower(words, encoding="utf-8")


def _capitalised(words: tf.Tensor) -> tf.Tensor:
    return tf.strings.upper(rewrite(words, ("^(.).*", r"\1")), encoding="utf-8") + rewrite(words, ("^.(.*)", r"\1"))
