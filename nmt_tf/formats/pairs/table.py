"""Finding the source and the target among a table's columns."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from nmt_tf.config.lists import as_flag
from nmt_tf.errors import UserError
from nmt_tf.formats.direction import OtherLanguages
from nmt_tf.formats.entries import Entry, Languages, ReadOptions, Reason
from nmt_tf.formats.pairs.headings import Heading, HeadingReader, columns_of_side

Row = tuple[int, list[str]]  # line number, cells
Columns = tuple[int, int]

_HEADER_WITHIN = 10  # rows; those above a header are its title
WITHOUT_HEADER = ", as no header says otherwise"


def read_table(path: Path, rows: Iterator[Row], options: ReadOptions, separator: str = "") -> Iterator[Entry]:
    """The pairs under the header, if there is one. Where a `separator` divides cells, a short row is a fault."""
    rows = (row for row in rows if any(map(str.strip, row[1])))
    top = list(itertools.islice(rows, _HEADER_WITHIN))
    header_end, columns = _header(path, top, options)
    source, target = columns or (0, 1)
    if top:
        options.tell_columns(_described(top[max(0, header_end - 1)][1], (source, target), bool(header_end)))
    needed = max(source, target) + 1
    has_notes = options.of_terms and separator == "tab"  # after a comma, more could be part of the term
    width = len(top[header_end - 1][1]) if header_end and separator and not has_notes else None
    for number, cells in top[: max(0, header_end - 1)]:
        if len(cells) >= needed and cells[source].strip() and cells[target].strip():  # a title, or perhaps not
            yield Entry(number, cells[source], cells[target], Reason.ABOVE_THE_HEADER)
    for number, cells in itertools.chain(top[header_end:], rows):
        if options.of_terms and len(cells) == 1:
            yield Entry(number, cells[0], "", Reason.EMPTY_SIDE)
            continue
        if len(cells) < needed and separator and not options.of_terms:
            raise UserError(
                f"{path}, line {number}: {len(cells)} {separator}-separated column(s) where {needed} are needed",
                f"put a {separator} between the source and the target on every line",
            )
        if width and any(map(str.strip, cells[width:])):
            raise UserError(
                f"{path}, line {number}: more columns than the header has", f"see to a {separator} in its text"
            )
        may_have_note = options.of_terms and separator != "comma" and _is_term_with_note(cells)
        if not columns and any(map(str.strip, cells[2:])) and not may_have_note:
            raise ambiguous_columns(path, number, cells, options)
        cells += [""] * (needed - len(cells))
        yield Entry(number, cells[source], cells[target])


def _described(cells: list[str], columns: Columns, is_header: bool) -> str:
    """With the cells of the first row, by which a person can see a table that is read backwards."""
    source, target = (f"{column + 1} {''.join(cells[column : column + 1]).strip()[:30]!r}" for column in columns)
    return f"{source} is the source and {target} the target" + ("" if is_header else WITHOUT_HEADER)


def _is_term_with_note(cells: list[str]) -> bool:
    """OmegaT's glossaries have no header, and a comment in their third column."""
    return not cells[0].strip().isdigit() and not any(map(str.strip, cells[3:]))


def header_for(languages: Languages) -> tuple[str, str]:
    """The header of a table that is being written."""
    return languages if all(languages) else ("source", "target")


def header_columns(path: Path, header: Row, options: ReadOptions) -> Columns:
    """For a row that is known to be a header."""
    _, columns = _header(path, [header], options)
    if not columns or max(columns) >= len(header[1]):
        raise ambiguous_columns(path, *header, options)
    options.tell_columns(_described(header[1], columns, is_header=True))
    return columns


def ambiguous_columns(path: Path, number: int, cells: list[str], options: ReadOptions) -> UserError:
    return UserError(
        f"{path}, line {number}: it is not clear which of {_listed(cells)} are the source and the target",
        "add a header that names them" if options.of_terms else "give their names or numbers, as in --columns=1,2",
    )


