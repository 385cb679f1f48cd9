"""Updating a translated document. It has no keys, so its pieces are matched as a diff matches lines.

The record is matched twice: with the target, which shows what people did, and with the source, which shows what is out
of date. The result is the target, with the source's changes made in it.
"""

import collections
import functools
import itertools
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from nmt_tf.formats.documents import open_document
from nmt_tf.formats.documents.pieces import Choice, Parts, Piece, Updatable
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.inline_codes import renumbered, without_tags
from nmt_tf.formats.text_file import LINE_END
from nmt_tf.formats.updating.base import UNVERIFIED, Outcome, Pair, Result, Update
from nmt_tf.formats.updating.history import History, as_untranslated, is_copy, overlap, packed, words
from nmt_tf.formats.updating.matching import matched
from nmt_tf.formats.updating.record import BODY, Author, Record, Unit, digest
from nmt_tf.formats.updating.target import Target

_ALL, _NONE = (True,) * 4, (False,) * 4
_SKETCHED_WORDS = 8  # the first by their digests; most of them outlast a correction
_OMITTED = "its translation was removed, or is part of another block"

# Given the texts of a document and of its translation, the numbers of those that belong together.
Aligner = Callable[[Sequence[str], Sequence[str]], Collection[tuple[int, int]]]


class _Side:
    """The pieces of a document, with their texts."""

    def __init__(self, document: Updatable) -> None:
        self.document, self.pieces = document, document.pieces()
        self.texts = [tuple(document.texts[number] for number in piece.numbers) for piece in self.pieces]

    def text(self, number: int) -> str:
        return "\n".join(self.texts[number])


