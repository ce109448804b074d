"""Finding the header, if there is one, among the first rows of a delimited file or a sheet."""

import re
from itertools import zip_longest
from statistics import median_low, multimode

from whyword.data.columns import LABEL_NAMES, filled_columns, has_few_values, header_names, is_number, normalize_name
from whyword.data.context import ReadContext
from whyword.errors import WhywordError, quoted_list

# How many rows of titles or export details may stand above a table.
MAX_TITLE_ROWS = 20
# A table has several columns if at least this percentage of its rows fills more than one cell.
_WIDE_ROWS_PERCENT = 80
# A longer cell is a text, not a column's name.
_MAX_WORDS_IN_NAME = 3
# In fewer rows, an extra cell in each may be only a comma in its text.
_MIN_ROWS_TO_DOUBT_HEADER = 3
_NUMBER_IN_ANY_FORM = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?", re.IGNORECASE)
_ONE_WORD_OR_NONE = re.compile(r"([\w.-]*\w)?", re.ASCII)


def find_header(rows: list[list[str]], context: ReadContext) -> tuple[list[str], int]:
    """Return the names of the columns, with "" for one that has none, and the index of the first row of data."""
    start, has_header = _count_title_rows(rows), False
    if context.header is not False:
        start, has_header = _find_table_start(rows, start, context)
    if titles := [max(row, key=len) for row in rows[:start]]:
        context.note(f"Rows above the table were skipped: {quoted_list(titles)}.")
    # The number of cells in each row, up to the last one that is filled.
    widths = [max((column + 1 for column, cell in enumerate(row) if cell), default=0) for row in rows[start:]]
    if not has_header:
        if context.header is None:
            context.note("The first row was read as data; give --header if it names the columns.")
        return [""] * min(multimode(widths)), start

    header, widths_below = rows[start], widths[1:]
    if len(header) > 1 and len(widths_below) >= _MIN_ROWS_TO_DOUBT_HEADER and set(widths_below) == {len(header) + 1}:
        raise WhywordError(f"Every row has one more cell than the header ({quoted_list(header)}). Name each column.")
    # A last column without a name is real if most rows fill it. Otherwise texts spill into it.
    return header[: max(widths[0], median_low(widths_below or [0]))], start + 1


def check_no_units(rows: list[list[str]], label_column: int | None) -> None:
    """Refuse a first row of data that has words over the columns of numbers, and no label of the rows below."""
    columns = list(zip_longest(*rows, fillvalue=""))
    has_label = any(at == label_column and top and top in below for at, (top, *below) in enumerate(columns))
    if has_label or len(rows) < _MIN_ROWS_TO_DOUBT_HEADER:
        return
    over_numbers = [top for top, *below in columns if top and any(below) and all(map(is_number, filter(None, below)))]
    if over_numbers and not any(map(_NUMBER_IN_ANY_FORM.fullmatch, over_numbers)):
        raise WhywordError(
            f"The row under the header ({quoted_list(filter(None, rows[0]))}) has words where the others have numbers. "
            "If it gives units, delete it. If it is data, give --header."
        )


def _count_title_rows(rows: list[list[str]]) -> int:
    """Count the rows above the table. A title fills one cell, whereas most rows of a table fill several."""
    is_wide = [sum(map(bool, row)) > 1 for row in rows]
    titles = is_wide.index(True) if any(is_wide[: MAX_TITLE_ROWS + 1]) else 0
    return titles if 100 * sum(is_wide) >= _WIDE_ROWS_PERCENT * (len(rows) - titles) else 0


def _find_table_start(rows: list[list[str]], titles: int, context: ReadContext) -> tuple[int, bool]:
    """Return the table's first row, and whether it is a header. Usual column names decide, and else how it looks."""
    usual_names = header_names(context)
    names_by_row = [usual_names.intersection(map(normalize_name, row)) for row in rows[: MAX_TITLE_ROWS + 1]]
    for index, names in enumerate(names_by_row):
        if len(names) > 1:
            return index, True

    # One name is less sure: a title, a label or a short text may read "review" too. Labels come again further down
    # their column, and names do not, unless the whole header is repeated.
    row, *below = rows[titles:]
    columns = filled_columns([[""] * len(row), *(lower for lower in below if lower != row)])[: len(row)]
    repeats = any(cell in cells for cell, cells in zip(row, columns, strict=True))
    if names_by_row[titles] and not repeats:
        is_header = None if _may_be_text_and_label(row, columns, context) else True
    else:
        for index, names in enumerate(names_by_row):
            if names and len(rows[index]) == 1 and (index == 0 or names == {"text"}):
                return index, True
        filled = list(filter(None, row))
        is_pandas_default = len(filled) > 1 and filled == list(map(str, range(len(filled))))
        is_header = is_pandas_default or (bool(below) and not repeats and _are_names(row, columns))
    if is_header is None and not context.header:
        cells = quoted_list(filter(None, row))
        raise WhywordError(f"Cannot tell whether the first row ({cells}) is a header. Give --header or --no-header.")
    return titles, bool(context.header or is_header)


def _are_names(row: list[str], columns: list[list[str]]) -> bool | None:
    """Whether a row with no usual name differs from the `columns` below as a header would. None if that is unclear."""
    if any(is_number(cell) or len(cell.split()) > _MAX_WORDS_IN_NAME for cell in row):
        return False
    for name, cells in zip(row, columns, strict=True):
        # A name that stands over numbers, or over a few classes, is not one of them.
        if name and cells and (all(map(is_number, cells)) or has_few_values(cells)):
            return True
    return False if any(cell.endswith((".", "!", "?")) for cell in row) else None


def _may_be_text_and_label(row: list[str], columns: list[list[str]], context: ReadContext) -> bool:
    """Whether a row's one usual name, such as "question", may be the class of a text beside it."""
    names = list(map(normalize_name, row))
    if {*LABEL_NAMES, "id", "split", *map(normalize_name, context.requested_columns)}.intersection(names):
        return False
    named = next(column for column, name in enumerate(names) if name in header_names(context))
    longest = max(range(len(row)), key=lambda column: sum(map(len, columns[column])))
    # A name for texts should stand over the texts.
    return not (named == longest or all(map(is_number, columns[named])) or _ONE_WORD_OR_NONE.fullmatch(row[longest]))
