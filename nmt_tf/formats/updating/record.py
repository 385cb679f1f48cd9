"""The record beside a translation, which says what came from which source, and holds the text that updates displaced.

It is made to be committed and merged: a line of JSON for each unit, and nothing that changes unless a unit does.
"""

import enum
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from nmt_tf.errors import UserError
from nmt_tf.files import check_format
from nmt_tf.formats.catalogues.base import Key
from nmt_tf.formats.text_file import LINE_END

FORMAT_VERSION = 1
ENDING = ".nmt_tf"
BODY = 2  # among a piece's parts
_SPARE_FORMER = 200  # a record keeps this many former units, and two more for each present one


class Author(enum.StrEnum):
    MODEL = "model"
    PERSON = "person"
    UNKNOWN = "unknown"  # the text was there before the record
    NOBODY = "nobody"  # its translation was refused, so the source's text stands in


class Unit(NamedTuple):
    """A catalogue's string, or a document's piece."""

    key: Key = ()  # of a string
    source: tuple[str, ...] = ()  # its texts, as the model gets them
    read: str = ""  # the digests of a piece's parts in the source
    wrote: str = ""  # the digests of what stood in the target; "" if nothing did
    by: Author = Author.MODEL
    words: str = ""  # the digests of the translation's words, by which it is still known after a person has edited it
    left: int = 0  # of a former unit: which update took it out of the file, counting from 1

    @property
    def body(self) -> str:
        """The digest of the translation itself."""
        return self.wrote.split(".")[BODY] if self.read and self.wrote else self.wrote

    def with_text(self, text: str, by: Author) -> "Unit":
        digests = self.wrote.split(".")
        digests[BODY if self.read else 0] = digest(text)
        return self._replace(wrote=".".join(digests), by=by)


class Displaced(NamedTuple):
    source: str
    text: str


class Record(NamedTuple):
    units: Sequence[Unit] = ()  # sorted by key; a document's are in its own order
    displaced: Sequence[Displaced] = ()
    former: Sequence[Unit] = ()  # what once stood in the file, and may return with an older copy of it

    def after(self, old: "Record") -> "Record":
        """With the former units of the record that it replaces, and those that have left since. The oldest go."""
        present = set(map(_identity, self.units))
        update = 1 + max((unit.left for unit in old.former), default=0)
        leaving = (unit._replace(left=update) for unit in (*self.former, *old.units) if unit.wrote)
        former = {_identity(unit): unit for unit in (*old.former, *leaving) if _identity(unit) not in present}
        newest = sorted(former.values(), key=lambda unit: -unit.left)[: _SPARE_FORMER + 2 * len(self.units)]
        return self._replace(former=sorted(newest, key=lambda unit: json.dumps(_identity(unit))))

    def to_bytes(self) -> bytes:
        units = (
            {name: value for name, value in unit._asdict().items() if value != Unit._field_defaults[name]}
            for unit in (*self.units, *self.former)
        )
        displaced = ({"source": source, "displaced": text} for source, text in sorted(set(self.displaced)))
        lines = (
            json.dumps(own, ensure_ascii=False) for own in ({"format_version": FORMAT_VERSION}, *units, *displaced)
        )
        return "".join(f"{line}\n" for line in lines).encode(errors="backslashreplace")


def _identity(unit: Unit) -> tuple[object, ...]:
    return unit.key, unit.source, unit.read, unit.wrote


def record_path(target: Path) -> Path:
    """Hidden, as Android refuses a stray file among its resources."""
    return target.with_name(f".{target.name}{ENDING}")


def digest(text: str) -> str:
    """The same whichever line ends a checkout has."""
    return hashlib.sha256(LINE_END.sub("\n", text).encode(errors="surrogatepass")).hexdigest()[:10] if text else ""


def parse_record(path: Path, content: bytes) -> Record:
    units, displaced, has_version = [], [], False
    for number, line in enumerate(content.splitlines(), 1):
        if not line.strip():
            continue
        try:
            fields = json.loads(line.decode("utf-8-sig"))
            if not has_version or "format_version" in fields:
                check_format(path, {"format_version": int(fields["format_version"])}, FORMAT_VERSION)
                has_version = True
            elif "displaced" in fields:
                displaced.append(Displaced(str(fields["source"]), str(fields["displaced"])))
            else:
                units.append(_checked(Unit(**fields)))
        except UserError:
            raise
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
            remedy = "resolve the conflict if a merge left one, or restore the file"
            raise UserError(f"{path}, line {number}: not a line of a record", remedy) from None
    return Record([unit for unit in units if not unit.left], displaced, [unit for unit in units if unit.left])


def _checked(unit: Unit) -> Unit:
    texts = *unit.source, unit.read, unit.wrote, unit.words
    if not (all(isinstance(text, str) for text in texts) and all(isinstance(name, str | int) for name in unit.key)):
        raise TypeError
    if not isinstance(unit.left, int):
        raise TypeError
    if any(digests.count(".") != 3 for digests in (unit.read, unit.wrote) if digests and unit.read):
        raise ValueError
    return unit._replace(key=tuple(unit.key), source=tuple(unit.source), by=Author(unit.by))
