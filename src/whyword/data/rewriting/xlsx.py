"""Writing a workbook, which is held in memory. What openpyxl cannot read, such as a drawing, is lost."""

import io
import re
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from typing import IO, Any

from whyword.data.context import DataFormat
from whyword.data.layouts import Sheet
from whyword.data.rewriting.writer import NewCells, RowEdit, Writer, can_encode
from whyword.data.rows import DataRow
from whyword.errors import WhywordError

# Excel's limits.
_MAX_CELL_CHARACTERS = 32_767
_MAX_ROWS = 1_048_576
# What XML cannot hold or reads as something else, and the start of what would read as an escape.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
# openpyxl's types of cell.
_FORMULA = "f"
_STRING = "s"


@dataclass(frozen=True)
class SheetWriter(Writer):
    layout: Sheet

    @property
    def format(self) -> DataFormat:
        return "xlsx"

    @property
    def suffixes(self) -> tuple[str, ...]:
        return (".xlsx",)

    def storable(self, text: str) -> str | None:
        fits = len(_escape(text)) <= _MAX_CELL_CHARACTERS
        return text if fits and can_encode(text, "utf-8") else None

    def write(self, source: IO[bytes], out: IO[bytes], edits: Iterator[RowEdit]) -> None:
        import openpyxl

        book = openpyxl.load_workbook(source, rich_text=True)
        self._edit_sheet(book[self.layout.title], list(edits))
        if any(map(_has_formulas, book.worksheets)):
            self.context.note(
                "Formulas have no results until a spreadsheet program saves the new file. "
                "Check those that refer to other rows: they do not follow rows that moved."
            )
        # A zip file is written with jumps back, which a gzip stream cannot make.
        content = io.BytesIO()
        book.save(content)
        out.write(content.getvalue())

    def _edit_sheet(self, sheet: Any, edits: list[RowEdit]) -> None:
        _check_rows_can_move(sheet, edits)
        edits_by_line = {edit.row.line: edit for edit in edits}
        # Inserting and deleting rows one by one takes quadratic time, so the sheet is emptied and filled again.
        old_rows = list(sheet.iter_rows())
        sheet.delete_rows(1, len(old_rows))
        new_rows: list[list[Any]] = []
        last_new_line = {}
        for line, old_cells in enumerate(old_rows, start=1):
            edit = edits_by_line.get(line)
            if edit is None:
                new_rows.append([_copy_cell(cell, len(new_rows) + 1) for cell in old_cells])
            else:
                for new_cells in edit.versions:
                    new_rows.append(self._edit_row(old_cells, edit.row, new_cells, len(new_rows) + 1))
            last_new_line[line] = len(new_rows)
        if len(new_rows) > _MAX_ROWS:
            raise WhywordError(f"A sheet holds {_MAX_ROWS:,} rows, but {len(new_rows):,} are needed. Save it as CSV.")
        for cells in new_rows:
            sheet.append(cells)
        _resize_tables(sheet, last_new_line)

    def _edit_row(self, old_cells: tuple[Any, ...], row: DataRow, new_cells: NewCells, line: int) -> list[Any]:
        from openpyxl.formula.translate import Translator

        roles = self.schema.roles
        columns_read = {roles.text, roles.pair, roles.label, roles.split, *roles.classes.values()}
        cells = [_copy_cell(cell, line) for cell in old_cells]
        for column, (cell, old_cell) in enumerate(zip(cells, old_cells, strict=True)):
            if column in new_cells:
                _set_value(cell, new_cells[column])
            elif cell.data_type == _FORMULA and column in columns_read:
                # openpyxl saves a formula without its result, so the text or label would read as empty.
                _set_value(cell, row.cells[column])
                self.context.note("Formulas that gave texts, labels or splits were written as their results.")
            elif cell.data_type == _FORMULA and isinstance(cell.value, str):
                cell.value = Translator(cell.value, old_cell.coordinate).translate_formula(cell.coordinate)
        return cells


def _check_rows_can_move(sheet: Any, edits: list[RowEdit]) -> None:
    first_line = edits[0].row.line
    for merged in sheet.merged_cells.ranges:
        if merged.max_row >= first_line:
            raise WhywordError(
                f"Cannot write back sheet {sheet.title!r}, because the cells {merged} below its header are merged. "
                "Unmerge them, or save the sheet as CSV."
            )


def _copy_cell(old_cell: Any, line: int) -> Any:
    from openpyxl.cell import MergedCell

    if isinstance(old_cell, MergedCell):
        return None
    cell = copy(old_cell)
    cell.row = line
    if cell.hyperlink is not None:
        cell.hyperlink = copy(cell.hyperlink)  # A link records its cell's address.
    if cell.data_type == _STRING and isinstance(cell.value, str) and "\r" in cell.value:
        cell.value = cell.value.replace("\r", _escape("\r"))
        cell.data_type = _STRING
    return cell


def _set_value(cell: Any, value: object) -> None:
    if isinstance(value, str):
        cell.value = _escape(value)
        cell.data_type = _STRING  # Or else "=1+1" would be a formula, and "#N/A" an error.
    else:
        cell.value = value


def _escape(text: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def _resize_tables(sheet: Any, last_new_line: dict[int, int]) -> None:
    """Make each table and filter end at the row where it did, or at that row's last copy."""
    from openpyxl.worksheet.cell_range import CellRange

    tables = list(sheet.tables.values())
    for area in [sheet.auto_filter, *tables, *(table.autoFilter for table in tables)]:
        if area is not None and area.ref:
            cells = CellRange(area.ref)
            cells.max_row = max(cells.min_row, last_new_line.get(cells.max_row, cells.max_row))
            area.ref = cells.coord


def _has_formulas(sheet: Any) -> bool:
    return any(cell.data_type == _FORMULA for row in sheet.iter_rows() for cell in row)
