"""Writing a quantity with the separators of the target language. Its digits never change."""

import re

import tensorflow as tf
from babel import numbers

from nmt_tf.formats.entries import Languages
from nmt_tf.formats.languages import has_locale, primary_code
from nmt_tf.text.ops import rewrite
from nmt_tf.text.spans import KEPT_DOT

_UNITS = r"[kKMGTmcµ]?(?:i?B|Hz|bit|[mgsWVL])|dB|px|pt|min|h|(?i:seconds?|minutes?|hours?|euros?|dollars?|USD|EUR)"


def localised(written: tf.Tensor, before: tf.Tensor, after: tf.Tensor, languages: Languages) -> tf.Tensor:
    """`before` and `after` are the text around each number.

    1,250.5, 1,000, 2.5 MB and 1,250 files are quantities. With no unit, 2.5 may be a version and 255,128,100 a list of
    numbers, so they stay.
    """
    codes = [primary_code(language) for language in languages]
    if not all(has_locale(code) for code in codes):
        return written
    (point, group), (new_point, new_group) = (
        (numbers.get_decimal_symbol(code), numbers.get_group_symbol(code)) for code in codes
    )
    if (point, group) == (new_point, new_group):
        return written
    point, group = re.escape(point), " " if group.isspace() else re.escape(group)
    has_unit = tf.strings.regex_full_match(after, rf"(?s) ?(?:[%°\p{{Sc}}]|(?:{_UNITS})\b).*")
    has_unit |= tf.strings.regex_full_match(before, r"(?s).*\p{Sc} ?")
    first, further, fraction = r"[1-9]\d{0,2}", rf"(?:{group}\d{{3}})", rf"(?:{point}\d+)"
    is_quantity = tf.strings.regex_full_match(written, rf"{first}(?:{further}+{fraction}|{further}*{group}000)")
    is_quantity |= has_unit & tf.strings.regex_full_match(written, rf"\d+{fraction}|{first}{further}+")
    counts_things = tf.strings.regex_full_match(after, r"(?s) \pL{3}.*")
    is_quantity |= counts_things & tf.strings.regex_full_match(written, first + further)
    return tf.where(
        is_quantity, rewrite(written, (point, KEPT_DOT), (group, new_group), (KEPT_DOT, new_point)), written
    )