class DocumentUpdate(Update):
    """A unit of the record, a piece of the source and a piece of the target each go by their number."""

    file: Updatable

    def __init__(self, source: Path, target: Target, languages: Languages, align: Aligner) -> None:
        super().__init__()
        self.file, self._output = open_document(source, languages), target
        self._source = _Side(self.file)
        self._target: _Side | None = None
        self._read = list(map(_source_digests, self._source.pieces, self._source.texts))
        self._units = [unit for unit in target.record.units if unit.read]
        self._target_of: dict[int, int] = {}  # by unit
        self._unit_of: dict[int, int] = {}  # by piece of the source
        self._choices = {own: Choice(own, None, _NONE) for own in range(len(self._read))}  # none for an omitted piece
        self._authors: dict[int, Author] = {}  # of the pieces of the source whose translation is not the model's now
        self._added: set[int] = set()  # pieces of the target that translate no unit
        self._moved: set[int] = set()
        self._history = History(target.record)
        recorded = self._units
        is_in_step = [unit.read for unit in recorded] == self._read
        language = languages[1] or languages[0]
        earlier = _Side(open_document(target.existing, (language, language), like=source)) if target.existing else None
        if earlier and not self._is_source(earlier):
            self._compare(earlier, align)
        else:
            self.wanted = list(range(len(self.file.texts)))
        self.is_pending = bool(self.wanted) or not (target.existing and is_in_step and self._units == recorded)

    def _is_source(self, target: _Side) -> bool:
        """Whether the target is a mere copy of the source, or of an earlier one."""
        if not self._units:
            return target.pieces == self._source.pieces
        known = {*self._read, *(unit.read for unit in (*self._units, *self._output.record.former))}
        is_source = known.issuperset(map(_source_digests, target.pieces, target.texts))
        return is_source and bool(self._untranslated(target))

    def _untranslated(self, target: _Side) -> set[int]:
        """The pieces of the target that someone set to a source's text."""
        sources = {*self._source.texts, *(unit.source for unit in (*self._units, *self._output.record.former))}
        written = {unit.body for unit in self._units}
        return {
            other
            for other, texts in enumerate(target.texts)
            if texts and texts in sources and digest(target.pieces[other].parts.body) not in written
        }

    def _recognise(self, target: _Side) -> None:
        """Gives the pieces that differ from the record, and yet are no person's new work, the units that they fit."""
        number_of = {other: number for number, other in self._target_of.items()}
        untranslated = self._untranslated(target)
        is_copied = is_copy(untranslated, sum(map(bool, target.texts)))
        units, is_older = dict[int, Unit](), False  # by piece of the target
        for other, piece in enumerate(target.pieces):
            unit = found = self._units[number_of[other]] if other in number_of else None
            text, digests = piece.parts.body, _digests(piece.parts)
            if unit and other in untranslated:
                found = as_untranslated(unit, text, is_copied)
            elif unit and unit.body == digest(text) and unit.wrote != digests:  # only the markup around it differs
                found = next((own for own in self._history.exactly((), text) if own.wrote == digests), unit)
            elif target.texts[other]:
                found = self._history.unit_of((), text, unit)
            elif unit and unit.wrote != digests:
                found = next(iter(self._history.exactly((), text)), unit)
            if found:
                units[other] = found
                is_older |= not unit or found.read != unit.read
        if is_older:
            self._rewind(target, units, number_of)
        else:
            self._units = [units.get(self._target_of.get(number, -1), unit) for number, unit in enumerate(self._units)]

    def _rewind(self, target: _Side, units: dict[int, Unit], number_of: dict[int, int]) -> None:
        """The record becomes that of an older copy. Nobody removed what the copy lacks, or moved what it has."""
        record, bodies = self._output.record, {digest(piece.parts.body) for piece in target.pieces}
        absent = History(
            record._replace(former=[own for own in (*self._units, *record.former) if own.body not in bodies])
        )
        for other, piece in enumerate(target.pieces):  # an edited piece is missed if its source has moved
            unit, text = units.get(other), piece.parts.body
            is_edited = not unit or unit.by == Author.UNKNOWN or unit.body != digest(text)
            if target.texts[other] and is_edited and (found := absent.likest(text, unit)):
                units[other] = found
        markup = {unit.body: unit for unit in (*record.former, *self._units) if not unit.source}
        unknown = {other for other, texts in enumerate(target.texts) if not texts and other not in units}
        for is_unknown, run in itertools.groupby(range(len(target.pieces)), unknown.__contains__):
            lines = {other: digest(target.pieces[other].parts.body) for other in run}
            if is_unknown and all(body in markup for body in lines.values()):
                units |= {other: markup[body] for other, body in lines.items()}
        omitted: dict[int, list[Unit]] = collections.defaultdict(list)  # by people; by the unit before it
        last = -1
        for number, unit in enumerate(self._units):
            last = number if number in self._target_of else last
            omitted[last] += [] if unit.wrote else [unit]
        self._units, self._target_of = omitted[-1], {}
        for other in sorted(units):
            self._target_of[len(self._units)] = other
            self._units += [units[other], *(omitted[number_of[other]] if other in number_of else ())]

    def _compare(self, target: _Side, align: Aligner) -> None:
        self._target = target
        if self._units:
            self._target_of = _found_in(target, self._units)
            self._recognise(target)
        else:
            self._units, self._target_of = _adopted(self._source, self._read, target, align)
        self._added = set(range(len(target.pieces))) - set(self._target_of.values())
        old, new = [_body(unit.read) for unit in self._units], list(map(_body, self._read))
        self._unit_of, self._moved = matched(old, new, self._likeness)
        same = {own for own, unit in self._unit_of.items() if old[unit] == new[own]}
        omitted = self._still_omitted(same)
        for own in range(len(new)):
            if own in omitted:
                del self._choices[own]
                self._report_kept(own, "", _OMITTED)
            else:
                self._choose(own, target, own in same)
        self.wanted = sorted(set(self.wanted))
        for unit in sorted(self._target_of.keys() - self._unit_of.values()):
            self._retire_parts(unit, _NONE, 0, target)
        self._order = list(self._in_order(target))

    def _likeness(self, unit: int, own: int) -> float:
        old, new = self._units[unit], self._source.texts[own]
        if bool(old.source) != bool(new):
            return 0
        return 1 + 4 * _overlap("\n".join(old.source), "\n".join(new)) + _same_frame(old.read, self._read[own])

    def _still_omitted(self, same: set[int]) -> set[int]:
        """What a person removed stays out. If the source changed within it, all of it returns, so that it is whole."""
        gone = {own for own, unit in self._unit_of.items() if unit not in self._target_of}
        omitted: set[int] = set()
        for _, run in itertools.groupby(range(len(self._read)), lambda own: own in gone or own not in self._unit_of):
            if removed := [own for own in run if own in gone]:
                stretch = range(removed[0], removed[-1] + 1)
                omitted.update(stretch if all(own in same and own not in self._moved for own in stretch) else ())
        return omitted

    def _author(self, unit: int, target: _Side) -> Author:
        body = target.pieces[self._target_of[unit]].parts.body
        return self._units[unit].by if digest(body) == _body(self._units[unit].wrote) else Author.PERSON

    def _choose(self, own: int, target: _Side, is_same: bool) -> None:
        """Which parts of a piece stay as the target has them, and what must be translated."""
        piece, unit = self._source.pieces[own], self._unit_of.get(own)
        if unit is None or unit not in self._target_of:
            self.wanted += piece.numbers
            if unit is not None and piece.numbers and not is_same:
                note = "its source changed; look for its old translation in the blocks beside it"
                self.outcomes.append(
                    Outcome("obsolete", self._line(own), "\n".join(self._units[unit].source), "", note)
                )
            return
        other, author = self._target_of[unit], self._author(unit, target)
        keeps = [
            old == new
            for old, new in zip(*(read.split(".") for read in (self._units[unit].read, self._read[own])), strict=True)
        ]
        keeps[BODY] = is_same and author != Author.NOBODY and self.file.can_keep(own, target.document, other)
        self._choices[own] = Choice(own, other, tuple(keeps))
        self._retire_parts(unit, keeps, self._line(own), target)
        pairs = [] if author == Author.NOBODY else _pairs(self._units[unit].source, piece, target, other)
        if keeps[BODY]:
            self._authors[own] = author
            self._report_kept(own, target.text(other), UNVERIFIED if author == Author.UNKNOWN else "")
            self.confirmed += (Pair(*pair) for pair, is_exact in pairs if is_exact and author == Author.PERSON)
            return
        # Only a link's address may have changed, or one of several texts.
        usable = dict(pair for pair, is_exact in pairs if is_exact and author != Author.UNKNOWN)
        for place, (number, text) in enumerate(zip(piece.numbers, self._source.texts[own], strict=True)):
            if text in usable and not self.file.fill(number, usable[text]):
                self.outcomes.append(Outcome("exact", self.file.lines[number], text, usable[text]))
                self._authors[own] = author
                continue
            self.wanted.append(number)
            if len(pairs) == len(piece.numbers) and author != Author.UNKNOWN:
                self.old_pairs[number] = pairs[place][0]

    def _line(self, own: int) -> int:
        return self._lines[own]

    @functools.cached_property
    def _lines(self) -> list[int]:
        """A piece of markup has the line of the text before it."""
        lines = (self.file.lines[piece.numbers[0]] if piece.numbers else 0 for piece in self._source.pieces)
        return list(itertools.accumulate(lines, lambda before, own: own or before, initial=1))[1:]

    def _report_kept(self, own: int, translation: str, note: str) -> None:
        if self._source.texts[own]:
            self.outcomes.append(Outcome("kept", self._line(own), self._source.text(own), translation, note))

    def _retire_parts(self, unit: int, keeps: Sequence[bool], line: int, target: _Side) -> None:
        """For the parts of the unit's translation that are not kept."""
        old, parts = self._units[unit], target.pieces[self._target_of[unit]].parts
        source, wrote, read = "\n".join(old.source), old.wrote.split("."), old.read.split(".")
        if self.file.has_more_than_pieces and not old.source:
            return  # for which a copy of the file is kept
        is_edited = any(
            part.strip() and not is_kept and (digest(part) != wrote[place] or wrote[place] != read[place])
            for place, (part, is_kept) in enumerate(zip(parts, keeps, strict=True))
            if place != BODY
        )
        if is_edited:
            self._retire(source, "".join(parts).strip(), Author.PERSON, line, self._output.record_path)
        elif not keeps[BODY]:
            self._retire(source, parts.body, self._author(unit, target), line, self._output.record_path)

    def _in_order(self, target: _Side) -> Iterator[Choice]:
        """As in the target, where people may have moved things. What is new or moved follows its source's neighbour."""
        used = {choice.target: own for own, choice in self._choices.items() if choice.target is not None}
        staying = {other: own for other, own in used.items() if own not in self._moved}
        following: dict[int | None, list[int]] = collections.defaultdict(list)
        last = None
        for own, choice in self._choices.items():
            if choice.target in staying:
                last = choice.target
            else:
                following[last].append(own)
        additions = self._additions(target, used)

        def new_ones(other: int | None) -> Iterator[Choice]:
            for own in following[other]:
                yield self._choices[own]
                yield from additions[moved] if (moved := self._choices[own].target) is not None else ()

        for other in (None, *range(len(target.pieces))):
            if other in staying:
                yield self._choices[staying[other]]
            elif other in used:
                continue
            # A new item of a list, or row of a table, must touch the one before it.
            lead = self._source.pieces[following[other][0]].parts.lead if following[other] else ""
            is_apart = other is None or len(LINE_END.findall(lead)) > 1
            yield from [*additions[other], *new_ones(other)] if is_apart else [*new_ones(other), *additions[other]]

    def _additions(self, target: _Side, used: Collection[int]) -> dict[int | None, list[Choice]]:
        """The pieces that people added, by the piece before them. Those within something that went, go with it."""
        additions: dict[int | None, list[Choice]] = collections.defaultdict(list)
        for is_added, run in itertools.groupby(range(len(target.pieces)), self._added.__contains__):
            others = list(run) if is_added else []
            for other in others:
                before, after = others[0] - 1, others[-1] + 1
                has_place = before < 0 or before in used or after in used or after == len(target.pieces)
                if not (has_place and self.file.can_keep(None, target.document, other)):
                    text = "".join(target.pieces[other].parts).strip()
                    self._retire("", text, Author.PERSON, 0, self._output.record_path)
                    continue
                additions[before if before >= 0 else None].append(Choice(None, other, _ALL))
                if target.texts[other]:
                    self.outcomes.append(Outcome("kept", 0, "", target.text(other), UNVERIFIED))
        return additions

    def result(self, refused: Collection[int]) -> Result:
        if not self._output.record_path:
            return Result(self.file.to_bytes())
        earlier = self._target.document if self._target else None
        content, placed = self.file.merged(earlier, self._order if earlier else [])
        units = []
        for own, (piece, texts) in enumerate(zip(self._source.pieces, self._source.texts, strict=True)):
            unit = Unit(source=texts, read=self._read[own])
            if own in placed:
                is_refused = any(number in refused for number in piece.numbers)
                author = Author.NOBODY if is_refused else self._authors.get(own, Author.MODEL)
                digests = packed(placed[own].body) if texts else ""
                unit = unit._replace(wrote=_digests(placed[own]), by=author, words=digests)
            units.append(unit)
        record = Record(units, [*self._output.record.displaced, *self._displaced], self._history.turned_away)
        return Result(content, record, self.file.has_more_than_pieces and self._was_touched())

    def _was_touched(self) -> bool:
        """By anyone but the model."""
        target = self._target
        return bool(
            target
            and (
                self._added
                or any(self._author(own, target) in (Author.PERSON, Author.UNKNOWN) for own in self._target_of)
            )
        )


