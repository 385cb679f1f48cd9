"""Telling a person's new work from text that came back: an older copy of the translation, or a copy of the source.

A text that is recognised gets its former unit back. The update then sees a changed source, as it did the first time.
"""

import collections
import functools
import hashlib
import re
from collections.abc import Collection

from nmt_tf.formats.catalogues.base import Key
from nmt_tf.formats.updating.record import BODY, Author, Record, Unit, digest

_LEAST_OVERLAP = 0.5  # of two texts, for one to be an edit of the other
_LEAST_KINSHIP = 0.3  # the overlap of two sources, for one to be a version of the other
_TELLING_WORDS = 3  # a text's rarest, by which former ones are looked up
_LONGEST_NAME = 3  # in words; a person may well leave a name or a label in the source's language


class History:
    def __init__(self, record: Record) -> None:
        self.turned_away: list[Unit] = []  # people's texts that were taken for outdated; the record remembers them
        self._exact: dict[tuple[Key, str], list[Unit]] = collections.defaultdict(list)
        self._by_word: dict[tuple[Key, str], list[Unit]] = collections.defaultdict(list)
        displaced = collections.defaultdict(list)
        for source, text in record.displaced:
            displaced[source].append(text)
        for unit in sorted(record.former, key=lambda unit: -unit.left):
            self._add(unit)
            for text in displaced["\n".join(unit.source)] if unit.source else ():
                self._add(unit.with_text(text, Author.PERSON)._replace(words=packed(text)))

    def _add(self, unit: Unit) -> None:
        self._exact[unit.key, unit.body].append(unit)
        for word in _unpacked(unit.words):
            self._by_word[unit.key, word].append(unit)

    def exactly(self, key: Key, text: str) -> list[Unit]:
        """The former units that had this text, the newest first."""
        return self._exact.get((key, digest(text)), [])

    def unit_of(self, key: Key, text: str, unit: Unit | None) -> Unit | None:
        """What `text` translates, where the record has `unit`. That is returned for a person's new work."""
        if unit and unit.body == digest(text):
            return unit
        if exact := self.exactly(key, text):
            if unit and (same := [own for own in exact if _have_one_source(own, unit)]):
                return unit.with_text(text, same[0].by)
            former, is_sure = exact[0], True
        elif near := self._nearest(key, words(text), unit):
            former, is_sure = near
        else:
            return unit
        if not is_sure:
            return unit and unit.with_text(text, Author.UNKNOWN)
        if unit and unit.source and (not exact or former.by in (Author.PERSON, Author.UNKNOWN)):
            # It may still be right, as after a typo in the source. If it is put back once more, it stays, flagged.
            self.turned_away.append(unit.with_text(text, Author.UNKNOWN)._replace(words=""))
        return former

    def likest(self, text: str, unit: Unit | None) -> Unit | None:
        """The unit that a piece is plainly an edit of, unless it is as like `unit`."""
        near = self._nearest((), words(text), None)
        candidates = filter(None, (unit, near[0] if near and near[1] else None))
        return max(candidates, key=lambda own: overlap(words(text), _unpacked(own.words)), default=None)

    def _nearest(self, key: Key, own: frozenset[str], unit: Unit | None) -> tuple[Unit, bool] | None:
        """The former unit that the words are more like than the present one, and whether they plainly come from it."""

        def nearness(other: Unit) -> tuple[int, float]:
            return len(own & _unpacked(other.words)), overlap(own, _unpacked(other.words))

        def is_related(other: Unit) -> bool:
            """A document's pieces have no key to say so."""
            sources = (words("\n".join(each.source)) for each in (other, unit or Unit()))
            return bool(key) or nearness(other)[1] >= _LEAST_OVERLAP or overlap(*sources) >= _LEAST_KINSHIP

        lists = sorted(filter(None, (self._by_word.get((key, word)) for word in sorted(own))), key=len)
        found = dict.fromkeys(other for others in lists[:_TELLING_WORDS] for other in others)
        former = max(filter(is_related, found), key=nearness, default=None)
        if not former:
            return None
        is_close = nearness(former)[1] >= _LEAST_OVERLAP
        if not unit:
            return former, is_close
        shares_more = nearness(former)[0] > nearness(unit)[0]
        if _have_one_source(former, unit) or not (shares_more or (is_close and nearness(former) > nearness(unit))):
            return None
        old, new = _unpacked(former.words), _unpacked(unit.words)
        return former, is_close and not own & (new - old) and 2 * len(own & (old - new)) > len(old - new)


def _have_one_source(unit: Unit, other: Unit) -> bool:
    """A piece's digest also covers what its texts leave out, such as a link's address."""
    return unit.source == other.source and unit.read.split(".")[BODY:][:1] == other.read.split(".")[BODY:][:1]


def is_copy(untranslated: Collection[object], texts: int) -> bool:
    """Whether so many of a file's `texts` were set to their source that it was copied over them."""
    return 2 * len(untranslated) > texts


def as_untranslated(unit: Unit, text: str, is_copied: bool) -> Unit:
    """For a translation that someone set to its source's text: translated again, flagged, or else a person's choice."""
    if is_copied:
        return unit.with_text(text, Author.NOBODY)
    return unit.with_text(text, Author.UNKNOWN) if len(words(text)) > _LONGEST_NAME else unit


@functools.lru_cache(1024)
def words(text: str) -> frozenset[str]:
    """Their short digests."""
    found = set(re.findall(r"[\u0e00-\U0003ffff]{1,2}|[^\W\u0e00-\U0003ffff]+", text.lower()))
    return frozenset(hashlib.sha256(word.encode(errors="replace")).hexdigest()[-4:] for word in found)


def packed(text: str) -> str:
    """For `Unit.words`."""
    return "".join(sorted(words(text)))


@functools.lru_cache(1024)
def _unpacked(digests: str) -> frozenset[str]:
    return frozenset(re.findall("....", digests))


def overlap(some: frozenset[str], others: frozenset[str]) -> float:
    return len(some & others) / max(1, len(some | others))
