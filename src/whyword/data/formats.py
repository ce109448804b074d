"""Reading one file, in the format that its name or its first bytes give."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO

from whyword.data.arrow import read_parquet
from whyword.data.columns import ReadContext
from whyword.data.delimited import is_fasttext, looks_delimited, read_delimited, read_fasttext
from whyword.data.json_records import is_json, read_json
from whyword.data.rows import Row, Table
from whyword.data.streams import open_bytes, open_text, peek, rewind
from whyword.data.table import read_table
from whyword.data.xlsx import read_xlsx
from whyword.errors import WhywordError

# The delimiter and quoting of a .tsv file are detected, whereas the format "tsv" fixes them.
_FORMAT_BY_SUFFIX = {".csv": "csv", ".tsv": "csv", ".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_FORMAT_BY_SUFFIX |= {".parquet": "parquet", ".xlsx": "xlsx"}
_FORMAT_BY_SIGNATURE = {b"PAR1": "parquet", b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xls"}
_SIGNATURE_BYTES = 4
# A format is guessed from the first lines only.
_CHARACTERS_TO_INSPECT = 100_000
# A record, a list of records, or nested lists of strings.
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"|\s*(\[\s*)+"')


def without_gz_suffix(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def format_from_suffix(path: Path) -> str | None:
    """The format that the file's extension names, if any."""
    return _FORMAT_BY_SUFFIX.get(without_gz_suffix(path).suffix.lower())


def read_file(path: Path | None, context: ReadContext) -> Iterator[Row]:
    """The rows of a file, or of standard input for None."""
    with _open_naming_errors(path) as file:
        by_content = _FORMAT_BY_SIGNATURE.get(peek(file, _SIGNATURE_BYTES))
        file_format = context.format or by_content or (format_from_suffix(path) if path else None)
        if file_format == "xls":
            raise WhywordError("It is an old or encrypted Office file. Save it as plain xlsx or CSV.")
        if file_format in ("parquet", "xlsx"):
            read_binary = read_parquet if file_format == "parquet" else read_xlsx
            yield from read_table(read_binary(file, context), context)
        else:
            with open_text(file, context.encoding) as text:
                if text.encoding == "cp1252" and context.encoding is None:
                    context.note("The text is not UTF-8, and was read as Windows-1252; --encoding names another.")
                table = _read_text_file(text, file_format, context)
                table.encoding = text.encoding
                yield from read_table(table, context)


def read_document(path: Path, encoding: str | None) -> str:
    """The whole of a file, as one text."""
    with _open_naming_errors(path) as file, open_text(file, encoding) as text:
        return rewind(text).read()


def _read_text_file(text: IO[str], file_format: str | None, context: ReadContext) -> Table:
    head = rewind(text).read(_CHARACTERS_TO_INSPECT)
    if context.format is None and is_fasttext(head):
        context.note("The words that start with __label__ were read as labels; --format lines keeps them.")
        file_format = "fasttext"
    file_format = file_format or _guess_format(head, context)
    if file_format in ("json", "jsonl"):
        return read_json(text, context, named_as_lines=file_format == "jsonl")
    if file_format == "fasttext":
        return read_fasttext(rewind(text), head)
    if file_format == "lines":
        rows = (Row([line.rstrip("\r\n")], number) for number, line in enumerate(rewind(text), 1) if line.strip())
        return Table(islice(rows, 1 if context.header else 0, None), "lines", ["text"])
    if file_format == "documents":
        return Table(iter([Row([rewind(text).read()])]), names=["text"])
    return read_delimited(text, context)


def _guess_format(head: str, context: ReadContext) -> str:
    first_line = head.lstrip().partition("\n")[0]
    if _JSON_START.match(head) or (first_line.startswith("[") and is_json(first_line)):
        return "json"
    names_a_column = any(column.casefold() != "none" for column in context.requested_columns)
    if context.delimiter or names_a_column or looks_delimited(head, context):
        context.note("It was read as a table; --format lines reads one text a line.")
        return "csv"
    context.note("Each line was read as one text; --format csv reads a table.")
    return "lines"


@contextmanager
def _open_naming_errors(path: Path | None) -> Iterator[IO[bytes]]:
    name = path or "standard input"
    try:
        with open_bytes(path) as file:
            yield file
    except WhywordError as error:
        raise WhywordError(f"{name}: {error}") from None
    except Exception as error:  # csv, gzip, json, pyarrow and openpyxl raise a dozen kinds for a damaged file.
        cause = " ".join(str(error).split()).rstrip(".")
        advice = "Check that it is whole, unpack an archive, name its --format, or save it as CSV."
        raise WhywordError(f"Cannot read {name}: {cause}. {advice}") from error
