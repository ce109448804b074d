"""Writing Parquet by batches, with the source's types, metadata and compression."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from whyword.data.arrow import BATCH_ROWS, open_parquet
from whyword.data.rewriting.edits import Edit, Edits
from whyword.errors import WhywordError


def write(source: IO[bytes], out: IO[bytes], edits: Edits) -> None:
    parquet = _open_with_exact_timestamps(source)
    schema, ids = _with_index_as_column(parquet)
    if edits.templates:
        schema = pa.schema([field.with_nullable(True) for field in schema], schema.metadata)
    codec = parquet.metadata.row_group(0).column(0).compression.replace("UNCOMPRESSED", "NONE")
    # The option applies to all timestamps.
    has_only_int96 = all(column.logical_type.type != "TIMESTAMP" for column in parquet.schema)
    # The reader's columns are the file's, and then any paths into them.
    paths = [[at] if at < len(parquet.schema_arrow) else name.split(".") for at, name in enumerate(edits.table.names)]
    # Row by row, since `take` does not support every type, such as string_view.
    matches = edits.match(_single_rows(parquet, schema, ids))
    rows = (_edited(row, edit, edits, paths) if edit else row for row, edit in matches)
    with pq.ParquetWriter(out, schema, compression=codec, use_deprecated_int96_timestamps=has_only_int96) as writer:
        try:
            while batch := list(islice(rows, BATCH_ROWS)):
                writer.write_table(pa.Table.from_arrays(pa.concat_arrays(batch).flatten(), schema=schema))
        except pa.ArrowException as error:
            raise WhywordError(f"A column cannot hold the new texts ({error}). Save them as plain strings.") from error


def _single_rows(parquet: Any, schema: Any, ids: Iterator[int] | None) -> Iterator[Any]:
    """Each row, as an array of one struct."""
    for batch in parquet.iter_batches(BATCH_ROWS):
        index = [] if ids is None else [pa.array(islice(ids, batch.num_rows), pa.int64())]
        rows = pa.StructArray.from_arrays(batch.columns + index, fields=list(schema))
        yield from (rows.slice(row, 1) for row in range(len(rows)))


def _edited(row: Any, edit: Edit, edits: Edits, paths: list[Any]) -> Any:
    values = {column: pa.array([text], pa.large_string()) for column, text in edit.texts.items()}
    if edit.is_added:
        values = {column: pc.struct_field(row, paths[column]) for column in edits.kept_columns} | values
        row = pa.nulls(1, row.type)
    for column, value in values.items():
        row = _with_value(row, paths[column], value)
    return row


def _with_value(array: Any, path: list[int | str], value: Any) -> Any:
    """A copy of a struct with the value at the path, which gives each field by its index or its name."""
    if not path:
        return value if value.type == array.type else value.cast(array.type)
    children = array.flatten()
    index = path[0] if isinstance(path[0], int) else array.type.get_field_index(path[0])
    children[index] = _with_value(children[index], path[1:], value)
    return pa.StructArray.from_arrays(children, fields=list(array.type))


def _with_index_as_column(parquet: Any) -> tuple[Any, Iterator[int] | None]:
    """Add a column for ids that pandas stored only as a range, which would be wrong once rows move."""
    schema = parquet.schema_arrow
    pandas = schema.pandas_metadata or {}
    match pandas.get("index_columns"):
        case [{"kind": "range", "name": name, "start": start, "stop": stop, "step": step}]:
            ids = range(start, stop, step)
        case _:
            return schema, None
    only_counts_rows = name is None and ids == range(len(ids))
    if only_counts_rows or len(ids) != parquet.metadata.num_rows:
        return schema, None
    field = name if isinstance(name, str) and name not in schema.names else "__index_level_0__"
    pandas["index_columns"] = [field]
    types = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
    pandas["columns"].append({"name": name, "field_name": field, **types})
    metadata = schema.metadata | {b"pandas": json.dumps(pandas)}
    return schema.append(pa.field(field, pa.int64())).with_metadata(metadata), iter(ids)


def _open_with_exact_timestamps(source: IO[bytes]) -> Any:
    """Open the file with Spark's INT96 times in a unit that fits: nanoseconds end in 2262, and microseconds round."""
    in_nanos, in_micros = open_parquet(source), open_parquet(source, coerce_int96_timestamp_unit="us")
    columns = [column.path for column in in_nanos.schema if column.physical_type == "INT96"]
    if not columns:
        return in_nanos
    has_nanos = overflows = False
    batches = [file.iter_batches(BATCH_ROWS, columns=columns, use_threads=False) for file in (in_nanos, in_micros)]
    for nanos, micros in zip(*batches, strict=True):
        has_nanos |= not micros.cast(nanos.schema, safe=False).equals(nanos)
        try:
            micros.cast(nanos.schema)
        except pa.ArrowInvalid:
            overflows = True
    if has_nanos and overflows:
        raise WhywordError("Cannot keep timestamps that have both nanoseconds and far-off years. Save them as strings.")
    return in_nanos if has_nanos else in_micros
