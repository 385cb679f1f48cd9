"""Users' files. Each format has one module, which reads and writes it, and the end of a file's name picks it."""

from collections.abc import Iterator
from pathlib import Path

from nmt_tf.errors import UserError
from nmt_tf.files import atomic, user_path
from nmt_tf.formats.catalogues import ENDINGS as CATALOGUE_ENDINGS
from nmt_tf.formats.catalogues import is_catalogue, joined_by_key, open_catalogue, source_catalogue
from nmt_tf.formats.catalogues.filling import FillableCatalogue
from nmt_tf.formats.catalogues.xcstrings import XCSTRINGS
from nmt_tf.formats.direction import is_reversed
from nmt_tf.formats.documents import ENDINGS as DOCUMENT_ENDINGS
from nmt_tf.formats.documents import is_document, open_document
from nmt_tf.formats.entries import Entry, Fillable, Format, Languages, ReadOptions, TextPairs
from nmt_tf.formats.gettext.po import MO, PO
from nmt_tf.formats.kinds import ending, foreign_kind, is_code
from nmt_tf.formats.lines import are_mostly_tabbed, corpus_lines
from nmt_tf.formats.pairs.delimited import CSV, TSV
from nmt_tf.formats.pairs.json_lines import JSON_LINES
from nmt_tf.formats.pairs.tbx import TBX
from nmt_tf.formats.pairs.tmx import TMX
from nmt_tf.formats.pairs.xlsx import XLSX
from nmt_tf.formats.xliff.pairs import XLIFF

FORMATS = (TMX, XLIFF, PO, MO, XCSTRINGS, TBX, XLSX, CSV, TSV, JSON_LINES)
_ALSO_LANGUAGES = (".ts", ".arb")  # Qt's and Flutter's files. A corpus may end in these, as codes of Tsonga and Arabic.


def format_of(name: str) -> Format | None:
    return next((format for format in FORMATS if ending(name) in format.endings), None)


def read_entries(path: Path, options: ReadOptions) -> Iterator[Entry]:
    """The pairs of a file with both sides. A name with an unknown ending is taken for tab-separated text."""
    if source := source_catalogue(path, options.languages):
        return joined_by_key(source, path, options.languages)
    if is_catalogue(path) and not format_of(path.name):
        raise UserError(
            f"{path}: a catalogue has one language, and no source was found beside it",
            "give it as --train_target, and the source's catalogue as --train_source",
        )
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
    lines = corpus_lines(path)
    if are_mostly_tabbed(lines):
        raise UserError(f"{path}: most lines hold a TAB", "name it .tsv to use its target column, or give plain text")
    for number, line in enumerate(lines, 1):
        if "<unk>" in line:  # as in the Penn Treebank and WikiText
            raise UserError(
                f"{path}, line {number}: <unk> would be left out, as a tag is", "write it as UNK throughout"
            )
    return (Entry(number, "", line) for number, line in enumerate(lines, 1))


def is_bilingual(name: str) -> bool:
    """Whether it is a translator's file, whose empty targets can be filled."""
    return bool((format := format_of(name)) and format.open_for_filling)


def has_structure(path: Path) -> bool:
    """Whether `open_for_translating` takes it."""
    return is_bilingual(path.name) or is_document(path.name) or is_catalogue(path)


def translatable_endings() -> list[str]:
    bilingual = (own for format in FORMATS if format.open_for_filling for own in format.endings)
    return sorted({".txt", *bilingual, *DOCUMENT_ENDINGS, *CATALOGUE_ENDINGS})


def open_for_translating(
    path: Path, languages: Languages, existing: Path | None = None, is_in_place: bool = False
) -> Fillable:
    """`existing` is an earlier translation of a catalogue, which gets only the strings that it lacks."""
    if (format := format_of(path.name)) and format.open_for_filling:
        return format.open_for_filling(path, languages)
    if is_document(path.name):
        return open_document(path, languages)
    source = open_catalogue(path, languages)
    return FillableCatalogue(source, open_catalogue(existing, languages, like=path) if existing else None, is_in_place)


def require_lines(name: str) -> None:
    """For a file that is about to be translated line by line, which would destroy any structure that it has."""
    if format_of(name) or foreign_kind(name) or ending(name) in _ALSO_LANGUAGES:
        raise UserError(
            f"{name}: a {ending(name)} file cannot be translated",
            "save it as DOCX, HTML, XLIFF or PO, or its text as a .txt file",
        )
    if ending(name) != ".txt" and name != "-" and is_code(user_path(name)):
        raise UserError(
            f"{name}: holds code or markup, in a format that is not known",
            "give it the ending of its format, such as .md, or .txt if every line is plain text",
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
