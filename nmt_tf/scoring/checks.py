"""How often translations keep what must not change, wherever the reference keeps it.

Apart from printf's grammar, the patterns are not those of the text policy, so that they judge it from outside.
"""

import collections
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import regex

from nmt_tf.formats import printf

_PLACEHOLDER = re.compile(
    rf"{printf.IN_TEXT}|%[A-Z][A-Z_]+|%\d\b"
    r"|\$\(\w+\)|\$\d\b|\{\{[^{}]*\}\}|\{[^{}\s]*\}|</?[a-z]\w*(?:\s[^<>]*=[^<>]*)?/?>"
)
_OPENERS, _CLOSERS = r"""["'“‘„«»(\[]\s?""", r"""\s?["'”’“»«)\]]"""
_ACCELERATOR = re.compile(r"[_&~](?=[^\W_])")
_NUMBER = re.compile(r"\d+")
_WORD = regex.compile(r"\p{L}{2,}")


class Rate(NamedTuple):
    kept: int
    cases: int

    def __str__(self) -> str:
        return f"{self.kept / self.cases:.1%} of {self.cases:,}" if self.cases else "no cases"


def checks(sources: Sequence[str], translations: Sequence[str], references: Sequence[str]) -> dict[str, Rate]:
    """A case is a pair whose source has such a thing, and whose reference passes the check."""
    common = {word for source in sources for word in _WORD.findall(source) if word.islower()}

    def names(source: str) -> list[str]:
        return [word for word in _WORD.findall(_plain(source)) if word[0].isupper() and word.lower() not in common]

    def keeps_names(source: str, text: str, reference: str) -> bool | None:
        kept = set(names(source)) & set(_WORD.findall(_plain(reference)))
        return kept <= set(_WORD.findall(_plain(text))) if kept else None

    rows = list(zip(sources, translations, references, strict=True))
    return {
        "placeholders": _rate(rows, _has_placeholders),
        "placeholders in quotes or brackets": _rate(rows, _encloses),
        "exactly one accelerator": _rate(rows, _has_accelerator),
        "numbers": _rate(rows, _has_numbers),
        "names": _count(keeps_names(*row) for row in rows),
    }


def _rate(rows: Iterable[tuple[str, str, str]], check: Callable[[str, str], bool | None]) -> Rate:
    return _count(check(source, text) for source, text, reference in rows if check(source, reference))


def _count(results: Iterable[bool | None]) -> Rate:
    counts = collections.Counter(results)
    return Rate(counts[True], counts[True] + counts[False])


def _plain(text: str) -> str:
    return _ACCELERATOR.sub("", _PLACEHOLDER.sub(" ", text))


def _has_placeholders(source: str, text: str) -> bool | None:
    wanted, found = (
        sorted(re.sub(r"^%\d+\$", "%", each) for each in _PLACEHOLDER.findall(side)) for side in (source, text)
    )
    return wanted == found if wanted else None


def _encloses(source: str, text: str) -> bool | None:
    wanted, found = (
        collections.Counter(re.findall(f"{_OPENERS}({_PLACEHOLDER.pattern}){_CLOSERS}", side))
        for side in (source, text)
    )
    return wanted <= found if wanted else None


def _has_accelerator(source: str, text: str) -> bool | None:
    wanted, found = (_ACCELERATOR.findall(re.sub(r"&\w+;", "", _PLACEHOLDER.sub(" ", side))) for side in (source, text))
    return wanted == found if len(wanted) == 1 else None


def _has_numbers(source: str, text: str) -> bool | None:
    wanted, found = (collections.Counter(_NUMBER.findall(_PLACEHOLDER.sub(" ", side))) for side in (source, text))
    return wanted <= found if wanted else None
