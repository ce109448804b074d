"""Writing Parquet by batches, with the source's schema, metadata and compression."""

from collections.abc import Iterator
from typing import IO, Any

from whyword.data.arrow import BATCH_ROWS, open_parquet
from whyword.data.context import DataFormat
from whyword.data.rewriting.writer import UNTOUCHED, NewCells, RowEdit, Writer, can_encode
from whyword.errors import WhywordError


class ParquetWriter(Writer):
    format: DataFormat = "parquet"
    suffixes = (".parquet",)

    def storable(self, text: str) -> str | None:
        return text if can_encode(text, "utf-8") else None

    def write(self, source: IO[bytes], out: IO[bytes], edits: Iterator[RowEdit]) -> None:
        import pyarrow.parquet

        parquet = open_parquet(source)
        versions = _versions_of_every_record(edits)
        with pyarrow.parquet.ParquetWriter(out, parquet.schema_arrow, compression=_compression(parquet)) as writer:
            for batch in parquet.iter_batches(batch_size=BATCH_ROWS):
                batch_versions = [next(versions, UNTOUCHED) for _ in range(batch.num_rows)]
                if any(batch_versions):
                    writer.write_table(_edit_batch(batch, batch_versions))


def _compression(parquet: Any) -> str:
    """That of the first column, as programs give all columns the same."""
    codec: str = parquet.metadata.row_group(0).column(0).compression
    return "NONE" if codec == "UNCOMPRESSED" else codec


def _versions_of_every_record(edits: Iterator[RowEdit]) -> Iterator[list[NewCells]]:
    """An empty record is no data row, so it has no edit, and stays."""
    next_record = 0
    for row, versions in edits:
        assert row.record is not None
        for _ in range(next_record, row.record):
            yield UNTOUCHED
        yield versions
        next_record = row.record + 1


def _edit_batch(batch: Any, versions_by_row: list[list[NewCells]]) -> Any:
    import pyarrow

    # `take` would be shorter, but does not support every type, such as string_view.
    rows = [batch.slice(row, 1) for row, versions in enumerate(versions_by_row) for _ in versions]
    new_cells_by_row = [new_cells for versions in versions_by_row for new_cells in versions]
    table = pyarrow.Table.from_batches(rows).combine_chunks()
    changed_columns = {column for new_cells in new_cells_by_row for column in new_cells}
    for column in changed_columns:
        old_values = table.column(column).to_pylist()
        values = [new_cells.get(column, old) for new_cells, old in zip(new_cells_by_row, old_values, strict=True)]
        field = table.schema.field(column)
        table = table.set_column(column, field, _to_text_array(values, field))
    return table


def _to_text_array(values: list[object], field: Any) -> Any:
    import pyarrow

    try:
        return pyarrow.array(values, pyarrow.large_string()).cast(field.type)
    except pyarrow.ArrowException as error:
        raise WhywordError(
            f"Column {field.name!r} is of type {field.type}, which cannot hold the new texts. Save it as strings."
        ) from error