def _digests(parts: Parts) -> str:
    return ".".join(map(digest, parts))


def _source_digests(piece: Piece, texts: Sequence[str]) -> str:
    """Wrapping a paragraph anew does not change it."""
    body = "\0".join([piece.kind, " ".join(piece.parts.body.split()), *texts]) if texts else piece.parts.body
    return _digests(piece.parts._replace(body=body))


def _body(digests: str) -> str:
    return digests.split(".")[BODY]


def _same_frame(digests: str, others: str) -> bool:
    return digests.split(".")[1::2] == others.split(".")[1::2]


def _overlap(text: str, other: str) -> float:
    return overlap(words(text), words(other))


def _size_ratio(text: str, other: str) -> float:
    return (10 + min(len(text), len(other))) / (10 + max(len(text), len(other)))


def _found_in(target: _Side, units: Sequence[Unit]) -> dict[int, int]:
    """For each unit, the piece of the target that it has become."""
    written = [number for number, unit in enumerate(units) if unit.wrote]
    digests = [_digests(piece.parts) for piece in target.pieces]

    def likeness(place: int, other: int) -> float:
        unit = units[written[place]]
        if bool(unit.source) != bool(target.texts[other]):
            return 0
        sketch = re.findall("....", unit.words)[:_SKETCHED_WORDS]
        share = len(words(target.pieces[other].parts.body).intersection(sketch)) / max(1, len(sketch))
        fit = _size_ratio("\n".join(unit.source), target.text(other))
        # One piece that is plainly the unit's must outweigh two that share a few words with its neighbours.
        return 1 + 30 * share**3 + _same_frame(unit.wrote, digests[other]) + fit

    found = matched([_body(units[number].wrote) for number in written], list(map(_body, digests)), likeness)
    return {written[place]: other for other, place in found.old_of.items()}


