"""Writing a quantity with the separators of the target language, and a time by its clock."""

import re
from collections.abc import Mapping

import tensorflow as tf
from babel import numbers

from nmt_tf.config.lists import split_at_commas
from nmt_tf.formats.languages import has_locale, primary_code
from nmt_tf.formats.number_words import has_24_hour_clock
from nmt_tf.text.ops import rewrite
from nmt_tf.text.spans import KEPT_DOT

_UNITS = (
    r"[kKMGTmcµ]?(?:i?B|Hz|bit|[mgsWVL])|dB|px|pt|min|h|USD|EUR|(?i:[mb]illi\pL+|per ?cent|times"
    r"|(?:second|minute|hour|day|week|month|year|euro|dollar|pound|mile|degree|ton(?:ne)?|inche"
    r"|\pL*(?:met|lit)(?:re|er))s?)"
)


def localised(
    written: tf.Tensor, before: tf.Tensor, after: tf.Tensor, sources: str, targets: Mapping[str, tf.Tensor]
) -> tf.Tensor:
    """`before` and `after` are the text around each item. `targets` says for each language which items are its numbers.

    `sources` is the value of --source_lang. If its languages differ in their separators, no number is changed.

    1,250.5, 1,024, 2.5 MB and 2.5 million are quantities. With no unit, 2.5 may be a version and 255,128,100 a list of
    numbers, so they stay.
    """
    old, *others = set(map(_separators, split_at_commas(sources))) or {None}
    changing: dict[tuple[str, str], tf.Tensor] = {}
    for language, flags in targets.items():
        if (new := _separators(language)) and new != old:
            changing[new] = changing[new] | flags if new in changing else flags
    if others or not (old and changing):
        return written
    point, group = old
    point, group = re.escape(point), " " if group.isspace() else re.escape(group)
    has_unit = tf.strings.regex_full_match(after, rf"(?s) ?(?:[%°\p{{Sc}}]|(?:{_UNITS})\b).*")
    has_unit |= tf.strings.regex_full_match(before, r"(?s).*\p{Sc} ?")
    first, further, fraction = r"[1-9]\d{0,2}", rf"(?:{group}\d{{3}})", rf"(?:{point}\d+)"
    is_quantity = tf.strings.regex_full_match(
        written, rf"{first}(?:{further}+{fraction}|{further}*{group}000)|[1-9]\d?{further}+"
    )
    is_quantity |= has_unit & tf.strings.regex_full_match(written, rf"\d+{fraction}|{first}{further}+")
    counts_things = tf.strings.regex_full_match(after, r"(?s) \pL{2}.*")
    is_quantity |= counts_things & tf.strings.regex_full_match(written, first + further)
    result = written
    for (new_point, new_group), flags in changing.items():
        changed = rewrite(written, (point, KEPT_DOT), (group, new_group), (KEPT_DOT, new_point))
        result = tf.where(is_quantity & flags, changed, result)
    return result


def by_the_clock(written: tf.Tensor, targets: Mapping[str, tf.Tensor]) -> tf.Tensor:
    """`targets` says for each language which items are its times. 9:30 pm becomes 21:30, if its clock has 24 hours."""
    if not (own := [flags for language, flags in targets.items() if has_24_hour_clock(language)]):
        return written
    is_time = tf.reduce_any(own, 0)
    times = tf.where(is_time, written, "0")
    hours = tf.strings.to_number(rewrite(times, (r"\D.*", "")), tf.int32) % 12
    hours += tf.where(tf.strings.regex_full_match(times, "(?i).*p.*"), 12, 0)
    minutes = rewrite(times, (r"^\d+((?::\d\d)*).*", r"\1"), ("^$", ":00"))
    return tf.where(is_time, tf.strings.as_string(hours) + minutes, written)


def _separators(language: str) -> tuple[str, str] | None:
    """Before a fraction, and between thousands."""
    code = primary_code(language)
    return (numbers.get_decimal_symbol(code), numbers.get_group_symbol(code)) if has_locale(code) else None
