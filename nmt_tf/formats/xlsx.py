"""Excel workbooks."""

import contextlib
import itertools
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nmt_tf.errors import UserError
from nmt_tf.formats.compression import check_ratio
from nmt_tf.formats.control_characters import as_xml_text
from nmt_tf.formats.entries import Entry, Format, Languages, ReadOptions, TextPairs
from nmt_tf.formats.table import Row, header_for, read_table

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, IndexError, SyntaxError, TypeError, ValueError)


def read_xlsx(path: Path, options: ReadOptions) -> Iterator[Entry]:
    return read_table(path, _rows(path, options), options)


def _rows(path: Path, options: ReadOptions) -> Iterator[Row]:
    import openpyxl  # slow to load

    warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which hold no text
    try:
        with path.open("rb") as stream:
            for member in zipfile.ZipFile(stream).infolist():
                check_ratio(path, member.compress_size, member.file_size, "if it is one, save it as CSV")
            with contextlib.closing(openpyxl.load_workbook(stream, read_only=True, data_only=True)) as book:
                yield from _sheet_rows(path, {sheet.title: _cells(sheet) for sheet in book.worksheets}, options)
    except UserError:
        raise
    except _DAMAGE as error:
        raise UserError(f"{path}: not a whole .xlsx file ({error})", "save it again, without a password") from None


def _sheet_rows(path: Path, sheets: dict[str, Iterator[Row]], options: ReadOptions) -> Iterator[Row]:
    wanted = options.sheet
    first_rows = {name: row for name, rows in sheets.items() if (row := next(rows, None))}
    chosen = [name for name in first_rows if not wanted or name.casefold() == wanted.casefold()]
    if first_rows and len(chosen) != 1:
        remedy = "save the one with the terms as a file of its own" if options.of_terms else "give one as --sheet"
        raise UserError(f"{path}: has the sheets {', '.join(map(repr, first_rows))}", remedy)
    return itertools.chain([first_rows[chosen[0]]], sheets[chosen[0]]) if chosen else iter(())


def _cells(sheet: Any) -> Iterator[Row]:
    from openpyxl.cell.cell import ERROR_CODES
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # some programs record too small a range
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        if any(cells := ["" if value in (None, *ERROR_CODES) else unescape(str(value)).strip() for value in values]):
            yield number, cells


def write_xlsx(path: Path, pairs: TextPairs, languages: Languages) -> None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in itertools.chain([header_for(languages)], pairs):
        cells = [WriteOnlyCell(sheet, as_xml_text(text)) for text in row]
        for cell in cells:
            cell.data_type = "s"  # or text that begins with = would be a formula
        sheet.append(cells)
    book.save(path)


XLSX = Format((".xlsx", ".xlsm"), read_xlsx, write_xlsx)
