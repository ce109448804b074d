"""Parquet files, and Arrow's batches of columns as rows."""

from collections.abc import Iterable, Iterator
from typing import IO, Any

from whyword.data.layouts import Parquet
from whyword.data.rows import Cells, RawRow, RawTable

# A file streams past in pieces of these sizes, so that a sample of it takes little memory.
BATCH_ROWS = 2000
_BUFFER_BYTES = 1 << 20


def open_parquet(file: IO[bytes]) -> Any:
    import pyarrow.parquet

    return pyarrow.parquet.ParquetFile(file, buffer_size=_BUFFER_BYTES, pre_buffer=False)


def read_parquet(file: IO[bytes]) -> RawTable:
    parquet = open_parquet(file)
    batches = parquet.iter_batches(batch_size=BATCH_ROWS)
    rows = (RawRow(cells, record=record) for record, cells in enumerate(unbatch(batches)))
    return RawTable(rows, names=parquet.schema_arrow.names, layout=Parquet())


def unbatch(batches: Iterable[Any]) -> Iterator[Cells]:
    """The rows of Arrow batches, as Python values."""
    for batch in batches:
        columns = [column.to_pylist() for column in batch.columns]
        yield from zip(*columns, strict=True)
