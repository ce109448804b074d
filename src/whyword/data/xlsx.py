"""Excel workbooks, of which one sheet is read."""

from itertools import islice
from typing import IO, Any

from whyword.data.columns import ReadContext, header_names, normalize_name
from whyword.data.rows import Row, Table
from whyword.data.table import MAX_TITLE_ROWS


def read_xlsx(file: IO[bytes], context: ReadContext) -> Table:
    """Read the first visible sheet with a usual column name, or else the first with any cells."""
    from openpyxl.utils.escape import unescape

    book = open_workbook(file, read_only=True)
    sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    for sheet in sheets:
        sheet.reset_dimensions()  # Some programs write a wrong size, which would cut the rows short.
    best_sheet = max(sheets, key=lambda sheet: _rank_sheet(sheet, header_names(context)))
    if len(sheets) > 1:
        context.note(f"Of {len(sheets)} sheets, only {best_sheet.title!r} was read.")
    # Excel stores a control character as an escape such as _x000D_, and a _ that would start one as _x005F_.
    values = ([unescape(cell) if isinstance(cell, str) else cell for cell in row] for row in best_sheet.values)
    # openpyxl fills in the rows that the file leaves out, so the count is the sheet's row number.
    rows = (Row(cells, line) for line, cells in enumerate(values, start=1))
    return Table(rows, "xlsx", keys=(best_sheet.title,))


def open_workbook(file: IO[bytes], *, read_only: bool, dates_as_numbers: bool = False) -> Any:
    """Open a workbook with its texts still escaped, since openpyxl would undo only some escapes, and lose others."""
    from openpyxl.cell.text import Text
    from openpyxl.reader.excel import ExcelReader
    from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
    from openpyxl.xml.functions import iterparse

    class EscapedTextReader(ExcelReader):  # type: ignore[misc]  # openpyxl has no types.
        def read_strings(self) -> None:
            for part in self.package.findall(SHARED_STRINGS):
                with self.archive.open(part.PartName.removeprefix("/")) as source:
                    for _, node in iterparse(source):
                        if node.tag == f"{{{SHEET_MAIN_NS}}}si":
                            self.shared_strings.append(Text.from_tree(node).content)
                            node.clear()

        def read_worksheets(self) -> None:
            if dates_as_numbers:
                # openpyxl rounds a date, and makes an error of a number that is too large for one.
                self.wb._date_formats = set()  # noqa: SLF001 (it has no option for this)
            super().read_worksheets()

    reader = EscapedTextReader(file, read_only=read_only, data_only=True)
    reader.read()
    return reader.wb


def _rank_sheet(sheet: Any, usual_names: set[str]) -> tuple[bool, bool]:
    """Whether its first rows have a usual column name, and whether they have any cell."""
    top_cells = [str(cell) for row in islice(sheet.values, MAX_TITLE_ROWS + 1) for cell in row if cell is not None]
    return not usual_names.isdisjoint(map(normalize_name, top_cells)), bool(top_cells)
