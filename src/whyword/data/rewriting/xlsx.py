"""Writing a workbook as plain values, so that nothing in it refers to a row that has moved."""

import io
import re
from typing import IO, Any

import openpyxl
from openpyxl.cell import WriteOnlyCell

from whyword.data.rewriting.edits import Edit, Edits
from whyword.data.xlsx import open_workbook
from whyword.errors import WhywordError

# Excel's limits.
_MAX_CELL_CHARACTERS = 32_767
_MAX_ROWS = 1_048_576
# What XML cannot hold or reads as something else, and the start of what would read as an escape.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
PLAIN_VALUES = (
    "The new workbook holds every sheet as plain values. Formulas became their results, which do not follow the "
    "changes. Styles, merges, filters, links, comments, charts and drawings such as text boxes are left out."
)


def fits_in_cell(text: str) -> bool:
    return len(_escape(text)) <= _MAX_CELL_CHARACTERS


def check_formulas(source: IO[bytes]) -> None:
    """Raise if a formula has no result to stand in its place."""
    results = open_workbook(source, read_only=False, dates_as_numbers=True)
    for sheet in openpyxl.load_workbook(source, read_only=True).worksheets:
        sheet.reset_dimensions()
        for formula in (cell for row in sheet.rows for cell in row if cell.data_type == "f"):
            result = results[sheet.title][formula.coordinate]
            # The type "str" marks a result that is an empty text.
            if result.value is None and result.data_type != "str":
                raise WhywordError(
                    f"The formula in {formula.coordinate} of the sheet {sheet.title!r} has no stored result. "
                    "Open the workbook in a spreadsheet program, and save it again."
                )


def write(source: IO[bytes], out: IO[bytes], edits: Edits) -> None:
    old_book, book = open_workbook(source, read_only=False, dates_as_numbers=True), openpyxl.Workbook()
    book.remove(book.active)
    book.epoch = old_book.epoch
    for old in old_book.worksheets:
        is_data = old.title in edits.table.keys
        _copy_sheet(old, book.create_sheet(old.title), edits if is_data else edits._replace(by_row=[]))
    # A zip file is written with jumps back, which a gzip stream cannot make.
    content = io.BytesIO()
    book.save(content)
    out.write(content.getvalue())


def _copy_sheet(old_sheet: Any, sheet: Any, edits: Edits) -> None:
    sheet.sheet_state = old_sheet.sheet_state
    for letter, old in old_sheet.column_dimensions.items():
        new = sheet.column_dimensions[letter]
        new.min, new.max, new.width, new.hidden = old.min, old.max, old.width, old.hidden
    rows = list(edits.match(old_sheet.rows))
    if len(rows) > _MAX_ROWS:
        raise WhywordError(f"A sheet holds {_MAX_ROWS:,} rows, but {len(rows):,} are needed. Save it as CSV.")
    # The rows above the first one that moves stay where they were.
    first_moved = next((line for line, (cells, _) in enumerate(rows, 1) if cells[0].row != line), _MAX_ROWS + 1)
    for merged in old_sheet.merged_cells.ranges:
        if merged.max_row > merged.min_row and merged.max_row >= first_moved:
            raise WhywordError(f"The cells {merged} are merged across rows that would move. Unmerge them.")
    for line, (cells, edit) in enumerate(rows, start=1):
        sheet.append([_new_cell(sheet, cell, edit, edits) for cell in cells])
        if old_sheet.row_dimensions[cells[0].row].hidden and not (edit and edit.is_added):
            sheet.row_dimensions[line].hidden = True


def _new_cell(sheet: Any, old: Any, edit: Edit | None, edits: Edits) -> Any:
    value, kind, column = old.value, old.data_type, old.column - 1
    if edit and column in edit.texts:
        value, kind = _escape(edit.texts[column]), "s"
    elif value is None or (edit and edit.is_added and column not in edits.kept_columns):
        return None
    elif kind == "s":
        value = value.replace("\r", _escape("\r"))  # All else is still escaped.
    elif kind == "n":
        value = repr(value)  # openpyxl would round a number to 16 digits, but writes a string as it is.
    if kind == "s" and len(value) > _MAX_CELL_CHARACTERS:
        raise WhywordError(f"The text in {old.coordinate} is too long for a cell. Save the sheet as CSV.")
    cell = WriteOnlyCell(sheet, value)
    cell.data_type = kind  # Or else "=1+1" would be a formula, and "#N/A" an error.
    cell.number_format = old.number_format
    return cell


def _escape(text: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
