"""Tab-separated and comma-separated text."""

import collections
import csv
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from nmt_tf.errors import UserError
from nmt_tf.formats.entries import Entry, Format, Languages, ReadOptions, TextPairs
from nmt_tf.formats.lines import corpus_lines
from nmt_tf.formats.pairs.table import Row, header_for, read_table

if TYPE_CHECKING:
    from _csv import Reader

_QUOTED_CELL = re.compile(r'"[^"]*(""[^"]*)*"')
_ANY_QUOTED_CELL = re.compile(r'(?<![^,;\t|\n]) *+"(?:[^"]++|"")*+"(?![^,;\t|\n])')
_OPEN_CELL = re.compile(r'(?<![^\t])"(?:[^"\t]++|"")*+(?![^\t])')
_BEGINS_WITH_QUOTATION = re.compile(r'(?<![^\t])"[^"\t]+"[^"\t]')
_SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar"}
_SAMPLE = 200  # lines that decide the separator


def read_tsv(path: Path, options: ReadOptions) -> Iterator[Entry]:
    lines = corpus_lines(path)
    # A whole term is never a quotation, so its quotes are a spreadsheet's.
    if (options.of_terms and not any(map(_BEGINS_WITH_QUOTATION.search, lines))) or _has_separators_in_cells(lines):
        return read_table(path, _csv_rows(path, lines, "\t"), options, "tab")
    rows: Iterator[Row] = enumerate((line.split("\t") for line in lines), 1)
    if _has_quoted_cells(lines):
        rows = ((number, list(map(_unquote, cells))) for number, cells in rows)
    return read_table(path, rows, options, "tab")


def _has_separators_in_cells(lines: Iterable[str]) -> bool:
    """Whether the rows are all of one width only if tabs and line breaks between quotes are taken for text."""
    if not any(_OPEN_CELL.search(line) for line in lines if '"' in line):
        return False
    try:
        widths = {len(cells) for cells in _reader(lines, "\t") if len(cells) > 1 and any(map(str.strip, cells))}
    except csv.Error:
        return False
    plain = {line.count("\t") + 1 for line in lines if '"' in line}
    return len(widths) == 1 and plain != widths


def _has_quoted_cells(lines: Iterable[str]) -> bool:
    """Quotes are ordinary text in a corpus, unless every one of them stands as a spreadsheet writes it."""
    has_doubled, all_have_commas, all_are_quoted = False, True, all('"' in line for line in lines if line.strip())
    for cell in (cell for line in lines if '"' in line for cell in line.split("\t") if cell):
        if '"' not in cell:
            all_are_quoted = False
        elif _QUOTED_CELL.fullmatch(cell):
            has_doubled, all_have_commas = has_doubled or '""' in cell, all_have_commas and "," in cell
        else:
            return False
    return has_doubled or all_have_commas or all_are_quoted


def _unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if cell.startswith('"') else cell


def read_csv(path: Path, options: ReadOptions) -> Iterator[Entry]:
    lines = iter(corpus_lines(path))
    top = list(itertools.islice(lines, _SAMPLE))
    if top and (stated := re.fullmatch(r"sep=([,;\t|])", top[0], re.IGNORECASE)):  # Excel's convention
        separator, top[0] = stated[1], ""
    else:
        separator = _separator(path, top)
    return read_table(path, _csv_rows(path, itertools.chain(top, lines), separator), options, _SEPARATORS[separator])


def _separator(path: Path, sample: list[str]) -> str:
    """The one that gives the most rows the same number of columns. csv.Sniffer is misled by the commas of prose."""
    text = "\n".join(sample)
    if len(sample) == _SAMPLE:  # it may end inside a cell
        text += '"'
    rows = _ANY_QUOTED_CELL.sub("", text).split("\n")
    fits = {}
    for separator in _SEPARATORS:
        widths = collections.Counter(row.count(separator) for row in rows if separator in row)
        fits[separator] = max(widths.values(), default=0)
    best = [separator for separator, fit in fits.items() if fit and fit == max(fits.values())]
    if len(best) > 1:
        choices = " or by ".join(f"a {_SEPARATORS[separator]}" for separator in best)
        raise UserError(
            f"{path}: the columns could be separated by {choices}", "add a header, or a first line like sep=;"
        )
    return best[0] if best else ","


def _reader(lines: Iterable[str], separator: str) -> "Reader":
    return csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True, strict=True)


def _csv_rows(path: Path, lines: Iterable[str], separator: str) -> Iterator[Row]:
    reader = _reader(lines, separator)
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"{path}, line {number}: {error}", "quote a whole cell, and double the quotes in it") from None


def write_table(path: Path, rows: Iterable[Sequence[object]], separator: str) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""

    def as_text(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@")) else cell

    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, delimiter=separator, lineterminator="\n").writerows(map(as_text, row) for row in rows)


def write_csv(path: Path, pairs: TextPairs, languages: Languages) -> None:
    write_table(path, itertools.chain([header_for(languages)], pairs), ",")


def write_tsv(path: Path, pairs: TextPairs, languages: Languages) -> None:
    write_table(path, itertools.chain([header_for(languages)], pairs), "\t")


CSV = Format((".csv",), read_csv, write_csv)
TSV = Format((".tsv",), read_tsv, write_tsv)
