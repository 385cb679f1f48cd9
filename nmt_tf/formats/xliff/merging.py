"""Merging a source XLIFF file into its translation. A unit whose source has not changed keeps its bytes."""

import collections
import re
from collections.abc import Hashable, Iterator
from pathlib import Path

from nmt_tf.errors import UserError
from nmt_tf.formats.entries import Entry, Merged, Reason
from nmt_tf.formats.markup import Element, local_name
from nmt_tf.formats.xliff.editor import XliffEditor, lacking_namespaces
from nmt_tf.formats.xliff.status import status_of
from nmt_tf.formats.xliff.units import UNITS, segments

_MARKS = ("mrk", "sm", "em")  # which a translator's tool may add to a source


class _File:
    def __init__(self, path: Path) -> None:
        self.path, self.editor = path, XliffEditor(path)
        self.root = self.editor.tree.getroot()
        self.files = self.root.findall("{*}file")

    def units(self, names_files: bool) -> dict[Hashable, Element]:
        """By their file and their id."""
        units, seen = dict[Hashable, Element](), collections.Counter[Hashable]()
        for file in self.files:
            name = file.get("original") or file.get("id") if names_files else ""
            for unit in _units_in(file):
                seen[key := (name, unit.get("id") or unit.get("resname"))] += 1
                units[key, seen[key]] = unit
        return units

    def entry(self, unit: Element) -> Entry:
        source, target = (
            "".join(text for own in _sides(unit, name) for text in own.itertext()) for name in ("source", "target")
        )
        is_draft = any(status_of(own.parent, own.source).is_draft for own in segments(self.path, unit))
        reason = Reason.UNTRANSLATED if not target.strip() else Reason.FUZZY if is_draft else Reason.NONE
        return Entry(unit.sourceline, source, target, reason)


def merge_xliff(source_path: Path, path: Path) -> Merged:
    """A unit whose source changed or went becomes a comment, if it has a target or a note."""
    source, file = _File(source_path), _File(path)
    if source.root.get("version", "1")[:1] != file.root.get("version", "1")[:1]:
        raise UserError(f"{path}: is of another version of XLIFF than {source_path}", "give another --output")
    names_files = len(source.files) > 1 or len(file.files) > 1
    news, olds = source.units(names_files), file.units(names_files)
    if not olds:
        return Merged(source.editor.to_bytes() if news else None)
    same = {key for key in news.keys() & olds.keys() if _source_of(news[key]) == _source_of(olds[key])}
    conflicts = []
    for key in [key for key in news if key in same]:
        new, old = source.entry(news[key]), file.entry(olds[key])
        if new.reason == Reason.NONE != old.reason:
            same.remove(key)
        elif new.reason == Reason.NONE and new.target != old.target:
            conflicts.append(new)
    if len(same) == len(news) == len(olds):
        return Merged(None, conflicts=conflicts)
    # Ids may be mere numbers, which shift when a unit is added.
    free: dict[str, list[Element]] = collections.defaultdict(list)
    leaving = {key: unit for key, unit in olds.items() if key not in same}
    for unit in reversed(leaving.values()):
        free[_source_of(unit)].append(unit)
    markups, reused = {}, set()
    for new_unit in (unit for key, unit in news.items() if key not in same):
        if (found := free[_source_of(new_unit)]) and source.entry(new_unit).reason != Reason.NONE:
            reused.add(unit := found.pop())
            markups[new_unit] = file.editor.copy_with_attributes(unit, _names(new_unit))
        else:
            markups[new_unit] = source.editor.copy(new_unit)
    counterparts = {news[key]: olds[key] for key in news.keys() & olds.keys()}
    _add_units(source, file, counterparts, markups)
    obsolete, replaced = [], {old: markups[new] for new, old in counterparts.items() if new in markups}
    for unit in leaving.values():
        has_work = unit not in reused and (file.entry(unit).target.strip() or unit.find(".//{*}note") is not None)
        comment = [_comment(file.editor.copy(unit))] if has_work else []
        replacement = [replaced[unit]] if unit in replaced else []
        file.editor.replace(unit, file.editor.indent_of(unit).join([*comment, *replacement]))
        obsolete += [] if unit in reused else [file.entry(unit)]
    file.editor.set_attributes(file.root, lacking_namespaces(source.root, file.root))
    return Merged(file.editor.to_bytes(), obsolete, conflicts)


def _add_units(source: _File, file: _File, counterparts: dict[Element, Element], markups: dict[Element, str]) -> None:
    """Each goes beside a neighbour that the file has. A new group or <file> goes in whole."""
    known = {source.root: file.root} | counterparts
    for new, old in counterparts.items():
        for outer, other in zip(new.iterancestors(), old.iterancestors(), strict=False):
            if outer.tag == other.tag:
                known.setdefault(outer, other)
    if len(source.files) == len(file.files) == 1:
        for name in (".", "{*}body"):
            if (outer := source.files[0].find(name)) is not None and (other := file.files[0].find(name)) is not None:
                known.setdefault(outer, other)
    holders = {outer for unit in counterparts for outer in unit.iterancestors()} | known.keys()
    first_unit = next(_units_in(file.root))

    def add(parent: Element, place: Element) -> None:
        children = [own for own in parent if next(_units_in(own), None) is not None]
        before, first = None, next(_units_in(place), first_unit)
        first = next((own for own in first.iterancestors() if own.getparent() is place), first)
        for child in children:
            if child in holders and local_name(child) not in UNITS:
                add(child, known.get(child, place))
            if child in holders:
                before = known.get(child, before)
            elif before is not None:
                file.editor.add_after(before, source.editor.copy_with(child, markups))
            else:
                file.editor.add_before(first, source.editor.copy_with(child, markups))

    add(source.root, file.root)


def _names(unit: Element) -> dict[str, str]:
    return {name: value for name, value in unit.items() if name in ("id", "name", "resname")}


def _units_in(element: Element) -> Iterator[Element]:
    return element.iter(*(f"{{*}}{name}" for name in UNITS))


def _sides(unit: Element, name: str) -> list[Element]:
    """Its sources or its targets, without those of suggestions."""
    return [
        own
        for parent in (unit, *unit.iterchildren("{*}segment", "{*}ignorable"))
        for own in parent.findall(f"{{*}}{name}")
    ]


def _source_of(unit: Element) -> str:
    """The same however the source is wrapped, or cut into segments."""

    def flat(element: Element) -> Iterator[str]:
        is_code = local_name(element) not in ("", "source", *_MARKS)
        yield f"<{local_name(element)} {sorted(element.items())}>" if is_code else ""
        yield (element.text or "") if local_name(element) else ""
        for child in element:
            yield from (*flat(child), child.tail or "")
        yield "</>" if is_code else ""

    return " ".join("".join(text for own in _sides(unit, "source") for text in flat(own)).split())


def _comment(markup: str) -> str:
    """A comment may not hold two hyphens in a row."""
    return "<!-- nmt_tf: obsolete {} -->".format(re.sub("-(?=-)", "&#45;", markup))
