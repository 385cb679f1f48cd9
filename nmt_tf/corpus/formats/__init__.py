"""Files that hold both sides. The name's ending says the format."""

from collections.abc import Callable, Iterator
from pathlib import Path

from nmt_tf.config.data import DataConfig
from nmt_tf.corpus.formats import po, xliff
from nmt_tf.corpus.formats.delimited import read_csv, read_tsv
from nmt_tf.corpus.formats.direction import is_reversed
from nmt_tf.corpus.formats.json_lines import read_json_lines
from nmt_tf.corpus.formats.markup import stream_elements
from nmt_tf.corpus.formats.tmx import read_tmx
from nmt_tf.corpus.formats.xlsx import read_xlsx
from nmt_tf.corpus.lines import read_lines
from nmt_tf.corpus.reading import Entry
from nmt_tf.errors import UserError

XLIFF_ENDINGS = (".xlf", ".xliff", ".sdlxliff", ".mqxliff")
PO_ENDINGS = (".po", ".pot")
_READERS: dict[str, Callable[[Path, DataConfig], Iterator[Entry]]] = {
    ".tmx": read_tmx,
    ".csv": read_csv,
    **dict.fromkeys(XLIFF_ENDINGS, xliff.read_xliff),
    **dict.fromkeys(PO_ENDINGS, po.read_po),
    **dict.fromkeys((".xlsx", ".xlsm"), read_xlsx),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), read_json_lines),
}
_UNREADABLE = (".xls", ".ods", ".xml", ".zip", ".docx", ".mo", ".sdltm", ".mxliff")


def ending(name: str) -> str:
    return Path(name.lower().removesuffix(".gz")).suffix


def completed_languages(path: Path, given: tuple[str, str]) -> tuple[str, str]:
    """Those that are not given are the file's own, if it is of a format that states them."""
    stated = "", ""
    if not all(given) and ending(path.name) in PO_ENDINGS:
        stated = po.languages(po.open_catalog(path))
    elif not all(given) and ending(path.name) in XLIFF_ENDINGS:
        stated = next(map(xliff.languages, stream_elements(path, "xliff", xliff.UNITS)), stated)
    source, target = stated[::-1] if is_reversed(str(path), stated, given) else stated
    return given[0] or source, given[1] or target


def read_entries(path: Path, config: DataConfig) -> Iterator[Entry]:
    if ending(path.name) in _UNREADABLE:
        raise UserError(f"{path}: not a known format; save it as .tmx, .xlf, .po, .xlsx, .csv, .tsv or .jsonl")
    return _READERS.get(ending(path.name), read_tsv)(path, config)


def read_text_entries(path: Path, config: DataConfig) -> Iterator[Entry]:
    """Each line of plain text as a target, unless the name says that the file holds pairs."""
    if ending(path.name) in (*_READERS, *_UNREADABLE, ".tsv"):
        return read_entries(path, config)
    lines = read_lines(path)
    if 2 * sum("\t" in line.strip() for line in lines) > sum(map(bool, lines)):
        raise UserError(f"{path}: most lines hold a TAB; name it .tsv to use its target column, or give plain text")
    for number, line in enumerate(lines, 1):
        if "<unk>" in line:  # as in the Penn Treebank and WikiText
            raise UserError(f"{path}, line {number}: <unk> would be left out, as a tag is; write it as UNK throughout")
    return (Entry(number, "", line) for number, line in enumerate(lines, 1))