def _listed(cells: list[str]) -> str:
    shown = [f"{number} {cell.strip()[:30]!r}" for number, cell in enumerate(cells, 1) if cell.strip()]
    return ", ".join(shown[:30])


def _header(path: Path, top: list[Row], options: ReadOptions) -> tuple[int, Columns | None]:
    """How many rows the title and header take, and the columns if the header or the flag tells."""
    given = [name.strip() for name in options.columns]
    if given and (len(given) != 2 or given[0] == given[1] or {"", "0"} & set(given)):
        raise UserError(
            f"--columns={as_flag(options.columns)} does not name two columns",
            "give two names, or numbers from 1, as in 1,2",
        )
    if not all(name.isascii() and name.isdigit() for name in given):
        return _named_header(path, top, given, options)
    numbered = (int(given[0]) - 1, int(given[1]) - 1) if given else None
    reader, may_be_title = HeadingReader(options.source_lang, options.target_lang), True
    for end, (number, cells) in enumerate(top, 1):
        headings = {column: reader.read(cell.strip()) for column, cell in enumerate(cells) if cell.strip()}
        codes = {(column, cells[column]) for column, heading in headings.items() if heading.is_surely_language}
        if codes and end < len(top) and codes <= set(enumerate(top[end][1])):  # columns that give each row's languages
            break
        sources = columns_of_side(headings, "source", options.source_lang)
        targets = columns_of_side(headings, "target", options.target_lang)
        if may_be_title and targets and not sources:  # as in Term, Translation
            sources = {column for column, heading in headings.items() if heading.role == "text"}
        if sources and targets and len(sources | targets) > 1:
            if not numbered and not len(sources) == len(targets) == 1:
                raise ambiguous_columns(path, number, cells, options)
            return end, numbered or (sources.pop(), targets.pop())
        if len(headings) < 2 or not may_be_title:
            continue
        may_be_title = False
        if not all(heading.is_surely_language for heading in headings.values()):
            if not numbered and _is_backwards(headings, cells, sources, targets):
                raise UserError(
                    f"{path}, line {number}: {_listed(cells)} looks like a header that has the target first",
                    "name both columns by their languages, or as source and target",
                )
            continue
        if len({heading.language for heading in headings.values()}) == 1:  # as in OK, OK
            continue
        if numbered or not (options.source_lang or options.target_lang or options.of_terms):
            return end, numbered
        if len(headings) == 2 and len(sources | targets) == 1 and not (options.source_lang and options.target_lang):
            (source,), (target,) = sources or headings.keys() - targets, targets or headings.keys() - sources
            return end, (source, target)
        raise OtherLanguages(
            f"{path}, line {number}: the header names {', '.join(filter(None, map(str.strip, cells)))}",
            "write source and target there, as the model may not have these languages"
            if options.of_terms
            else "give two of those as --source_lang and --target_lang, or give --columns",
        )
    return 0, numbered


def _is_backwards(headings: dict[int, Heading], cells: list[str], sources: set[int], targets: set[int]) -> bool:
    """Whether a first row with one known heading, such as "German, Meaning", is against the usual order."""

    def names_language(column: int) -> bool:
        heading = headings[column]  # a bare code may be a word, as de is
        return heading.is_surely_language and not heading.has_other_words and len(cells[column].strip()) > 2

    return (0 in targets and names_language(0)) or (1 in sources and names_language(1))


def _named_header(path: Path, top: list[Row], given: list[str], options: ReadOptions) -> tuple[int, Columns]:
    source, target = (name.casefold() for name in given)
    for end, (number, cells) in enumerate(top, 1):
        names = [cell.strip().casefold() for cell in cells]
        if source in names and target in names:
            if names.count(source) + names.count(target) > 2:
                raise ambiguous_columns(path, number, cells, options)
            return end, (names.index(source), names.index(target))
    widest = max((cells for _, cells in top), key=lambda cells: sum(map(bool, cells)), default=[])
    raise UserError(f"{path}: no header has {given[0]} and {given[1]}", f"give --columns two of {_listed(widest)}")
