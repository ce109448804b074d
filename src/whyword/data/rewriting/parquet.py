"""Writing Parquet by batches, with the source's types, metadata and compression."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from whyword.data.arrow import BATCH_ROWS, open_parquet
from whyword.data.rewriting.writer import Edit, Edits, Writer
from whyword.errors import WhywordError

# The names of the fields that lead to a value.
FieldPath = tuple[str, ...]


class ParquetWriter(Writer):
    def write(self, source: IO[bytes], out: IO[bytes], edits: Edits) -> None:
        parquet = _open_with_exact_timestamps(source)
        schema, ids = _with_index_as_column(parquet)
        if edits.templates:
            schema = pa.schema([field.with_nullable(True) for field in schema], schema.metadata)
        codec = parquet.metadata.row_group(0).column(0).compression.replace("UNCOMPRESSED", "NONE")
        # The option applies to all timestamps.
        has_only_int96 = all(column.logical_type.type != "TIMESTAMP" for column in parquet.schema)
        rows = edits.match(_single_rows(parquet, schema, ids))
        with pq.ParquetWriter(out, schema, compression=codec, use_deprecated_int96_timestamps=has_only_int96) as writer:
            while batch := list(islice(rows, BATCH_ROWS)):
                writer.write_table(self._edited(batch, schema))

    def _edited(self, rows: list[tuple[Any, Edit | None]], schema: Any) -> Any:
        # `take` does not support every type, such as string_view.
        table = pa.Table.from_batches([self._emptied(row) if edit and edit.is_added else row for row, edit in rows])
        columns = [column.combine_chunks() for column in table.columns]
        for column in {column for _, edit in rows if edit for column in edit.texts}:
            texts = {row: edit.texts[column] for row, (_, edit) in enumerate(rows) if edit and column in edit.texts}
            index, path = self._locate(column, schema)
            columns[index] = _with_texts(columns[index], path, texts)
        return pa.Table.from_arrays(columns, schema=schema)

    def _emptied(self, row: Any) -> Any:
        kept = [self._locate(column, row.schema) for column in self.kept_columns]
        columns = [_only(cell, [path for index, path in kept if index == at]) for at, cell in enumerate(row.columns)]
        return pa.RecordBatch.from_arrays(columns, schema=row.schema)

    def _locate(self, column: int, schema: Any) -> tuple[int, FieldPath]:
        """The file's column that holds one of the reader's, and the way to it inside a struct."""
        name = self.schema.names[column]
        if schema.names[column : column + 1] == [name]:
            return column, ()
        first, *path = [name] if name in schema.names else name.split(".")
        return schema.names.index(first), tuple(path)


def _with_texts(array: Any, path: FieldPath, texts: Mapping[int, str]) -> Any:
    if path:
        children = zip(array.type, array.flatten(), strict=True)
        new = [_with_texts(child, path[1:], texts) if field.name == path[0] else child for field, child in children]
        is_null = [is_null and row not in texts for row, is_null in enumerate(array.is_null().to_pylist())]
        return pa.StructArray.from_arrays(new, fields=list(array.type), mask=pa.array(is_null))
    try:
        values = [texts.get(row, value) for row, value in enumerate(array.to_pylist())]
        return pa.array(values, pa.large_string()).cast(array.type)
    except pa.ArrowException as error:
        raise WhywordError(f"A column of type {array.type} cannot hold the new texts. Save it as strings.") from error


def _only(cell: Any, paths: Sequence[FieldPath]) -> Any:
    """Return the cell with null in place of everything but the values at these paths."""
    if () in paths:
        return cell
    if not paths or not pa.types.is_struct(cell.type):
        return pa.nulls(1, cell.type)
    children = zip(cell.type, cell.flatten(), strict=True)
    kept = [_only(child, [path[1:] for path in paths if path[0] == field.name]) for field, child in children]
    return pa.StructArray.from_arrays(kept, fields=list(cell.type))


def _single_rows(parquet: Any, schema: Any, ids: Iterator[int] | None) -> Iterator[Any]:
    for batch in parquet.iter_batches(BATCH_ROWS):
        index = [] if ids is None else [pa.array(islice(ids, batch.num_rows), pa.int64())]
        batch = pa.RecordBatch.from_arrays(batch.columns + index, schema=schema)
        yield from (batch.slice(row, 1) for row in range(batch.num_rows))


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
    in_nanos, in_micros = open_parquet(source), pq.ParquetFile(source, coerce_int96_timestamp_unit="us")
    columns = [column.path for column in in_nanos.schema if column.physical_type == "INT96"]
    if not columns:
        return in_nanos
    has_nanos = overflows = False
    batches = [
        parquet.iter_batches(BATCH_ROWS, columns=columns, use_threads=False) for parquet in (in_nanos, in_micros)
    ]
    for nanos, micros in zip(*batches, strict=True):
        has_nanos |= not micros.cast(nanos.schema, safe=False).equals(nanos)
        try:
            micros.cast(nanos.schema)
        except pa.ArrowInvalid:
            overflows = True
    if has_nanos and overflows:
        raise WhywordError("Cannot keep timestamps that have both nanoseconds and far-off years. Save them as strings.")
    return in_nanos if has_nanos else in_micros
