"""A glossary file: source TAB target on each line, or two columns of a .csv."""

import csv
import re
from pathlib import Path

from nmt_tf.config.search import MAX_TERM_BYTES
from nmt_tf.corpus.languages import codes_by_name, primary_code
from nmt_tf.corpus.lines import read_lines
from nmt_tf.errors import UserError

_Row = tuple[int, list[str]]  # line number, cells
_OTHER_SEPARATOR = re.compile(r"[,;=|\t→]|->|: | [-–—] |  ")
_HEADING = re.compile(r"^(?:(source|target)[_ ](?:term|text|word|language)s?|([a-z]{2,3})[-_][a-z]{2,4})$")


def read_glossary(path: Path, source_lang: str = "", target_lang: str = "") -> dict[str, str]:
    """Each source term with its target. A term that stands alone is not to be translated."""
    terms: dict[str, str] = {}
    for number, cells in _below_header(path, _rows(path), (source_lang, target_lang)):
        where = f"{path}, line {number}"
        if len(cells) == 1 and _OTHER_SEPARATOR.search(cells[0]):
            raise UserError(f"{where}: one column; put a {'comma' if _is_csv(path) else 'tab'} after the source term")
        if any(cells[2:]):
            raise UserError(f"{where}: over two columns; keep the source and the target")
        source, target = (re.sub("[ \t]+", " ", cell) for cell in (cells[0], "".join(cells[1:]) or cells[0]))
        if not source:
            raise UserError(f"{where}: the source term is blank; fill it in or remove the line")
        if max(len(source.encode()), len(target.encode())) > MAX_TERM_BYTES:
            raise UserError(f"{where}: a term has over {MAX_TERM_BYTES} bytes; shorten it")
        if terms.setdefault(source, target) != target:
            raise UserError(f"{where}: {source!r} is already translated as {terms[source]!r}; keep one of the two")
    if not terms:
        raise UserError(f"{path}: empty; write source TAB target on each line")
    return terms


def _rows(path: Path) -> list[_Row]:
    rows = []
    for number, line in enumerate(read_lines(path), 1):
        try:
            cells = next(csv.reader([line], delimiter="," if _is_csv(path) else "\t", strict=True))
        except csv.Error as error:
            raise UserError(f"{path}, line {number}: {error}; quote a whole cell, and keep it on one line") from None
        if any(cells := [cell.strip() for cell in cells]):
            rows.append((number, cells))
    return rows


def _is_csv(path: Path) -> bool:
    return ".csv" in map(str.lower, path.suffixes)


def _below_header(path: Path, rows: list[_Row], languages: tuple[str, str]) -> list[_Row]:
    """The first row of two cells may name the columns, in either order. What is above it is then a title."""
    first = next((index for index, (_, cells) in enumerate(rows) if sum(map(bool, cells[:2])) == 2), None)
    if first is None:
        return rows
    number, cells = rows[first]
    headings, codes = [cell.lower() for cell in cells[:2]], codes_by_name(*languages)
    names = tuple(codes.get(name) or _HEADING.sub(r"\1\2", name) for name in headings)
    headers = {("source", "target"), ("src", "tgt"), tuple(map(primary_code, languages))}
    if names in headers:
        return rows[first + 1 :]
    if names[::-1] in headers:
        return [(number, cells[1::-1] + cells[2:]) for number, cells in rows[first + 1 :]]
    if all(name in codes for name in headings) and names[0] != names[1]:
        raise UserError(f"{path}, line {number}: the model may not have these languages; write source and target there")
    return rows