def _adopted(source: _Side, read: Sequence[str], target: _Side, align: Aligner) -> tuple[list[Unit], dict[int, int]]:
    """A record for a translation that has none, by its structure and lengths; and the target's piece for each unit."""
    digests = [_digests(piece.parts) for piece in target.pieces]
    links = align(source.document.texts, target.document.texts)

    def likeness(own: int, other: int) -> float:
        text, translation = source.text(own), target.text(other)
        if bool(text) != bool(translation):
            return 0
        if not text:
            return 0.1 + _overlap(source.pieces[own].parts.body, target.pieces[other].parts.body)
        fit = 2 * _size_ratio(text, translation) + 2 * _overlap(text, translation)
        is_linked = (source.pieces[own].numbers[0], target.pieces[other].numbers[0]) in links
        return 1 + fit + 4 * is_linked + 2 * _same_frame(read[own], digests[other])

    # No piece is matched just for being equal: that a tag stands in both says little about where.
    found = matched(range(len(read)), range(len(read), len(read) + len(digests)), likeness, _alike(source, target))
    other_of = {own: other for other, own in found.old_of.items()}
    units, target_of = list[Unit](), {}
    for is_found, run in itertools.groupby(range(len(read)), other_of.__contains__):
        owns = list(run)
        if not is_found and any(source.texts[own] for own in owns):
            continue  # which is new, and will be translated
        for own in owns:
            unit = Unit(source=source.texts[own], read=read[own])
            if is_found:
                target_of[len(units)], body = other_of[own], target.pieces[other_of[own]].parts.body
                author = Author.UNKNOWN
                if body == source.pieces[own].parts.body and not unit.source:
                    author = Author.MODEL
                unit = unit._replace(wrote=digests[other_of[own]], by=author)
            units.append(unit)
    return units, target_of


