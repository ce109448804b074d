"""Reading one file, in the format that its name or its first bytes give."""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile

from whyword.data.delimited import delimited_table, looks_delimited
from whyword.data.request import Request, Row
from whyword.data.streams import open_bytes, open_text, peek, rewind
from whyword.data.structured import is_json, json_table, parquet_table, xlsx_table
from whyword.data.table import Table, table_rows
from whyword.data.tools import fasttext_rows, is_fasttext
from whyword.errors import WhywordError

FORMATS = ("csv", "tsv", "unquoted", "json", "jsonl", "parquet", "xlsx", "lines", "documents", "fasttext")
SUFFIXES = {".csv": "csv", ".tsv": "csv", ".json": "json", ".jsonl": "json", ".ndjson": "json"}
SUFFIXES |= {".parquet": "parquet", ".xlsx": "xlsx"}
SIGNATURES = {b"PAR1": "parquet", b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xls"}


def unzipped(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def named_format(path: Path) -> str | None:
    return SUFFIXES.get(unzipped(path).suffix.lower())


def file_rows(path: Path | None, request: Request) -> Iterator[Row]:
    """The rows of a file, or of standard input for None."""
    with _reading(path), open_bytes(path) as file:
        format = request.format or SIGNATURES.get(peek(file, 4)) or (named_format(path) if path else None)
        if format == "xls":
            raise WhywordError("It is an old or encrypted Office file. Save it as plain xlsx or CSV.")
        if format in ("parquet", "xlsx"):
            table = parquet_table(file) if format == "parquet" else xlsx_table(file, request)
            yield from table_rows(table, request)
            return
        with open_text(file, request.encoding) as text:
            if text.encoding == "cp1252" and request.encoding is None:  # type: ignore[attr-defined]
                request.note("The text is not UTF-8, and was read as Windows-1252; --encoding names another.")
            head = rewind(text).read(100_000)
            if request.format is None and is_fasttext(head):
                request.note("The words that start with __label__ were read as labels; --format lines keeps them.")
                format = "fasttext"
            format = format or _guess(head, request)
            if format in ("json", "jsonl"):
                table = json_table(text, request)
            elif format == "fasttext":
                table = Table(fasttext_rows(rewind(text)), ["text", "label"])
            elif format in ("lines", "documents"):
                lines = (line.rstrip("\r\n") for line in rewind(text))
                if request.header:
                    next(filter(str.strip, lines), None)
                texts = lines if format == "lines" else [rewind(text).read()]
                table = Table(([each] for each in texts), ["text"])
            else:
                table = delimited_table(text, request)
            yield from table_rows(table, request)


def read_document(path: Path, encoding: str | None) -> str:
    with _reading(path), open_bytes(path) as file, open_text(file, encoding) as text:
        return rewind(text).read()


def _guess(head: str, request: Request) -> str:
    first = head.lstrip().partition("\n")[0]
    if re.match(r'\s*(\[\s*)?\{\s*"|\s*(\[\s*)+"', head) or (first.startswith("[") and is_json(first)):
        return "json"
    columns = request.text_column or request.pair_column or request.rationale_column
    labels = request.label_column and not request.ignores_labels
    if request.delimiter or columns or labels or looks_delimited(head, request):
        request.note("It was read as a table; --format lines reads one text a line.")
        return "csv"
    request.note("Each line was read as one text; --format csv reads a table.")
    return "lines"


@contextmanager
def _reading(path: Path | None) -> Iterator[None]:
    """Say in which file a fault lies. The other exceptions are those of gzip, pyarrow and openpyxl."""
    name = path or "standard input"
    try:
        yield
    except WhywordError as error:
        raise WhywordError(f"{name}: {error}") from None
    except (OSError, EOFError, zlib.error, BadZipFile, KeyError, ValueError, SyntaxError, RecursionError) as error:
        cause = " ".join(str(error).split()).rstrip(".")
        raise WhywordError(
            f"Cannot read {name}: {cause}. Check that it is whole, unpack an archive, or name its --format."
        ) from error
