"""Both sides in one file, separated by tabs."""

import re
from pathlib import Path

from nmt_tf.config.data import DataConfig
from nmt_tf.corpus.lines import read_lines
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.errors import UserError

_Row = tuple[int, list[str]]  # line number, cells
_QUOTED_CELL = re.compile(r'"([^"]|"")*"')
_LANGUAGE_CODE = re.compile(r"[a-z]{2}([-_][a-z]{2,4})?")
_HEADER_WITHIN = 10  # rows; those above a header are its title


def read_tsv(path: Path, config: DataConfig) -> Pairs:
    """The pairs under the header, if there is one that names the languages or says source and target."""
    rows = _rows(read_lines(path))
    header_end, named_columns = _header(rows, config)
    rows = rows[header_end:]
    source, target = _given_columns(config) or named_columns or _only_columns(path, rows)
    needed = max(source, target) + 1
    for number, cells in rows:
        if len(cells) < needed:
            raise UserError(
                f"{path}, line {number}: {len(cells)} tab-separated column(s) where {needed} are needed; "
                "write source TAB target on every line"
            )
    return Pairs.of((cells[source], cells[target]) for _, cells in rows)


def _rows(lines: list[str]) -> list[_Row]:
    rows = [(number, line.split("\t")) for number, line in enumerate(lines, 1) if line.strip()]
    # Quotes are ordinary text in a corpus, unless every one of them stands as a spreadsheet writes it.
    with_quotes = [cell for _, cells in rows for cell in cells if '"' in cell]
    if all(map(_QUOTED_CELL.fullmatch, with_quotes)) and (
        any('""' in cell for cell in with_quotes)
        or len(with_quotes) == sum(bool(cell) for _, cells in rows for cell in cells)
    ):
        return [(number, [_unquote(cell) for cell in cells]) for number, cells in rows]
    return rows


def _unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if cell.startswith('"') else cell


def _header(rows: list[_Row], config: DataConfig) -> tuple[int, tuple[int, int] | None]:
    """How many rows the title and header take, and the source and target columns if the header tells."""
    source_names = {"source", "src", config.source_lang.lower()} - {""}
    target_names = {"target", "tgt", "trg", config.target_lang.lower()} - {""}
    for index, (_, cells) in enumerate(rows[:_HEADER_WITHIN]):
        names = [cell.strip().lower() for cell in cells]
        sources = [column for column, name in enumerate(names) if name in source_names]
        targets = [column for column, name in enumerate(names) if name in target_names]
        if len(sources) == len(targets) == 1 and sources != targets:
            return index + 1, (sources[0], targets[0])
        filled = [name for name in names if name]
        if len(filled) > 1:  # more than a title, so the header is this row or there is none
            return (index + 1 if all(map(_LANGUAGE_CODE.fullmatch, filled)) else 0), None
    return 0, None


def _given_columns(config: DataConfig) -> tuple[int, int] | None:
    if not config.columns:
        return None
    match = re.fullmatch(r"([1-9]\d*), *([1-9]\d*)", config.columns)
    if not match or match[1] == match[2]:
        raise UserError(f"--columns={config.columns} must be two different numbers counted from 1, as in 1,2")
    return int(match[1]) - 1, int(match[2]) - 1


def _only_columns(path: Path, rows: list[_Row]) -> tuple[int, int]:
    for number, cells in rows:
        if any(cell.strip() for cell in cells[2:]):
            raise UserError(
                f"{path}, line {number}: {len(cells)} tab-separated columns; "
                "say which are the source and the target, as in --columns=1,2"
            )
    return 0, 1
