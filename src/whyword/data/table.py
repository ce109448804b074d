"""The rows of a table, whatever format held it."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import NamedTuple

from whyword.data.columns import Columns, choose_columns, is_number
from whyword.data.header import find_header
from whyword.data.request import Request, Row
from whyword.errors import WhywordError, quoted_list
from whyword.text.inputs import is_empty, is_missing, to_label

PREVIEW_ROWS = 1000
_TOTAL = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt)\W*", re.IGNORECASE)
Cells = Sequence[object]


class Table(NamedTuple):
    rows: Iterator[Cells]
    names: list[str] | None = None  # None where the header, if there is one, is among the rows.
    delimiter: str | None = None


def table_rows(table: Table, request: Request) -> Iterator[Row]:
    rows = (cells for cells in table.rows if not all(map(is_empty, cells)) and not _is_fence(cells))
    first = list(islice(rows, PREVIEW_ROWS))
    if not first:
        return
    preview = [[to_label(cell) or "" for cell in cells] for cells in first]
    names, start, header = table.names, 0, None
    if names is None:
        names, start = find_header(preview, request)
        header = first[start - 1] if any(names) else None
    if start == len(first):
        return
    columns = choose_columns(names, preview[start:], request)

    width = len(names)
    spills = table.delimiter is not None and columns.last_text == width - 1
    counts: Counter[str] = Counter()
    labels: set[str | None] = set()
    for cells, following in pairwise(chain(first[start:], rows, [()])):
        if not following and table.names is None and _is_total(cells, columns, labels):
            request.note(
                f"The last row was taken for totals, and dropped: {quoted_list(cell for cell in cells if cell)}."
            )
            break
        if cells == header:
            counts["repeat the header and were dropped"] += 1
            continue
        if len(cells) < width:
            counts["have too few cells; the missing ones were read as empty"] += table.delimiter is not None
            cells = [*cells, *[None] * (width - len(cells))]
        elif len(cells) > width and not all(map(is_empty, cells[width:])):
            if spills:
                counts["spill past the text column; those cells were joined back onto the text"] += 1
                cells = _joined(cells, width, table.delimiter or "")
            elif table.delimiter is None:
                counts["have cells past the last column, which were ignored"] += 1
            else:
                raise WhywordError(
                    f"The row {quoted_list(cells, 4)} has {len(cells)} cells, but there are {width} columns. "
                    f"Put quotes around texts that hold {table.delimiter!r}, or name another --delimiter."
                )
        row = _row(cells, columns)
        if len(labels) < PREVIEW_ROWS:
            labels.add(to_label(row.label))
        yield row
    for what, count in (+counts).items():
        request.note(f"Rows that {what}: {count:,}.")


def _joined(cells: Cells, width: int, delimiter: str) -> Cells:
    end = max(index for index, cell in enumerate(cells) if cell != "") + 1
    return [*cells[: width - 1], delimiter.join(map(_to_text, cells[width - 1 : end]))]


def _to_text(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, Collection):
        raise WhywordError(
            f"The text column holds the {type(cell).__name__} {repr(cell)[:60]}. "
            "Name a column of texts with --text-column."
        )
    return "" if is_missing(cell) else str(cell)


def _is_fence(cells: Cells) -> bool:
    """The line around a table that was copied from Markdown."""
    return len(cells) == 1 and isinstance(cells[0], str) and bool(re.fullmatch(r"```(csv|tsv)?", cells[0]))


def _classes(cells: Cells, columns: dict[str, int]) -> list[str] | None:
    flags = {name: (to_label(cells[column]) or "").casefold() for name, column in columns.items()}
    # -1 marks a row that was not labelled.
    if set(flags.values()) in ({""}, {"-1"}):
        return None
    for name, flag in flags.items():
        if flag not in ("0", "1", "true", "false", ""):
            raise WhywordError(f"The column {name!r} holds {flag[:40]!r}. With a column per class, each holds 0 or 1.")
    return [name for name, flag in flags.items() if flag in ("1", "true")]


def _is_total(cells: Cells, columns: Columns, labels: set[str | None]) -> bool:
    """Whether a last row sums up the others. "Total" alone may be a text, but then its label is a usual one."""
    word, *rest = (label for cell in cells if (label := to_label(cell)))
    label = to_label(cells[columns.label]) if columns.label is not None and columns.label < len(cells) else None
    is_text = columns.text < len(cells) and to_label(cells[columns.text]) == word
    usual = label in labels - {None} if columns.label is not None else not rest
    return bool(_TOTAL.fullmatch(word)) and all(map(is_number, rest)) and not (is_text and usual)


def _row(cells: Cells, columns: Columns) -> Row:
    text = _to_text(cells[columns.text])
    return Row(
        text if columns.pair is None else (text, _to_text(cells[columns.pair])),
        _classes(cells, columns.classes)
        if columns.classes
        else None
        if columns.label is None
        else cells[columns.label],
        None if columns.rationale is None else cells[columns.rationale],
        None if columns.split is None else _to_text(cells[columns.split]).strip(),
        labelled=columns.label is not None,
    )
