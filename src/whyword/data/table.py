"""From a table's cells to its header and its rows of texts and labels, whatever format held it."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice, pairwise, zip_longest
from statistics import median_low, multimode

from whyword.data import labelling_tools
from whyword.data.columns import (
    LABEL_NAMES,
    ColumnRoles,
    ReadContext,
    choose_columns,
    filled_columns,
    has_few_values,
    header_names,
    is_number,
    normalize_name,
)
from whyword.data.rows import UNLABELLED, Row, Table, follow_path
from whyword.errors import WhywordError, quoted_list
from whyword.text.inputs import is_empty, is_missing, to_label
from whyword.text.units import from_segments

# The header and the columns are chosen from this many rows, so that the rest can stream past.
_PREVIEW_ROWS = 1000
# A column of scores or ids would otherwise fill the memory.
MAX_LABELS_REMEMBERED = 1000
_TOTAL_WORD = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt)\W*", re.IGNORECASE)
_MARKDOWN_FENCES = (["```"], ["```csv"], ["```tsv"])
_LIST_INDEX = re.compile(r"\.-?\d+(\.|$)")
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


def read_table(table: Table, context: ReadContext) -> Iterator[Row]:
    """The rows of data, without titles, headers, empty rows or a last row of totals."""
    rows = (row for row in table.rows if row.cells not in _MARKDOWN_FENCES and not all(map(is_empty, row.cells)))
    first_rows = list(islice(rows, _PREVIEW_ROWS))
    preview = [[to_label(cell) or "" for cell in row.cells] for row in first_rows]
    header = None
    if first_rows and table.is_grid:
        table.names, start = find_header(preview, context)
        header = first_rows[start - 1].cells if any(table.names) else None
        first_rows, preview = first_rows[start:], preview[start:]
    if not first_rows:
        return

    holds_annotations = labelling_tools.has_row_per_annotation(table.names)
    if holds_annotations:
        first_rows = list(map(labelling_tools.unwrap_choices, first_rows))
        preview = [labelling_tools.without_bookkeeping(table.names, row) for row in first_rows]
    table.roles = choose_columns(table.names, preview, context)
    _check_texts(first_rows, table)
    if header and context.header is None:
        check_no_units(preview, table.roles.label)
    data_rows = chain(first_rows, map(labelling_tools.unwrap_choices, rows) if holds_annotations else rows)
    converted = _convert_rows(data_rows, table, header, context)
    yield from labelling_tools.drop_disputed(list(converted), table.names, context) if holds_annotations else converted


def _check_texts(rows: list[Row], table: Table) -> None:
    """Raise if the text column holds only numbers or dates. Mark a table whose texts or labels lie in lists."""
    roles = table.roles
    columns = [[row.cells[column] for row in rows if column < len(row.cells)] for column in roles.texts]
    filled = [cell for cell in columns[0] if not is_empty(cell)]
    if filled and not any(isinstance(cell, Collection) for cell in filled):
        raise WhywordError(
            f"Column {roles.texts[0] + 1} holds no texts, but values such as {quoted_list(filled[:1])}. "
            "If another column holds texts, name it with --text-column."
        )
    paths = [name for at, name in enumerate(table.names) if at in (*roles.texts, roles.label) and not table.is_grid]
    if any(isinstance(cell, list) for cell in chain(*columns)) or any(map(_LIST_INDEX.search, paths)):
        table.layout = None  # A writer would put something else in the place of the list.


def _convert_rows(rows: Iterator[Row], table: Table, header: object, context: ReadContext) -> Iterator[Row]:
    """Give the cells their roles, and drop repeated headers and a last row of totals."""
    fixes: Counter[str] = Counter()
    labels_so_far: set[str | None] = set()
    # A column with neither a name nor any value is only a margin, as beside a table in a sheet.
    margins = {column for column in table.roles.others.values() if not table.names[column]}
    for row, next_row in pairwise(chain(rows, [None])):
        assert row is not None
        if next_row is None and table.is_grid and _is_totals_row(row.cells, table.roles, labels_so_far):
            context.note(f"The last row was taken for totals, and dropped: {quoted_list(filter(None, row.cells))}.")
        elif row.cells == header:
            fixes["repeat the header and were dropped"] += 1
        else:
            if len(row.cells) != len(table.names) and (fix := _fit_to_width(row, table)):
                fixes[fix] += 1
            _fill_roles(row, table)
            if len(labels_so_far) < MAX_LABELS_REMEMBERED:
                labels_so_far.add(to_label(row.label))
            margins = {column for column in margins if is_empty(row.cells[column])}
            yield row
    for fix, count in fixes.items():
        context.note(f"Rows that {fix}: {count:,}.")
    context.other_columns.update((name, None) for name, column in table.roles.others.items() if column not in margins)


def _fit_to_width(row: Row, table: Table) -> str | None:
    """Fix a row that has too few or too many cells, and say what was wrong with it, if anything."""
    cells, width, delimiter = row.cells, len(table.names), table.dialect.get("delimiter")
    if len(cells) < width:
        row.cells = [*cells, *[None] * (width - len(cells))]
        # A sheet leaves out the empty cells at the end of a row, which is no fault.
        return "have too few cells; the missing ones were read as empty" if delimiter else None
    if all(map(is_empty, cells[width:])):
        return None
    if delimiter is None:
        return "have cells past the last column, which were ignored"
    if width - 1 in table.roles.texts:
        last_filled = max(index for index, cell in enumerate(cells) if cell != "")
        row.cells = [*cells[: width - 1], delimiter.join(cells[width - 1 : last_filled + 1])]
        return "spill past the text column; those cells were joined back onto the text"
    raise WhywordError(
        f"The row {quoted_list(cells, 4)} has {len(cells)} cells, but there are {width} columns. Name another "
        f"--delimiter, or put quotes around texts that hold {delimiter!r} and give --format {table.layout}."
    )


def _is_totals_row(cells: Sequence[object], roles: ColumnRoles, labels_above: set[str | None]) -> bool:
    """Whether a last row sums up the others. "Total" alone may be a text, but then its label is a usual one."""
    values = dict(enumerate(map(to_label, cells)))
    first_value, *later_values = filter(None, values.values())
    if not _TOTAL_WORD.fullmatch(first_value) or not all(map(is_number, later_values)):
        return False
    if values.get(roles.texts[0]) != first_value:
        return True
    return bool(later_values) if roles.label is None else values.get(roles.label) not in labels_above - {None}


def _fill_roles(row: Row, table: Table) -> None:
    roles, cells = table.roles, row.cells
    row.table = table
    row.text = from_segments([_to_text(cells[column]) for column in roles.texts])
    if roles.label is not None:
        row.label = _marked_classes(cells, roles.classes) if roles.classes else cells[roles.label]
        row.source_has_labels = True
    if roles.rationale is not None:
        row.rationale = cells[roles.rationale]
    if roles.split is not None:
        row.split = _to_text(cells[roles.split]).strip()


def _to_text(cell: object) -> str:
    """A cell as a string. A list of chat messages gives a line "role: content" for each."""
    if isinstance(cell, str):
        return cell
    if not isinstance(cell, Collection):
        return "" if is_missing(cell) else str(cell)
    lines = []
    for message in cell if isinstance(cell, list) else [None]:
        match message:
            case {"role": str(role), "content": str(content)}:
                lines.append(f"{role}: {content}")
            case {"role": str(role), **rest} if isinstance(parts := rest.get("content") or [], list):
                # A call of a tool has no content, and a part such as an image has no text.
                lines += [f"{role}: {text}" for part in parts if (text := follow_path(part, "text"))]
            case _:
                raise WhywordError(
                    f"The text column holds the {type(cell).__name__} {repr(cell)[:60]}. Give --text-column another "
                    "column or a path into this one, as in data.text or turns.0.text, or save the text as a string."
                )
    return "\n".join(lines)


def _marked_classes(cells: Sequence[object], class_columns: dict[str, int]) -> object:
    """The classes whose 0/1 column holds a 1. -1 in every column marks a row that was not labelled."""
    flags = {name: (to_label(cells[column]) or "").casefold() for name, column in class_columns.items()}
    if set(flags.values()) == {"-1"}:
        return UNLABELLED
    for name, flag in flags.items():
        if flag not in ("0", "1", "true", "false", ""):
            raise WhywordError(f"The column {name!r} holds {flag[:40]!r}. With a column per class, each holds 0 or 1.")
    return [name for name, flag in flags.items() if flag in ("1", "true")]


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
