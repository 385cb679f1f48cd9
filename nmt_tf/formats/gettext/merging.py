"""Merging a template into a PO file. An entry that both have keeps its bytes and its place."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from nmt_tf.errors import UserError
from nmt_tf.formats.edits import Edit, edited, insertion, require_same_bytes
from nmt_tf.formats.entries import Entry, Languages, Merged, Reason
from nmt_tf.formats.gettext.catalog import Message, PoFile
from nmt_tf.formats.gettext.filling import former_comment
from nmt_tf.formats.gettext.syntax import Block
from nmt_tf.formats.languages import is_same

_FROM_THE_CODE = re.compile(r"#[.:]")


class _Entry(NamedTuple):
    key: tuple[str | None, str]  # the context and the source
    message: Message
    comments: list[str]
    fields: str
    start: int
    end: int

    @property
    def text(self) -> str:
        return "\n".join([*self.comments, self.fields])

    @property
    def reason(self) -> Reason:
        if not any(self.message.targets):
            return Reason.UNTRANSLATED
        return Reason.FUZZY if self.message.is_fuzzy else Reason.NONE


def merge_po(template_path: Path, path: Path) -> Merged:
    """An entry that the template lacks becomes obsolete, and returns if a later template has it again."""
    file = PoFile(path)
    require_same_bytes(path, file.charset, file.content, _encoded(file, file.text))
    entries = list(_entries(file))
    by_key = {entry.key: entry for entry in sorted(entries, key=lambda entry: not entry.message.is_obsolete)}
    wanted = {entry.key: entry for entry in _entries(PoFile(template_path)) if not entry.message.is_obsolete}
    if not wanted and any(not entry.message.is_obsolete for entry in entries):  # as after an extraction that failed
        raise UserError(f"{template_path} has no entries, so all of {path} would be obsolete", "extract it again")
    edits, obsolete, conflicts = [], [], []
    place = file.header_block.translations[-1].end if file.header_block else None
    for key, new in wanted.items():
        if not (old := by_key.get(key)):
            edits.append(insertion(0, f"{new.text}\n\n") if place is None else insertion(place, f"\n\n{new.text}"))
            continue
        place = old.end if not old.message.is_obsolete or place is None else place
        is_better = new.reason == Reason.NONE != old.reason or (
            new.reason == Reason.FUZZY and not any(old.message.targets)
        )
        if is_better or new.message.plural != old.message.plural:
            edits.append(Edit(old.start, old.end, _in_place_of(old, new)))
            obsolete += [_as_entry(old)] if any(old.message.targets) else []
        elif old.message.is_obsolete:
            edits.append(Edit(old.start, old.end, _revived(old, new)))
        elif new.reason == Reason.NONE and new.message.targets != old.message.targets:
            conflicts.append(_as_entry(new))
    for old in entries:
        if old.key not in wanted and not old.message.is_obsolete:
            edits.append(Edit(old.start, old.end, _obsolete(old)))
            obsolete.append(_as_entry(old))
    if not edits:
        return Merged(None, conflicts=conflicts)
    if file.line_end == "\r\n":
        edits = [edit._replace(text=edit.text.replace("\n", "\r\n")) for edit in edits]
    try:
        return Merged(_encoded(file, edited(file.text, edits)), obsolete, conflicts)
    except UnicodeEncodeError as error:
        cause = f"{path}: its charset, {file.charset}, has no {error.object[error.start]!r}"
        raise UserError(cause, "convert it with msgconv --to-code=UTF-8") from None


def as_template(path: Path, languages: Languages) -> bytes | None:
    """Some projects' template is the source language's empty catalogue. Gives that, without its language; or None."""
    file = PoFile(path)
    is_own = is_same(file.catalog.languages[1], languages[0]) and not is_same(*languages)
    if not (is_own and file.header_block) or any(any(own.targets) for own in file.catalog.messages):
        return None
    end = file.header_block.translations[0].end
    header = re.sub(r'(?<=["n])(Language|Plural-Forms):[^\\]*', r"\1: ", file.text[:end])
    return _encoded(file, header + file.text[end:])


def _encoded(file: PoFile, text: str) -> bytes:
    content = file.bom + text.encode(file.charset, "surrogateescape")
    return content.replace(b"\n", b"\r") if file.line_end == "\r" else content


def _entries(file: PoFile) -> Iterator[_Entry]:
    for block, message in zip(file.blocks, file.catalog.messages, strict=True):
        comments = [comment for comment in block.comments if not _before(file, comment.start).strip(" \t#~")]
        start = (comments[0] if comments else block.first).start
        start -= len(before) if (before := _before(file, start)).strip() == "#~" else 0
        lines = [comment.text.rstrip("\r") for comment in comments]
        yield _Entry(
            (message.context, message.source), message, lines, _fields(block), start, block.translations[-1].end
        )


def _before(file: PoFile, place: int) -> str:
    """On its line."""
    return file.text[file.text.rfind("\n", 0, place) + 1 : place]


def _fields(block: Block) -> str:
    strings = ("\n".join(own.text.replace("\\\n", "") for own in field.strings) for field in block.fields.values())
    return "\n".join(f"{name} {text}" for name, text in zip(block.fields, strings, strict=True))


def _as_entry(entry: _Entry) -> Entry:
    return Entry(entry.message.line, entry.message.source, entry.message.targets[0], entry.reason)


def _obsolete(entry: _Entry) -> str:
    comments = (re.sub(r"^#\|", "#~|", own) for own in entry.comments if not _FROM_THE_CODE.match(own))
    return "\n".join([*comments, *(f"#~ {line}" for line in entry.fields.split("\n"))])


def _revived(old: _Entry, new: _Entry) -> str:
    flags = [own for own in old.comments if own.startswith("#,")] or (
        [] if new.message.is_fuzzy else [own for own in new.comments if own.startswith("#,")]
    )
    previous = [own.replace("#~|", "#|", 1) for own in old.comments if own.startswith("#~|")]
    return "\n".join([*_remarks(old), *filter(_FROM_THE_CODE.match, new.comments), *flags, *previous, old.fields])


def _in_place_of(old: _Entry, new: _Entry) -> str:
    """gettext allows a source only once, even among obsolete entries, so the old translation becomes a comment."""
    former = former_comment(old.message.source, old.message.targets)
    return "\n".join([*(own for own in _remarks(old) if own not in new.comments), *former, new.text])


def _remarks(entry: _Entry) -> list[str]:
    """The translators' comments."""
    return [own for own in entry.comments if not own.startswith(("#.", "#:", "#,", "#|", "#~|"))]
