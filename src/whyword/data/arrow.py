"""Parquet files, and Arrow's batches of columns as rows."""

import json
from collections.abc import Iterable, Iterator
from typing import IO, Any

from whyword.data.columns import LABEL_NAMES, is_number, normalize_name
from whyword.data.context import ReadContext
from whyword.data.nested import follow_path
from whyword.data.rows import UNLABELLED, Layout, RawRow, RawTable
from whyword.errors import WhywordError, quoted_list

# A file streams past in pieces of these sizes, so that a sample of it takes little memory.
BATCH_ROWS = 2000
_BUFFER_BYTES = 1 << 20

# A column's name, and the keys that lead on through its records.
_Keys = tuple[str, ...]


def open_parquet(file: IO[bytes]) -> Any:
    import pyarrow.parquet

    return pyarrow.parquet.ParquetFile(file, buffer_size=_BUFFER_BYTES, pre_buffer=False)


def read_parquet(file: IO[bytes], context: ReadContext) -> RawTable:
    parquet = open_parquet(file)
    table = read_batches(parquet.iter_batches(batch_size=BATCH_ROWS), parquet.schema_arrow, context)
    return table._replace(layout=Layout("parquet"))


def read_batches(batches: Iterable[Any], schema: Any, context: ReadContext) -> RawTable:
    """The cells, with class names in place of class indexes. Each path that was asked for is a further column."""
    names: list[str] = schema.names
    description = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    class_names = dict(_find_class_names(follow_path(description, "info.features"), (), context))
    requested = dict.fromkeys(context.requested_columns + context.label_columns)
    paths = [path for path in requested if path not in names and _has_path(schema, path.split("."))]

    def rows() -> Iterator[RawRow]:
        records = (list(cells) for batch in batches for cells in zip(*map(_to_values, batch.columns), strict=True))
        for number, cells in enumerate(records):
            if class_names:
                cells = [_with_names(cell, (name,), class_names) for name, cell in zip(names, cells, strict=True)]
            if paths:
                record = dict(zip(names, cells, strict=True))
                cells += [follow_path(record, path) for path in paths]
            yield RawRow(cells, record=number)

    return RawTable(rows(), names=names + paths)


def _to_values(column: Any) -> Any:
    try:
        return column.to_pylist()
    except OverflowError:  # Python's dates end with the year 9999.
        return column.cast("string").to_pylist()


def _has_path(fields: Any, keys: list[str]) -> bool:
    """Whether the keys lead through a schema, or through the type of a nested column."""
    if not keys:
        return True
    if hasattr(fields, "value_type"):
        return keys[0].removeprefix("-").isdecimal() and _has_path(fields.value_type, keys[1:])
    return isinstance(fields, Iterable) and any(f.name == keys[0] and _has_path(f.type, keys[1:]) for f in fields)


def _find_class_names(feature: object, keys: _Keys, context: ReadContext) -> Iterator[tuple[_Keys, list[str]]]:
    """Each ClassLabel among the features that the `datasets` library describes, alone or in lists and records."""
    match feature:
        case {"_type": "ClassLabel", "names": list(names)}:
            yield keys, _names_to_use(".".join(keys), names, context)
        case {"_type": str(), "feature": item} | [item]:
            yield from _find_class_names(item, keys, context)
        case dict():
            for key, inner in feature.items():
                yield from _find_class_names(inner, (*keys, key), context)


def _names_to_use(column: str, names: list[str], context: ReadContext) -> list[str]:
    """Return the labels that stand for a column's class indexes: its class names, unless those are numbers."""
    if not all(map(is_number, names)):
        context.note(f"The classes of {column!r} are, from index 0: {quoted_list(names)}.")
        return names
    # Names such as "1" and "2" for the classes 0 and 1 would be taken for indexes, so the indexes stay.
    indexes = [str(index) for index in range(len(names))]
    if normalize_name(column) in (*LABEL_NAMES, normalize_name(context.label_column or "")):
        context.numeric_labels.update(zip(indexes, names, strict=True))
    return indexes


def _with_names(cell: object, keys: _Keys, class_names: dict[_Keys, list[str]]) -> object:
    """Return the cell with a class name in place of each class index, however deep it lies."""
    if isinstance(cell, dict):
        return {key: _with_names(value, (*keys, key), class_names) for key, value in cell.items()}
    if isinstance(cell, list):
        return [_with_names(item, keys, class_names) for item in cell]
    if not isinstance(cell, int) or keys not in class_names:
        return cell
    if cell >= len(class_names[keys]):
        raise WhywordError(
            f"The column {'.'.join(keys)!r} holds {cell}, but names only {len(class_names[keys])} classes. "
            "Save the data again with a name for each class, or as CSV."
        )
    return class_names[keys][cell] if cell >= 0 else UNLABELLED  # Test splits hide their labels as -1.
