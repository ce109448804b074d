"""Finding the header, if there is one, among the first rows of a delimited file or a sheet."""

from collections import Counter

from whyword.data.columns import is_number, key, known_names
from whyword.data.request import Request
from whyword.errors import WhywordError, quoted_list

MAX_TITLE_ROWS = 20


def find_header(rows: list[list[str]], request: Request) -> tuple[list[str], int]:
    """A name for each column ("" where it has none), and the position of the first row of data."""
    start = _past_titles(rows)
    header = None if request.header is False else _header_row(rows, start, request)
    at = start if header is None else header
    if at:
        request.note(f"Rows above the table were skipped: {quoted_list(max(row, key=len) for row in rows[:at])}.")
    if header is None:
        if request.header is None:
            request.note("The first row was read as data; give --header if it names the columns.")
        widths = Counter(map(_used, rows[at:]))
        return [""] * max(widths, key=lambda width: (widths[width], -width)), at

    names, below = rows[at], rows[at + 1 :]
    if len(names) > 1 and len(below) > 2 and all(_used(row) == len(names) + 1 for row in below):
        raise WhywordError(
            f"Every row has one more cell than the header ({quoted_list(names)}). Name each column in it."
        )
    # A column without a name is real if most rows fill it. Otherwise texts spill into it.
    filled = [w for w in range(1, len(names) + 1) if 2 * sum(_used(row) >= w for row in below) > len(below)]
    return names[: max([_used(names), *filled])], at + 1


def _used(row: list[str]) -> int:
    return max((column + 1 for column, cell in enumerate(row) if cell), default=0)


def _past_titles(rows: list[list[str]]) -> int:
    """A title fills one cell, so a table of several columns starts at the first row that fills more."""
    wide = [sum(map(bool, row)) > 1 for row in rows]
    start = wide.index(True) if any(wide[: MAX_TITLE_ROWS + 1]) else 0
    return start if 10 * sum(wide[start:]) >= 8 * len(wide[start:]) else 0


def _header_row(rows: list[list[str]], start: int, request: Request) -> int | None:
    known = known_names(request)
    hits = [known & {key(cell) for cell in row} for row in rows[: MAX_TITLE_ROWS + 1]]
    for at, names in enumerate(hits):
        if len(names) > 1:
            return at
    # One name is less sure: a title, a label or a short text may read "review" too.
    if hits[start] and not _repeats(rows[start], rows[start + 1 :]):
        return start
    for at, names in enumerate(hits):
        if names and len(rows[at]) == 1 and (at == 0 or names == {"text"}):
            return at
    return start if request.header or _looks_like_names(rows[start], rows[start + 1 :]) else None


def _repeats(row: list[str], below: list[list[str]]) -> bool:
    """Whether a cell comes again further down its column, as labels do and names do not."""
    return any(a and a == b for other in below if other != row for a, b in zip(row, other, strict=False))


def _looks_like_names(row: list[str], below: list[list[str]]) -> bool:
    cells = [cell for cell in row if cell]
    counted = cells == [str(number) for number in range(len(cells))]  # As pandas names columns.
    if counted and len(cells) > 1:
        return True
    if not below or _repeats(row, below) or any(is_number(c) or len(c.split()) > 3 for c in cells):
        return False
    for column, name in enumerate(row):
        values = [other[column] for other in below if column < len(other) and other[column]]
        if name and values and (all(map(is_number, values)) or 2 * len(set(values)) <= len(values)):
            return True
    if any(cell[-1] in ".!?" for cell in cells):
        return False
    raise WhywordError(
        f"Cannot tell whether the first row ({quoted_list(cells)}) is a header. Give --header or --no-header."
    )
