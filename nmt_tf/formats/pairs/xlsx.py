"""Excel workbooks."""

import contextlib
import itertools
import logging
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from nmt_tf.errors import UserError
from nmt_tf.formats.compression import check_ratio
from nmt_tf.formats.control_characters import as_xml_text
from nmt_tf.formats.entries import Entry, Format, Languages, ReadOptions, TextPairs
from nmt_tf.formats.pairs.table import Row, header_for, read_table

if TYPE_CHECKING:
    from openpyxl.worksheet._read_only import ReadOnlyWorksheet

_log = logging.getLogger(__name__)
_ROWS_JUDGED = 100


def read_xlsx(path: Path, options: ReadOptions) -> Iterator[Entry]:
    return read_table(path, _rows(path, options), options)


def _rows(path: Path, options: ReadOptions) -> Iterator[Row]:
    import openpyxl  # slow to load

    warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which hold no text
    with path.open("rb") as stream:
        try:
            for member in zipfile.ZipFile(stream).infolist():
                check_ratio(path, member.compress_size, member.file_size, "if it is one, save it as CSV")
            with contextlib.closing(openpyxl.load_workbook(stream, read_only=True, data_only=True)) as book:
                yield from _sheet_rows(path, {sheet.title: _cells(sheet) for sheet in book.worksheets}, options)
        except (UserError, MemoryError):
            raise
        except Exception as error:  # zipfile and openpyxl meet damage with a dozen kinds of exception
            raise UserError(f"{path}: not a whole .xlsx file ({error})", "save it again, without a password") from None


def _sheet_rows(path: Path, sheets: dict[str, Iterator[Row]], options: ReadOptions) -> Iterator[Row]:
    tops = {name: top for name, rows in sheets.items() if (top := list(itertools.islice(rows, _ROWS_JUDGED)))}
    chosen = [name for name in tops if not options.sheet or name.casefold() == options.sheet.casefold()]
    tables = [name for name in chosen if any(sum(map(bool, cells)) > 1 for _, cells in tops[name])]
    if len(chosen) > len(tables) == 1:  # the others have one column, as a sheet of instructions has
        chosen = tables
        _log.warning("Of %s, only the sheet %r is read, as no other has two columns.", path, chosen[0])
    if tops and len(chosen) != 1:
        remedy = "save the one with the terms as a file of its own" if options.of_terms else "give one as --sheet"
        raise UserError(f"{path}: has the sheets {', '.join(map(repr, tops))}", remedy)
    return itertools.chain(tops[chosen[0]], sheets[chosen[0]]) if chosen else iter(())


def _cells(sheet: "ReadOnlyWorksheet") -> Iterator[Row]:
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
