"""Changing parts of a file's text, and leaving the rest as it is."""

import bisect
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from nmt_tf.errors import UserError


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def insertion(place: int, text: str) -> Edit:
    return Edit(place, place, text)


def edited(text: str, edits: Iterable[Edit]) -> str:
    """The edits must not overlap. Insertions at one place keep their order."""
    parts: list[str] = []
    done = 0
    for start, end, new in sorted(edits, key=lambda edit: edit[:2]):
        parts += text[done:start], new
        done = end
    return "".join([*parts, text[done:]])


def require_same_bytes(path: Path, charset: str, read: bytes, written: bytes) -> None:
    """Some older charsets have two codes for one character, and Python writes only one of them."""
    if written != read:
        raise UserError(f"{path}: cannot be written back unchanged in {charset}", "save it as UTF-8")


def edited_part(text: str, start: int, end: int, edits: Sequence[Edit]) -> str:
    """`text[start:end]`, with those of the sorted `edits` that begin in it."""
    own = edits[bisect.bisect_left(edits, (start,)) : bisect.bisect_left(edits, (end,))]
    return edited(text[start:end], (Edit(first - start, last - start, new) for first, last, new in own))
