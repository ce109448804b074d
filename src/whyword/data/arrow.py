"""Sources that Arrow holds in batches of columns: Parquet files, and data sets of the `datasets` library."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from whyword.data.columns import LABEL_NAMES, ReadContext, is_number, normalize_name
from whyword.data.rows import UNLABELLED, Row, Table, follow_path
from whyword.data.table import read_table
from whyword.errors import WhywordError, import_extra, quoted_list

# A file streams past in pieces of these sizes, so that a sample of it takes little memory.
BATCH_ROWS = 2000
_BUFFER_BYTES = 1 << 20


def open_parquet(file: IO[bytes], **options: Any) -> Any:
    import pyarrow.parquet

    return pyarrow.parquet.ParquetFile(file, buffer_size=_BUFFER_BYTES, pre_buffer=False, **options)


def read_parquet(file: IO[bytes], context: ReadContext) -> Table:
    parquet = open_parquet(file)
    return _read_batches(parquet.iter_batches(batch_size=BATCH_ROWS), parquet.schema_arrow, context)


def read_hub_dataset(source: str | Path, context: ReadContext) -> Iterator[Row]:
    """Yield the rows of a hub id, or of the folder at a Path that `save_to_disk` wrote."""
    hub = import_extra("datasets", f"{source} is not a data file. A hub data set", "hub")
    name, _, config = str(source).partition(":")
    try:
        # From version 4 on, loading runs no scripts.
        loaded = hub.load_from_disk(str(source)) if isinstance(source, Path) else hub.load_dataset(name, config or None)
    except Exception as error:  # The library passes on those of its many dependencies.
        cause = " ".join(str(error).split())[:300]
        raise WhywordError(f"{source} is no file, and does not load as owner/name[:config]: {cause}") from error
    for split, dataset in (loaded if isinstance(loaded, dict) else {None: loaded}).items():
        batches = dataset.with_format("arrow").iter(batch_size=BATCH_ROWS)
        for row in read_table(_read_batches(batches, dataset.features.arrow_schema, context), context):
            row.split = row.split if split is None else str(split)
            yield row


def _read_batches(batches: Iterable[Any], schema: Any, context: ReadContext) -> Table:
    """The cells, with class names in place of class indexes. Each path that was asked for is a further column."""
    names: list[str] = schema.names
    features = follow_path(json.loads((schema.metadata or {}).get(b"huggingface", "{}")), "info.features")
    namers = [_class_namer(features.get(name) if isinstance(features, dict) else None, name, context) for name in names]
    paths = [path for path in context.requested_columns if path not in names and _has_path(schema, path.split("."))]

    def records() -> Iterator[tuple[object, ...]]:
        for batch in batches:
            columns = [list(map(namer, _to_values(cells))) for namer, cells in zip(namers, batch.columns, strict=True)]
            for path in paths:
                name = path.partition(".")[0]
                columns.append([follow_path({name: cell}, path) for cell in columns[names.index(name)]])
            yield from zip(*columns, strict=True)

    return Table((Row(cells, number=number) for number, cells in enumerate(records())), "parquet", names + paths)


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


def _class_namer(feature: object, column: str, context: ReadContext) -> Callable[[Any], object]:
    """A function that names the classes in a cell, however deep the `datasets` library's `feature` has them."""
    namers = {}
    classes = None
    match feature:
        case {"_type": "ClassLabel", "names": list(names)} if all(map(is_number, names)):
            # Names such as "1" and "2" for the classes 0 and 1 would be taken for indexes, so the indexes stay.
            classes = [str(index) for index in range(len(names))]
            if normalize_name(column) in (*LABEL_NAMES, normalize_name(context.label_column or "")):
                context.numeric_labels.update(zip(classes, names, strict=True))
        case {"_type": "ClassLabel", "names": list(names)}:
            classes = names
            context.note(f"The classes of {column!r} are, from index 0: {quoted_list(names)}.")
        case {"_type": str(), "feature": item} | [item]:
            return _class_namer(item, column, context)
        case dict() if not isinstance(feature.get("_type"), str):
            namers = {key: _class_namer(inner, f"{column}.{key}", context) for key, inner in feature.items()}

    def with_names(cell: Any) -> object:
        if isinstance(cell, list):
            return list(map(with_names, cell))
        if isinstance(cell, dict):
            return {key: namers[key](value) if key in namers else value for key, value in cell.items()}
        if classes is None or not isinstance(cell, int):
            return cell
        if cell >= len(classes):
            raise WhywordError(f"The column {column!r} holds {cell}, but names only {len(classes)} classes. Name each.")
        return classes[cell] if cell >= 0 else UNLABELLED  # Test splits hide their labels as -1.

    return with_names if classes is not None or namers else lambda cell: cell
