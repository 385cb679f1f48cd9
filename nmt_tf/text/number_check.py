"""Whether a translation has its source's numbers, and no others.

A number may get other separators or digits, be spelled out, or move to the other clock. So each run of digits has one
or two readings: the 9 of "9 pm" reads as 21, and that of "9 h du soir" as 9 or 21. A number is accounted for if the
other text has a number or a word with one of its readings, as often as it occurs. A price may not get another
currency's sign.
"""

import re
import sys
import unicodedata
from collections.abc import Sequence

import tensorflow as tf

from nmt_tf.formats.number_words import afternoon_words, number_words
from nmt_tf.tensors import count_up_to, counts_of, only_where, true_places
from nmt_tf.text.ops import Items, holds, rewrite, words_in
from nmt_tf.text.spans import UNSPACED
from nmt_tf.text.tables import StringTable, is_among, occurrence_keys

_GAP = r"[ \x{A0}\x{202F}\x{2009}]"
_THOUSANDS = rf"(\b\d{{1,3}}|\d_\d{{3}})(?:[,.'’]|{_GAP})(\d{{3}})\b", r"\1_\2"
_WHOLE_NUMBERS = (
    *[_THOUSANDS] * 3,
    *[(r"(\d)_(\d)", r"\1\2")] * 2,
    (rf"(\d)(?:[:.,]|{_GAP}?h{_GAP}?)00(\D|$)", r"\1\2"),  # 9:00 and 5.00 are 9 and 5
    (r"\b(?:19|20)(\d0)(s|er)\b|(années|años|anni|anos) (?:19|20)(\d0)\b", r"\1\2\3 \4"),  # a decade
    (rf"\b(\d\d?)((?:[:.]\d\d)*){_GAP}?([ap])\.?m\b", r"\1\3m \2"),
)
_NUMBER = r"\d+(?:[ap]m)?"
_IN_MYRIADS = r"(?s).*(?:[万萬億亿만억]|\b(?:lakh|crore)).*"  # such a number rightly has other digits
_CURRENCIES = "$€£¥"
_ZEROS = [code for code in range(min(sys.maxunicode, 0x2000)) if unicodedata.decimal(chr(code), None) == 0] + [0xFF10]
_matches = tf.strings.regex_full_match


class NumberCheck(tf.Module):
    def __init__(self, languages: Sequence[str]) -> None:
        """`languages` are all that the model reads and writes."""
        super().__init__()
        self._values = StringTable({word: str(number) for word, number in number_words(languages).items()})
        self._afternoon = "(?s).*(?:{}).*".format("|".join(map(re.escape, sorted({"pm", *afternoon_words(languages)}))))

    def unaccounted(self, sources: tf.Tensor, translations: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Says of each source, and of each translation, whether it has a number that the other lacks.

        Both are in lower case.
        """
        has_digits = holds(sources + translations, r"\p{Nd}")
        return only_where(has_digits, self._unaccounted, [sources, translations], (has_digits, has_digits))

    def _unaccounted(self, sources: tf.Tensor, translations: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        count = tf.size(sources)
        sides = rewrite(_with_ascii_digits(tf.concat([sources, translations], 0)), *_WHOLE_NUMBERS)
        numbers = Items.find(sides, _NUMBER)
        words, word_owners = words_in(rewrite(sides, (rf"(\pL+(?:-\pL+)+)|[{UNSPACED}]", r" \0 ")), r"\pL\pM-")
        singles, single_owners = words_in(sides, r"\pL\pM")  # as in three-year-old
        values = self._values.look_up(tf.concat([words, singles], 0))
        texts = tf.concat([numbers.texts, values], 0)
        owners = tf.concat([numbers.owners, word_owners, single_owners], 0)
        kept = true_places(texts != "")  # most words are no numbers
        texts, owners = tf.gather(texts, kept), tf.gather(owners, kept)
        readings = _readings(texts, tf.gather(_matches(sides, self._afternoon), owners))

        second_readings = tf.where(readings[0] == readings[1], "", readings[1])
        offered = occurrence_keys(tf.concat([readings[0], second_readings], 0), tf.tile(owners, [2]))
        others = tf.where(numbers.owners < count, numbers.owners + count, numbers.owners - count)
        first, second = (is_among(occurrence_keys(each[: tf.size(others)], others), offered) for each in readings)
        in_myriads = tf.reduce_any(tf.reshape(_matches(sides, _IN_MYRIADS), [2, -1]), 0)
        has_stray = (counts_of(~first & ~second, numbers.owners, 2 * count) > 0) & ~tf.tile(in_myriads, [2])
        source_signs, signs = tf.split(tf.stack([_matches(sides, f"(?s).*[{sign}].*") for sign in _CURRENCIES], 1), 2)
        changes_currency = tf.reduce_any(source_signs & ~signs, 1) & tf.reduce_any(signs & ~source_signs, 1)
        return has_stray[:count] | changes_currency, has_stray[count:] | changes_currency


def _readings(numbers: tf.Tensor, may_be_afternoon: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    plain = rewrite(numbers, ("[ap]m", ""), (r"^0+(\d)", r"\1"))
    is_hour = _matches(plain, "[1-9]|1[0-2]")
    hours = tf.strings.to_number(tf.where(is_hour, plain, "0"), tf.int32) % 12
    morning, afternoon = tf.strings.as_string(hours), tf.strings.as_string(hours + 12)
    is_am, is_pm = is_hour & _matches(numbers, ".*am"), is_hour & _matches(numbers, ".*pm")
    first = tf.where(is_pm, afternoon, tf.where(is_am, morning, plain))
    return first, tf.where(is_hour & may_be_afternoon & ~is_am, afternoon, first)


def _with_ascii_digits(text: tf.Tensor) -> tf.Tensor:
    splits, codes = tf.raw_ops.UnicodeDecode(input=text, input_encoding="UTF-8")
    values = codes - tf.gather([-10, *_ZEROS], count_up_to(tf.constant(_ZEROS), codes))
    codes = tf.where(values < 10, ord("0") + values, codes)
    return tf.raw_ops.UnicodeEncode(input_values=codes, input_splits=splits, output_encoding="UTF-8")
