"""Writing CSV and its relatives. Only a changed cell is spelled anew, so the others keep even their quotes."""

import re
from dataclasses import dataclass
from functools import cached_property

from whyword.data.context import DataFormat
from whyword.data.layouts import Delimited
from whyword.data.rewriting.lines import on_one_line
from whyword.data.rewriting.text_files import LineWriter
from whyword.data.rewriting.writer import NewCells, can_encode
from whyword.data.rows import DataRow

# More than this dialect needs: bare, any of these could make a reader detect another dialect.
_SAFER_IN_QUOTES = re.compile(r"""[,;|\t"'\\\r\n]|^\s|\s$""")


@dataclass(frozen=True)
class DelimitedWriter(LineWriter):
    layout: Delimited

    @property
    def format(self) -> DataFormat:
        if not self.layout.quote:
            return "unquoted"
        return "tsv" if self.layout.delimiter == "\t" else "csv"

    @property
    def suffixes(self) -> tuple[str, ...]:
        return (".tsv", ".txt") if self.layout.delimiter == "\t" else (".csv", ".txt")

    def storable(self, text: str) -> str | None:
        if not can_encode(text, self.encoding):
            return None
        # In quotes, tabs beside line breaks look like rows that a stray quote has swallowed.
        if self.layout.may_have_bare_quotes or not self._may_add_quotes:
            text = text.replace(self.layout.delimiter, " ")
        if self._may_add_quotes:
            return text
        if self.layout.quote and text.startswith(self.layout.quote):
            text = " " + text  # Or else the quote would open the cell.
        return on_one_line(text)

    def edit_record(self, record: str, row: DataRow, new_cells: NewCells) -> str:
        cells = self._split_as_spelled(record)
        for column, text in new_cells.items():
            cells += [""] * (column + 1 - len(cells))
            cells[column] = self._spell(text, cells[column])
        width = len(row.cells)
        if width - 1 in new_cells:
            # Any cells past the last column had spilled from the old text.
            cells[width:] = [""] * len(cells[width:])
        return self.layout.delimiter.join(cells)

    @property
    def _may_add_quotes(self) -> bool:
        """Whoever reads a file of tabs that has no quoted cell may well take quotes for text."""
        if self.layout.may_have_bare_quotes and not self.layout.has_quoted_cells:
            return False
        return bool(self.layout.quote)

    @cached_property
    def _cell_pattern(self) -> re.Pattern[str]:
        """One cell as the file spells it. The csv module gives only its value."""
        quote = self.layout.quote
        escaped = r"\\.|" if self.layout.escape else ""
        bare_cell = rf"(?:{escaped}[^{re.escape(self.layout.delimiter)}])*+"
        if not quote:
            return re.compile(bare_cell, re.DOTALL)
        spaces = " *" if self.layout.skips_spaces else ""
        quoted_cell = rf"{spaces}{quote}(?:{escaped}{quote}{quote}|[^{quote}])*+{quote}"
        return re.compile(f"(?:{quoted_cell})?{bare_cell}", re.DOTALL)

    def _split_as_spelled(self, record: str) -> list[str]:
        cells = []
        start = 0
        while start <= len(record):
            cell = self._cell_pattern.match(record, start)
            assert cell is not None  # The pattern also matches an empty cell.
            cells.append(cell[0])
            start = cell.end() + len(self.layout.delimiter)
        return cells

    def _spell(self, text: str, old_cell: str) -> str:
        quote, escape = self.layout.quote, self.layout.escape
        old_content = old_cell.lstrip(" ") if self.layout.skips_spaces else old_cell
        padding = old_cell.removesuffix(old_content)
        if escape:
            text = text.replace(escape, escape + escape)
        if not self._may_add_quotes:
            return padding + text
        needs_quotes = self.layout.delimiter in text or _SAFER_IN_QUOTES.search(text)
        if needs_quotes or old_content.startswith(quote):
            inner_quote = (escape or quote) + quote
            text = quote + text.replace(quote, inner_quote) + quote
        return padding + text
