"""Label Studio's CSV, TSV and JSON-MIN exports, which have a row for each annotation of a task."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

from whyword.data.columns import normalize_name
from whyword.data.context import ReadContext
from whyword.data.labelling_tools import DISAGREEMENT_NOTE
from whyword.data.rows import UNLABELLED, DataRow, RawRow
from whyword.text.inputs import is_empty, to_label

_IDENTIFYING_NAMES = {"id", "annotator", "annotationid"}
_BOOKKEEPING_NAMES = {*_IDENTIFYING_NAMES, "createdat", "updatedat", "leadtime", "agreement", "history"}


def has_row_per_annotation(names: list[str]) -> bool:
    return _IDENTIFYING_NAMES.issubset(map(normalize_name, names))


def without_bookkeeping(names: list[str], row: RawRow) -> list[str]:
    """The row's cells for choosing columns: those that only Label Studio fills are neither texts nor labels."""
    named_cells = zip(map(normalize_name, names), row.cells, strict=False)
    return ["" if name in _BOOKKEEPING_NAMES else to_label(cell) or "" for name, cell in named_cells]


def unwrap_choices(row: RawRow) -> RawRow:
    """Turn each cell such as {"choices": [...]}, which in CSV is JSON text, into its list of choices."""
    return row._replace(cells=[_unwrap_cell(cell) for cell in row.cells])


def _unwrap_cell(cell: object) -> object:
    value = cell
    if isinstance(cell, str) and cell.startswith(("{", "[{")):
        with suppress(ValueError):
            value = json.loads(cell)
    match value:
        case {"choices": list(choices)}:
            return sorted(choices, key=str)
        case [{"rating": rating}]:
            return rating
    return cell


def drop_disputed_labels(rows: Iterable[DataRow], names: list[str], context: ReadContext) -> Iterator[DataRow]:
    """Yield every row, without its label if another annotation of the same task differs."""
    id_column = [normalize_name(name) for name in names].index("id")
    tasks_and_rows = [(to_label(row.raw.cells[id_column]), row) for row in rows]
    labels_by_task: dict[str | None, set[str]] = defaultdict(set)
    for task, row in tasks_and_rows:
        label = to_label(row.label)
        if task is not None and label is not None:
            labels_by_task[task].add(label)
    if len({task for task, _ in tasks_and_rows}) < len(tasks_and_rows):
        context.note("A text comes once for each of its annotations. Label Studio's full JSON has it once.")
    for task, row in tasks_and_rows:
        is_disputed = len(labels_by_task[task]) > 1
        if is_disputed:
            context.note(DISAGREEMENT_NOTE)
        yield row._replace(label=UNLABELLED) if is_disputed or is_empty(row.label) else row
