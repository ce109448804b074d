"""From a table's raw cells to rows of texts and labels, whatever format held it."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain, islice, pairwise

from whyword.data import annotation_rows
from whyword.data.columns import ColumnRoles, choose_columns, is_number, name_extra_columns
from whyword.data.context import ReadContext
from whyword.data.header import check_no_units, find_header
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

    header_cells = None
    if table.names is None:
        names, first_data_row = find_header(preview, context)
        if any(names):
            header_cells = first_rows[first_data_row - 1].cells
    else:
        names, first_data_row = table.names, 0
    if first_data_row == len(first_rows):
        return
    first_rows, preview = first_rows[first_data_row:], preview[first_data_row:]
    data_rows: Iterator[RawRow] = chain(first_rows, rows)
    has_row_per_annotation = annotation_rows.has_row_per_annotation(names)
    if has_row_per_annotation:
        preview = [
            annotation_rows.without_bookkeeping(names, annotation_rows.unwrap_choices(row)) for row in first_rows
        ]
        data_rows = map(annotation_rows.unwrap_choices, data_rows)

    roles = choose_columns(names, preview, context)
    _check_holds_texts(first_rows, roles.text)
    has_header = any(names) if table.names is None else None
    if has_header and context.header is None:
        check_no_units(preview, roles)
    layout = None if table.names and _lies_in_lists(names, first_rows, roles) else table.layout
    schema = TableSchema(names, roles, has_header, layout, table.encoding)
    mended_rows = _mend_rows(data_rows, table, len(names), header_cells, roles, context)
    converted_rows = _convert_rows(mended_rows, table, schema, context)
    if has_row_per_annotation:
        converted_rows = annotation_rows.drop_disputed_labels(converted_rows, names, context)
    yield from converted_rows


def _check_holds_texts(rows: list[RawRow], column: int) -> None:
    """A number or a date may be a text among others, but a whole column of them holds none."""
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
    rows: Iterator[RawRow], table: RawTable, schema: TableSchema, context: ReadContext
) -> Iterator[DataRow]:
    """Give the cells their roles, and record the names of the columns that have none."""
    names = [""] * len(schema.names) if table.is_unnamed else schema.names
    extra_columns = name_extra_columns(names, schema.roles)
    # A column with neither a name nor any value is only a margin, as beside a table in a sheet.
    margins = {column for column in extra_columns.values() if not names[column]}

    for row in rows:
        if margins:
            margins = {column for column in margins if is_empty(row.cells[column])}
        yield _to_data_row(row, schema, extra_columns)
    for name, column in extra_columns.items():
        if column not in margins:
            context.extra_columns.setdefault(name)


def _mend_rows(
    rows: Iterator[RawRow],
    table: RawTable,
    width: int,
    header_cells: Cells | None,
    roles: ColumnRoles,
    context: ReadContext,
) -> Iterator[RawRow]:
    """Give each row a cell for every column, and drop repeated headers and a last row of totals."""
    repairs: Counter[str] = Counter()
    labels_so_far: set[str | None] = set()
    # A format that names its columns is written by a program, which adds no totals.
    may_end_in_totals = table.names is None
    for row, is_last in _mark_last(rows):
        cells = row.cells
        if is_last and may_end_in_totals and _is_totals_row(cells, roles, labels_so_far):
            context.note(f"The last row was taken for totals, and dropped: {quoted_list(filter(None, cells))}.")
            break
        if cells == header_cells:
            repairs["repeat the header and were dropped"] += 1
            continue
        if len(cells) != width:
            row = row._replace(cells=_fit_to_width(cells, width, table.delimiter, roles, repairs))
        if len(labels_so_far) < _MAX_LABELS_REMEMBERED:
            labels_so_far.add(to_label(_raw_label(row.cells, roles)))
        yield row
    for repair, count in repairs.items():
        context.note(f"Rows that {repair}: {count:,}.")


def _has_content(cells: Cells) -> bool:
    """Whether a row is neither empty nor the line around a table that was copied from Markdown."""
    if len(cells) == 1 and isinstance(cells[0], str) and _MARKDOWN_FENCE.fullmatch(cells[0]):
        return False
    return not all(map(is_empty, cells))


def _mark_last(rows: Iterator[RawRow]) -> Iterator[tuple[RawRow, bool]]:
    for row, next_row in pairwise(chain(rows, [None])):
        if row is not None:
            yield row, next_row is None


def _fit_to_width(cells: Cells, width: int, delimiter: str | None, roles: ColumnRoles, repairs: Counter[str]) -> Cells:
    """Mend a row that has too few or too many cells, and count in `repairs` what was done."""
    if len(cells) < width:
        # A sheet leaves out the empty cells at the end of a row, which is no fault.
        if delimiter is not None:
            repairs["have too few cells; the missing ones were read as empty"] += 1
        return list(cells) + [None] * (width - len(cells))
    if all(map(is_empty, cells[width:])):
        return cells
    if delimiter is None:
        repairs["have cells past the last column, which were ignored"] += 1
        return cells
    if roles.last_text == width - 1:
        repairs["spill past the text column; those cells were joined back onto the text"] += 1
        return _join_spilled_cells(cells, roles.last_text, delimiter)
    quoted_format = "tsv" if delimiter == "\t" else "csv"
    raise WhywordError(
        f"The row {quoted_list(cells, 4)} has {len(cells)} cells, but there are {width} columns. "
        f"Name another --delimiter, or put quotes around texts that hold {delimiter!r} and give "
        f"--format {quoted_format}."
    )


def _join_spilled_cells(cells: Cells, text_column: int, delimiter: str) -> Cells:
    last_filled = max(index for index, cell in enumerate(cells) if cell != "")
    text = delimiter.join(map(_to_text, cells[text_column : last_filled + 1]))
    return [*cells[:text_column], text]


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


def _to_data_row(row: RawRow, schema: TableSchema, extra_columns: dict[str, int]) -> DataRow:
    roles = schema.roles
    cells = row.cells
    first_text = _to_text(cells[roles.text])
    text = first_text if roles.pair is None else (first_text, _to_text(cells[roles.pair]))
    label = _raw_label(cells, roles)
    rationale = None if roles.rationale is None else cells[roles.rationale]
    split = row.split if roles.split is None else _to_text(cells[roles.split]).strip()
    has_labels = roles.label is not None
    return DataRow(
        text,
        label,
        rationale,
        split,
        has_labels,
        row.line,
        cells,
        extra_columns,
        row.line_count,
        row.record,
        schema,
        row.original,
    )


def _raw_label(cells: Cells, roles: ColumnRoles) -> object:
    if roles.classes:
        return _marked_classes(cells, roles.classes)
    return UNLABELLED if roles.label is None else cells[roles.label]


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
