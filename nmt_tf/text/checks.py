"""What is wrong with a translated sentence, as far as the two texts show it, whatever the policy or the search."""

import enum
from collections.abc import Mapping

import tensorflow as tf

from nmt_tf.config.lists import split_at_commas
from nmt_tf.formats.languages import are_same
from nmt_tf.tensors import counts_of, item_counts
from nmt_tf.text.negation import lost_negations
from nmt_tf.text.number_check import NumberCheck
from nmt_tf.text.ops import rewrite, words_in
from nmt_tf.text.policy import Substitute, TextPolicy
from nmt_tf.text.spans import DENSE
from nmt_tf.text.tables import is_among, is_repeat, keys_in_rows
from nmt_tf.vocabulary import slots

_LONG, _SHORT = 2.0, 0.6  # times the usual length
_LENGTH_SLACK = 12  # is added to both lengths, as the ratio of short texts says little
_SPARE_REPEATS = 2  # word pairs that may recur beyond the source's, and one more for every `_WORDS_FOR_A_REPEAT`
_WORDS_FOR_A_REPEAT = 10
_FEWEST_COPIED, _COPIED_SHARE = 3, 0.7  # of a sentence's longer words in lower case
_WITH_A_WORD = r"(?s)(?:.*\s)?[_&~]?\pL\p{Ll}{2,}[.,:!?…]*(?:\s.*)?"
_STAND_IN = r"\bX[1-8]\b"


class Fault(enum.IntFlag):
    """A sentence's faults are one number. The graver ones have the higher bits, so the lower number is the better."""

    TERM_UNUSED = enum.auto()
    MUCH_LONGER = enum.auto()
    REPEATS = enum.auto()
    MUCH_SHORTER = enum.auto()
    UNTRANSLATED = enum.auto()
    NEGATION_LOST = enum.auto()
    SPAN_LOST = enum.auto()  # it is added at the end
    NUMBER_INVENTED = enum.auto()
    NUMBER_LOST = enum.auto()
    STALE = enum.auto()  # it translates the memory's match, and not the source; see graph/attempts.py


_WARNINGS = {
    Fault.NUMBER_LOST: "a number is missing",
    Fault.NUMBER_INVENTED: "a number is not in the source",
    Fault.NEGATION_LOST: "a negation may be missing",
    Fault.TERM_UNUSED: "a glossary term is not used",
    Fault.SPAN_LOST: "a placeholder may be out of place",
    Fault.UNTRANSLATED: "not translated",
    Fault.REPEATS: "words are repeated",
    Fault.MUCH_LONGER: "much longer than the source",
    Fault.MUCH_SHORTER: "much shorter than the source",
}


def as_faults(flags: Mapping[Fault, tf.Tensor]) -> tf.Tensor:
    return tf.add_n([tf.where(own, int(fault), 0) for fault, own in flags.items()])


def has_fault(faults: tf.Tensor, kinds: Fault) -> tf.Tensor:
    return tf.bitwise.bitwise_and(faults, int(kinds)) != 0


class Checker(tf.Module):
    def __init__(self, policy: TextPolicy) -> None:
        super().__init__()
        self._policy, (self._reads, self._writes) = policy, map(split_at_commas, policy.languages)
        self._numbers = NumberCheck([*self._reads, *self._writes])

    def faults(self, sources: tf.Tensor, translations: tf.Tensor) -> tf.Tensor:
        """Both are [sentences], as the model read and wrote them."""
        count, sides = tf.size(sources), tf.concat([sources, translations], 0)
        if self._policy.substitute is Substitute.STAND_IN:
            sides = rewrite(sides, (_STAND_IN, slots.CHARACTERS[0]))
        lower = tf.split(tf.strings.lower(sides, "utf-8"), 2)
        lacks_number, invents_number = self._numbers.unaccounted(*lower)
        source_spans, spans = tf.split(tf.strings.length(rewrite(sides, (f"[^{slots.ANY}]+", ""))), 2)
        source_lengths, lengths = tf.split(tf.strings.length(rewrite(sides, (DENSE, "...")), unit="UTF8_CHAR"), 2)
        usual_lengths = tf.cast(source_lengths, tf.float32) * self._policy.length_ratio
        ratios = (tf.cast(lengths, tf.float32) + _LENGTH_SLACK) / (usual_lengths + _LENGTH_SLACK)
        words, owners = words_in(sides, r"\pL\pN\pM-")
        flags = {
            Fault.SPAN_LOST: spans < source_spans,
            Fault.NUMBER_LOST: lacks_number,
            Fault.NUMBER_INVENTED: invents_number,
            Fault.NEGATION_LOST: lost_negations(lower[0], lower[1], self._reads, self._writes),
            Fault.REPEATS: _repeats_itself(words, owners, count),
            Fault.MUCH_LONGER: ratios > _LONG,
            Fault.MUCH_SHORTER: ratios < _SHORT,
        }
        if not are_same(self._reads, self._writes):  # or its task may be to mend or to simplify a text
            flags[Fault.UNTRANSLATED] = _is_copied(words, owners, count)
        return as_faults(flags)


def is_unchanged(source: tf.Tensor, translation: tf.Tensor) -> tf.Tensor:
    """Of whole rows, which may be too short for `Fault.UNTRANSLATED`, or hold no word that the model could read."""
    return (translation == source) & tf.strings.regex_full_match(source, _WITH_A_WORD)


def warnings_about(faults: tf.Tensor, rows: tf.Tensor, is_unsure: tf.Tensor) -> tf.Tensor:
    """For each row, its warnings joined by "; ". `rows` says which row each of `faults` belongs to."""
    has_each = tf.cast(tf.bitwise.bitwise_and(faults[:, None], list(map(int, _WARNINGS))) != 0, tf.int32)
    flags = tf.concat([tf.math.unsorted_segment_sum(has_each, rows, tf.size(is_unsure)) > 0, is_unsure[:, None]], 1)
    names = tf.where(flags, [f"{name}; " for name in (*_WARNINGS.values(), "low confidence")], "")
    return rewrite(tf.strings.reduce_join(names, 1), ("; $", ""))


def _is_copied(words: tf.Tensor, owners: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    is_counted = (owners < count) & tf.strings.regex_full_match(words, r"\p{Ll}{4,}")
    is_kept = is_counted & is_among(keys_in_rows(words, owners + count), keys_in_rows(words, owners))
    kept, total = (counts_of(flags, owners, 2 * count)[:count] for flags in (is_kept, is_counted))
    return (kept >= _FEWEST_COPIED) & (tf.cast(kept, tf.float32) >= _COPIED_SHARE * tf.cast(total, tf.float32))


def _repeats_itself(words: tf.Tensor, owners: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    pairs = keys_in_rows(tf.where(owners[:-1] == owners[1:], words[:-1], "") + " " + words[1:], owners[1:])
    source_repeats, repeats = tf.split(counts_of(is_repeat(pairs), owners[1:], 2 * count), 2)
    return repeats - source_repeats >= _SPARE_REPEATS + item_counts(owners, 2 * count)[count:] // _WORDS_FOR_A_REPEAT
