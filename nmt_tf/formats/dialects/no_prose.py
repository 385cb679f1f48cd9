"""Values that a program reads, and no person: patterns of dates, keywords, identifiers and addresses."""

import re

from nmt_tf.formats.dialects.grammar import Dialect, kept

_LONGEST = 200
_STRFTIME = r"%[-_0^]?[EO:]?[a-zA-Z]"
_FIELD = r"(?:Y{2,4}|y{2,4}|M{2,4}|D{2}|d{2}|H{2}|h{2}|m{2}|s{2}|S{2})"
_ONE_WORD = re.compile(
    "|".join(
        (
            r"ltr|rtl|LTR|RTL|#[0-9a-fA-F]{3,8}|\.[a-z\d]+|[A-Z]\w+:[A-Z]\w+",
            r"[a-z][a-z+]*://\S*|(?:mailto|tel|urn):\S+|www\.\S+|[\w.+-]+@[\w-]+\.[\w.-]+",
            r"(?:\.{0,2}|~)/[\w./-]+|[\w-]{2,}(?:[./][\w-]+)*\.[a-z][\w-]+",  # a path, a file, a host or a class
            r"[a-z\d]{3,}_[a-z\d]{2,}|[A-Z\d]{3,}_[A-Z\d]{2,}|\w+_\w+_\w+|[a-z]{2,}(?:[A-Z][a-z\d]+)+",
            r"[a-z]{2,3}[-_][A-Z]{2}|[a-z]{2,}(?:\.\w+){2,}",
        )
    ),
    re.ASCII,
)
_DATE_WORD = re.compile(r"[YyMDdEHhmsSLZzT]+|[DMdQ]o|([aAcegGijklnqQuvVwWxXF])\1*")


def _is_date_pattern(text: str) -> bool:
    """As in `MMM D, YYYY`, `d/m/Y` and `h:mm 'on' EEEE`."""
    text = re.sub(r"'[^']*'|\[[^\[\]]*\]", " ", text)
    has_field = re.search(rf"\b{_FIELD}|EEE|\b[dDjmMnyYHhG][-/.:][dDjmMnyYi]\b", text)
    return bool(has_field) and all(map(_DATE_WORD.fullmatch, re.findall(r"[^\W\d_]+", text)))


def is_prose(text: str) -> bool:
    text = text.strip()
    return len(text) > _LONGEST or not (_ONE_WORD.fullmatch(text) or _is_date_pattern(text))


def has_strftime(text: str) -> bool:
    """Whether its directives are those of a date, as in `%B %d at %H:%M`."""
    return len(re.findall(_STRFTIME + r"\b", text)) > 1 and bool(re.search(r"%[-_0^]?[YyBbHIMA]\b", text))


NO_PROSE = Dialect([kept(r"(?s).+")], is_markup=True)
STRFTIME = Dialect([kept(rf"{_STRFTIME}(?:[ ,./:-]{{0,3}}{_STRFTIME})*|%%")], is_markup=True)
DATE_PATTERNS = Dialect([kept(rf"(?a)\b{_FIELD}(?:[-/.:T]{_FIELD}| (?=[Hh]){_FIELD})+\b")], is_markup=True)
