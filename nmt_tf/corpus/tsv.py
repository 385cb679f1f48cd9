"""Both sides in one file, separated by tabs."""

import re
from pathlib import Path

from nmt_tf.config.data import DataConfig
from nmt_tf.corpus.languages import codes_by_name, primary_code
from nmt_tf.corpus.lines import read_lines
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.errors import UserError

_Row = tuple[int, list[str]]  # line number, cells
_QUOTED_CELL = re.compile(r'"([^"]|"")*"')
_LANGUAGE_CODE = re.compile(r"([a-z]{2}|[A-Z]{2})([-_][A-Za-z]{2,4})?")
_HEADER_WITHIN = 10  # rows; those above a header are its title


def read_tsv(path: Path, config: DataConfig) -> Pairs:
    """The pairs under the header, if there is one that names the languages or says source and target."""
    rows = _rows(read_lines(path))
    header_end, named_columns = _header(path, rows, config)
    header_width = len(rows[header_end - 1][1]) if header_end else None
    rows = rows[header_end:]
    source, target = _given_columns(config) or named_columns or _only_columns(path, rows)
    needed = max(source, target) + 1
    for number, cells in rows:
        if len(cells) < needed:
            raise UserError(
                f"{path}, line {number}: {len(cells)} tab-separated column(s) where {needed} are needed; "
                "write source TAB target on every line"
            )
        if header_width and any(cell.strip() for cell in cells[header_width:]):
            raise UserError(f"{path}, line {number}: more columns than the header has; remove the tab in its text")
    return Pairs.of((cells[source], cells[target]) for _, cells in rows)


def _rows(lines: list[str]) -> list[_Row]:
    rows = [(number, line.split("\t")) for number, line in enumerate(lines, 1) if line.strip()]
    # Quotes are ordinary text in a corpus, unless every one of them stands as a spreadsheet writes it.
    with_quotes = [cell for _, cells in rows for cell in cells if '"' in cell]
    if all(map(_QUOTED_CELL.fullmatch, with_quotes)) and (
        any('""' in cell for cell in with_quotes)
        or all("," in cell for cell in with_quotes)
        or len(with_quotes) == sum(bool(cell) for _, cells in rows for cell in cells)
    ):
        return [(number, [_unquote(cell) for cell in cells]) for number, cells in rows]
    return rows


def _unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if cell.startswith('"') else cell


def _header(path: Path, rows: list[_Row], config: DataConfig) -> tuple[int, tuple[int, int] | None]:
    """How many rows the title and header take, and the source and target columns if the header tells."""
    codes = codes_by_name(config.source_lang, config.target_lang)
    for index, (number, cells) in enumerate(rows[:_HEADER_WITHIN]):
        names = {column: codes.get(name.lower(), name) for column, name in enumerate(map(str.strip, cells)) if name}
        sources = _named(names, ("source", "src"), config.source_lang)
        targets = _named(names, ("target", "tgt", "trg"), config.target_lang)
        if len(sources) == len(targets) == 1 and sources != targets:
            return index + 1, (sources.pop(), targets.pop())
        if len(names) < 2:  # perhaps a title
            continue
        if not all(map(_LANGUAGE_CODE.fullmatch, names.values())):
            break
        if config.columns or not (config.source_lang or config.target_lang):
            return index + 1, None
        if len(names) == 2 and len(sources | targets) == 1 and not (config.source_lang and config.target_lang):
            (source,), (target,) = sources or names.keys() - targets, targets or names.keys() - sources
            return index + 1, (source, target)
        raise UserError(
            f"{path}, line {number}: the header names {', '.join(names.values())}; "
            "give two of those as --source_lang and --target_lang, or give --columns"
        )
    return 0, None


def _named(names: dict[int, str], words: tuple[str, ...], language: str) -> set[int]:
    """The columns headed by one of `words` or by the language; failing that, by another variant of the language."""
    wanted = language.lower().replace("_", "-")
    headings = {column: name.lower().replace("_", "-") for column, name in names.items()}
    return {column for column, heading in headings.items() if heading in (*words, wanted)} or {
        column
        for column, heading in headings.items()
        if _LANGUAGE_CODE.fullmatch(heading) and primary_code(heading) == primary_code(wanted)
    }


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
