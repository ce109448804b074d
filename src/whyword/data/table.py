"""From a table's raw cells to rows of texts and labels, whatever format held it."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain, islice, pairwise

from whyword.data.columns import ColumnRoles, choose_columns, is_number, name_extra_columns
from whyword.data.context import ReadContext
from whyword.data.header import check_no_units, find_header
from whyword.data.labelling_tools import (
    drop_disputed_labels,
    has_row_per_annotation,
    unwrap_choices,
    without_bookkeeping,
)
from whyword.data.nested import has_list_index, to_transcript
from whyword.data.rows import UNLABELLED, Cells, DataRow, RawRow, RawTable, TableSchema
from whyword.errors import WhywordError, quoted_list
from whyword.text.inputs import is_empty, is_missing, to_label

# The header and the columns are chosen from this many rows, so that the rest can stream past.
_PREVIEW_ROWS = 1000
# A column of scores or ids would otherwise fill the memory.
_MAX_LABELS_REMEMBERED = 1000
_TOTAL_WORD = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt)\W*", re.IGNORECASE)
_MARKDOWN_FENCE = re.compile(r"```(csv|tsv)?")


def read_table(table: RawTable, context: ReadContext) -> Iterator[DataRow]:
    """The rows of data, without titles, headers, empty rows or a last row of totals."""
    rows = (row for row in table.rows if _has_content(row.cells))
    first_rows = list(islice(rows, _PREVIEW_ROWS))
    if not first_rows:
        return
    preview = [[to_label(cell) or "" for cell in row.cells] for row in first_rows]

    names, first_data_row = find_header(preview, context) if table.names is None else (table.names, 0)
    header_cells = first_rows[first_data_row - 1].cells if table.names is None and any(names) else None
    if first_data_row == len(first_rows):
        return
    first_rows, preview = first_rows[first_data_row:], preview[first_data_row:]
    data_rows: Iterator[RawRow] = chain(first_rows, rows)
    holds_annotations = has_row_per_annotation(names)
    if holds_annotations:
        preview = [without_bookkeeping(names, unwrap_choices(row)) for row in first_rows]
        data_rows = map(unwrap_choices, data_rows)

    roles = choose_columns(names, preview, context)
    _check_holds_texts(first_rows, roles.text)
    if header_cells and context.header is None:
        check_no_units(preview, roles)
    layout = None if table.names and _lies_in_lists(names, first_rows, roles) else table.layout
    schema = TableSchema(names, roles, name_extra_columns(names, roles), layout, table.encoding)
    converted_rows = _convert_rows(data_rows, schema, header_cells, context, may_end_in_totals=table.names is None)
    if holds_annotations:
        converted_rows = drop_disputed_labels(converted_rows, names, context)
    yield from converted_rows


def _check_holds_texts(rows: list[RawRow], column: int) -> None:
    """Raise if the text column holds only numbers or dates."""
    cells = [row.cells[column] for row in rows if column < len(row.cells) and not is_empty(row.cells[column])]
    if cells and not any(isinstance(cell, Collection) for cell in cells):
        raise WhywordError(
            f"Column {column + 1} holds no texts, but values such as {quoted_list(cells[:1])}. "
            "If another column holds texts, name it with --text-column."
        )


def _lies_in_lists(names: list[str], rows: list[RawRow], roles: ColumnRoles) -> bool:
    """Whether the texts are chats, or a path leads into a list. A writer would put something else in its place."""
    text_columns = {roles.text, roles.pair}
    if any(isinstance(cell, list) for row in rows for column, cell in enumerate(row.cells) if column in text_columns):
        return True
    return any(has_list_index(name) for column, name in enumerate(names) if column in {*text_columns, roles.label})


def _convert_rows(
    rows: Iterator[RawRow], schema: TableSchema, header: Cells | None, context: ReadContext, *, may_end_in_totals: bool
) -> Iterator[DataRow]:
    """Give the cells their roles, and drop repeated headers and a last row of totals."""
    fixes: Counter[str] = Counter()
    labels_so_far: set[str | None] = set()
    # A column with neither a name nor any value is only a margin, as beside a table in a sheet.
    margins = {column for column in schema.extra_columns.values() if not schema.names[column]}
    for row, next_row in pairwise(chain(rows, [None])):
        assert row is not None
        if next_row is None and may_end_in_totals and _is_totals_row(row.cells, schema.roles, labels_so_far):
            context.note(f"The last row was taken for totals, and dropped: {quoted_list(filter(None, row.cells))}.")
        elif row.cells == header:
            fixes["repeat the header and were dropped"] += 1
        else:
            if len(row.cells) != len(schema.names):
                row = row._replace(cells=_fit_to_width(row.cells, schema, fixes))
            data_row = _to_data_row(row, schema)
            if len(labels_so_far) < _MAX_LABELS_REMEMBERED:
                labels_so_far.add(to_label(data_row.label))
            margins = {column for column in margins if is_empty(row.cells[column])}
            yield data_row
    for fix, count in fixes.items():
        context.note(f"Rows that {fix}: {count:,}.")
    context.extra_columns.update((name, None) for name, column in schema.extra_columns.items() if column not in margins)


def _has_content(cells: Cells) -> bool:
    """Whether a row is neither empty nor the line around a table that was copied from Markdown."""
    if len(cells) == 1 and isinstance(cells[0], str) and _MARKDOWN_FENCE.fullmatch(cells[0]):
        return False
    return not all(map(is_empty, cells))


def _fit_to_width(cells: Cells, schema: TableSchema, fixes: Counter[str]) -> Cells:
    """Fix a row that has too few or too many cells, and count in `fixes` what was done."""
    width = len(schema.names)
    delimiter = schema.layout.dialect.get("delimiter") if schema.layout else None
    if len(cells) < width:
        # A sheet leaves out the empty cells at the end of a row, which is no fault.
        if delimiter is not None:
            fixes["have too few cells; the missing ones were read as empty"] += 1
        return list(cells) + [None] * (width - len(cells))
    if all(map(is_empty, cells[width:])):
        return cells
    if delimiter is None:
        fixes["have cells past the last column, which were ignored"] += 1
        return cells
    if width - 1 in schema.roles.texts:
        fixes["spill past the text column; those cells were joined back onto the text"] += 1
        last_filled = max(index for index, cell in enumerate(cells) if cell != "")
        return [*cells[: width - 1], delimiter.join(map(_to_text, cells[width - 1 : last_filled + 1]))]
    quoted_format = "tsv" if delimiter == "\t" else "csv"
    raise WhywordError(
        f"The row {quoted_list(cells, 4)} has {len(cells)} cells, but there are {width} columns. "
        f"Name another --delimiter, or put quotes around texts that hold {delimiter!r} and give "
        f"--format {quoted_format}."
    )


def _is_totals_row(cells: Cells, roles: ColumnRoles, labels_above: set[str | None]) -> bool:
    """Whether a last row sums up the others. "Total" alone may be a text, but then its label is a usual one."""
    values = dict(enumerate(map(to_label, cells)))
    first_value, *later_values = (value for value in values.values() if value)
    if not _TOTAL_WORD.fullmatch(first_value) or not all(map(is_number, later_values)):
        return False
    if values.get(roles.text) != first_value:
        return True
    if roles.label is None:
        return bool(later_values)
    label = values.get(roles.label)
    return label is None or label not in labels_above


def _to_data_row(row: RawRow, schema: TableSchema) -> DataRow:
    roles, cells = schema.roles, row.cells
    first_text = _to_text(cells[roles.text])
    text = first_text if roles.pair is None else (first_text, _to_text(cells[roles.pair]))
    label = UNLABELLED if roles.label is None else cells[roles.label]
    if roles.classes:
        label = _marked_classes(cells, roles.classes)
    rationale = None if roles.rationale is None else cells[roles.rationale]
    split = row.split if roles.split is None else _to_text(cells[roles.split]).strip()
    return DataRow(text, label, rationale, split, roles.label is not None, row, schema)


def _to_text(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if (transcript := to_transcript(cell)) is not None:
        return transcript
    if isinstance(cell, Collection):
        raise WhywordError(
            f"The text column holds the {type(cell).__name__} {repr(cell)[:60]}. "
            "Give --text-column another column, or a path into this one, as in data.text or turns.0.text. "
            "If neither holds the whole text, save it as a string."
        )
    return "" if is_missing(cell) else str(cell)


def _marked_classes(cells: Cells, class_columns: dict[str, int]) -> object:
    """The classes whose 0/1 column holds a 1."""
    flags = {name: (to_label(cells[column]) or "").casefold() for name, column in class_columns.items()}
    # -1 in every column marks a row that was not labelled.
    if set(flags.values()) == {"-1"}:
        return UNLABELLED
    for name, flag in flags.items():
        if flag not in ("0", "1", "true", "false", ""):
            raise WhywordError(f"The column {name!r} holds {flag[:40]!r}. With a column per class, each holds 0 or 1.")
    return [name for name, flag in flags.items() if flag in ("1", "true")]
