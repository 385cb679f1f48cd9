"""Users' files. Each format has one module, which reads and writes it, and the end of a file's name picks it."""

from collections.abc import Iterator
from pathlib import Path

from nmt_tf.errors import UserError
from nmt_tf.files import atomic
from nmt_tf.formats.delimited import CSV, TSV
from nmt_tf.formats.direction import is_reversed
from nmt_tf.formats.entries import Entry, Format, Languages, ReadOptions, TextPairs
from nmt_tf.formats.json_lines import JSON_LINES
from nmt_tf.formats.kinds import ending, foreign_kind
from nmt_tf.formats.lines import read_lines
from nmt_tf.formats.po import MO, PO
from nmt_tf.formats.tbx import TBX
from nmt_tf.formats.tmx import TMX
from nmt_tf.formats.xliff import XLIFF
from nmt_tf.formats.xlsx import XLSX

FORMATS = (TMX, XLIFF, PO, MO, TBX, XLSX, CSV, TSV, JSON_LINES)
_ALSO_LANGUAGES = (".ts", ".arb")  # Qt's and Flutter's files. A corpus may end in these, as codes of Tsonga and Arabic.


def format_of(name: str) -> Format | None:
    return next((format for format in FORMATS if ending(name) in format.endings), None)


def read_entries(path: Path, options: ReadOptions) -> Iterator[Entry]:
    """The pairs of a file with both sides. A name with an unknown ending is taken for tab-separated text."""
    if kind := foreign_kind(path.name):
        *others, last = (format.endings[0] for format in FORMATS)
        raise UserError(
            f"{path}: {kind} ({ending(path.name)}) is not a known format", f"save it as {', '.join(others)} or {last}"
        )
    return (format_of(path.name) or TSV).read(path, options)


def read_text_entries(path: Path, options: ReadOptions) -> Iterator[Entry]:
    """Each line of plain text as a target, unless the name says that the file holds pairs."""
    if format_of(path.name) or foreign_kind(path.name):
        return read_entries(path, options)
    lines = read_lines(path)
    if 2 * sum("\t" in line.strip() for line in lines) > sum(map(bool, lines)):
        raise UserError(f"{path}: most lines hold a TAB", "name it .tsv to use its target column, or give plain text")
    for number, line in enumerate(lines, 1):
        if "<unk>" in line:  # as in the Penn Treebank and WikiText
            raise UserError(
                f"{path}, line {number}: <unk> would be left out, as a tag is", "write it as UNK throughout"
            )
    return (Entry(number, "", line) for number, line in enumerate(lines, 1))


def require_lines(name: str) -> None:
    """For a file that is about to be translated line by line, which would destroy any structure that it has."""
    if format_of(name) or foreign_kind(name) or ending(name) in _ALSO_LANGUAGES:
        raise UserError(
            f"{name}: a {ending(name)} file cannot be translated",
            "convert it to XLIFF or PO, or save its text as a .txt file",
        )


def write_pairs(path: Path, pairs: TextPairs, languages: Languages) -> None:
    with atomic(path) as scratch:
        (format_of(path.name) or TSV).write(scratch, pairs, languages)


def completed_languages(path: Path, given: Languages) -> Languages:
    """`given`, with each empty code replaced by the one that the file states, if it states any."""
    format = format_of(path.name)
    stated = format.stated_languages(path) if format and format.stated_languages and not all(given) else ("", "")
    source, target = stated[::-1] if is_reversed(str(path), stated, given) else stated
    return given[0] or source, given[1] or target
