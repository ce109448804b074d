"""Finding the header, if there is one, among the first rows of a delimited file or a sheet."""

import re
from itertools import zip_longest
from statistics import multimode

from whyword.data.columns import LABEL_NAMES, ColumnRoles, header_names, is_number, normalize_name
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
    table_start = _count_title_rows(rows)
    header_row = None if context.header is False else _find_header_row(rows, table_start, context)
    if header_row is not None:
        table_start = header_row
    if table_start > 0:
        titles = [max(row, key=len) for row in rows[:table_start]]
        context.note(f"Rows above the table were skipped: {quoted_list(titles)}.")

    if header_row is None:
        if context.header is None:
            context.note("The first row was read as data; give --header if it names the columns.")
        return [""] * min(multimode(map(_filled_width, rows[table_start:]))), table_start
    return _column_names(rows[header_row], rows[header_row + 1 :]), header_row + 1


def check_no_units(rows: list[list[str]], roles: ColumnRoles) -> None:
    """Refuse a first row of data that has words over the columns of numbers, and no label of the rows below."""
    columns = list(zip_longest(*rows, fillvalue=""))
    if len(rows) < _MIN_ROWS_TO_DOUBT_HEADER:
        return
    if roles.label is not None and roles.label < len(columns):
        label, *labels_below = columns[roles.label]
        if label and label in labels_below:
            return
    over_numbers = [top for top, *below in columns if top and any(below) and all(map(is_number, filter(None, below)))]
    if over_numbers and not any(map(_NUMBER_IN_ANY_FORM.fullmatch, over_numbers)):
        raise WhywordError(
            f"The row under the header ({quoted_list(filter(None, rows[0]))}) has words where the others have numbers. "
            "If it gives units, delete it. If it is data, give --header."
        )


def _filled_width(row: list[str]) -> int:
    """The number of cells up to the last one that is filled."""
    return max((column + 1 for column, cell in enumerate(row) if cell), default=0)


def _column_names(header: list[str], rows_below: list[list[str]]) -> list[str]:
    """The header's cells, without the empty ones at its end that stand over no real column."""
    widths = [_filled_width(row) for row in rows_below]
    lacks_a_name = len(widths) >= _MIN_ROWS_TO_DOUBT_HEADER and set(widths) == {len(header) + 1}
    if len(header) > 1 and lacks_a_name:
        raise WhywordError(
            f"Every row has one more cell than the header ({quoted_list(header)}). Name each column in it."
        )
    # A column without a name is real if most rows fill it. Otherwise texts spill into it.
    count = _filled_width(header)
    while count < len(header) and 2 * sum(width > count for width in widths) > len(widths):
        count += 1
    return header[:count]


def _count_title_rows(rows: list[list[str]]) -> int:
    """Count the rows above the table. A title fills one cell, whereas most rows of a table fill several."""
    is_wide = [sum(map(bool, row)) > 1 for row in rows]
    if not any(is_wide[: MAX_TITLE_ROWS + 1]):
        return 0
    first_wide = is_wide.index(True)
    rest = is_wide[first_wide:]
    mostly_wide = 100 * sum(rest) >= _WIDE_ROWS_PERCENT * len(rest)
    return first_wide if mostly_wide else 0


def _find_header_row(rows: list[list[str]], table_start: int, context: ReadContext) -> int | None:
    """Return the index of the header, or None. Usual column names decide, and else how the first row looks."""
    usual_names = header_names(context)
    names_by_row = [usual_names.intersection(map(normalize_name, row)) for row in rows[: MAX_TITLE_ROWS + 1]]
    for index, names in enumerate(names_by_row):
        if len(names) > 1:
            return index

    first_row, rows_below = rows[table_start], rows[table_start + 1 :]
    # One name is less sure: a title, a label or a short text may read "review" too.
    if names_by_row[table_start] and not _repeats_below(first_row, rows_below):
        if context.header is None and _may_be_text_and_label(first_row, rows_below, context):
            raise _unclear_header_error(first_row)
        return table_start
    for index, names in enumerate(names_by_row):
        is_lone_name = bool(names) and len(rows[index]) == 1
        if is_lone_name and (index == 0 or names == {"text"}):
            return index
    if context.header or _looks_like_header(first_row, rows_below):
        return table_start
    return None


def _repeats_below(row: list[str], rows_below: list[list[str]]) -> bool:
    """Whether a cell comes again further down its column, as labels do and names do not."""
    other_rows = (lower for lower in rows_below if lower != row)  # The header itself may be repeated.
    return any(cell and cell == below for lower in other_rows for cell, below in zip(row, lower, strict=False))


def _looks_like_header(row: list[str], rows_below: list[list[str]]) -> bool:
    """Whether a row with no usual name differs from those below as a header would. Raises if that is unclear."""
    cells = [cell for cell in row if cell]
    default_pandas_names = [str(number) for number in range(len(cells))]
    if len(cells) > 1 and cells == default_pandas_names:
        return True
    if not rows_below or _repeats_below(row, rows_below):
        return False
    if any(is_number(cell) or len(cell.split()) > _MAX_WORDS_IN_NAME for cell in cells):
        return False
    for name, values in zip(row, _filled_columns(rows_below), strict=False):
        # A name that stands over numbers, or over a few classes, is not one of them.
        if name and values and (all(map(is_number, values)) or 2 * len(set(values)) <= len(values)):
            return True
    if any(cell[-1] in ".!?" for cell in cells):
        return False
    raise _unclear_header_error(row)


def _may_be_text_and_label(row: list[str], rows_below: list[list[str]], context: ReadContext) -> bool:
    """Whether a row's one usual name, such as "question", may be the class of a text beside it."""
    sure_names = {*LABEL_NAMES, "id", "split", *map(normalize_name, context.requested_columns)}
    if not rows_below or not sure_names.isdisjoint(map(normalize_name, row)):
        return False
    usual_names = header_names(context)
    cells_below = [[lower[column] for lower in rows_below if column < len(lower)] for column in range(len(row))]
    name_column = next(column for column, cell in enumerate(row) if normalize_name(cell) in usual_names)
    longest_column = max(range(len(row)), key=lambda column: sum(map(len, cells_below[column])))
    # A name for texts should stand over the texts.
    if name_column == longest_column or all(map(is_number, cells_below[name_column])):
        return False
    return not _ONE_WORD_OR_NONE.fullmatch(row[longest_column])


def _unclear_header_error(row: list[str]) -> WhywordError:
    cells = quoted_list(filter(None, row))
    return WhywordError(f"Cannot tell whether the first row ({cells}) is a header. Give --header or --no-header.")


def _filled_columns(rows: list[list[str]]) -> list[list[str]]:
    return [list(filter(None, column)) for column in zip_longest(*rows)]