def _alike(source: _Side, target: _Side) -> list[tuple[int, int]]:
    """Pieces with the same text or code, which no other piece has. They anchor the search."""
    sides = [[piece.parts.body for piece in side.pieces] for side in (source, target)]
    counts = [collections.Counter(side) for side in sides]
    places = {body: other for other, body in enumerate(sides[1]) if counts[0][body] == counts[1][body] == 1}
    common = [(own, places[body]) for own, body in enumerate(sides[0]) if body in places]
    in_order = matched(sorted(common, key=lambda pair: pair[1]), common, lambda *_: 0)
    return [pair for place, pair in enumerate(common) if place in in_order.old_of and place not in in_order.moved]


def _pairs(sources: Sequence[str], piece: Piece, target: _Side, other: int) -> list[tuple[tuple[str, str], bool]]:
    """Each text with its translation, and whether that has the text's tags. If it has not, neither side has any."""
    if piece.is_shared or target.pieces[other].is_shared or len(sources) != len(target.texts[other]):
        return []
    pairs = []
    for source, translation in zip(sources, target.texts[other], strict=True):
        if (exact := renumbered(translation, source)) is None:
            pairs.append(((without_tags(source), without_tags(translation)), False))
        else:
            pairs.append(((source, exact), True))
    return pairs
