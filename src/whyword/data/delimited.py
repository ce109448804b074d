"""CSV and its relatives."""

import csv
import re
from collections.abc import Iterator
from typing import IO

import clevercsv
from clevercsv.dialect import SimpleDialect

from whyword.data.columns import TEXT_NAMES, key, known_names
from whyword.data.header import MAX_TITLE_ROWS
from whyword.data.request import Request
from whyword.data.streams import HEAD_BYTES, rewind
from whyword.data.table import Table
from whyword.errors import WhywordError
from whyword.text.units import MAX_CHARACTERS

DELIMITERS = [",", ";", "\t", "|"]
SAMPLE_CHARACTERS = 50_000


def delimited_table(text: IO[str], request: Request) -> Table:
    sample = _sample(rewind(text).read(HEAD_BYTES)).replace("\0", "")  # CleverCSV refuses a NUL.
    if not sample.strip():
        return Table(iter([]))
    dialect = _dialect(sample, request)
    if dialect.quotechar == "'":
        request.note("Single quotes were taken to enclose cells; --format unquoted keeps them.")
    if not dialect.quotechar and request.format != "unquoted":
        request.note("Quotes were read as part of the texts; with --format tsv they enclose cells.")
    if dialect.escapechar:
        request.note("A backslash was taken to escape the quote or delimiter after it.")
    spaced = _is_spaced(sample, dialect.delimiter or "", request)
    return Table(_rows(rewind(text), dialect, request, spaced=spaced), None, dialect.delimiter)


def _dialect(sample: str, request: Request) -> SimpleDialect:
    given = request.delimiter or ("\t" if request.format == "tsv" else _header_delimiter(sample, request))
    found = clevercsv.Detector().detect(sample, delimiters=[given] if given else DELIMITERS)
    if found is None and given is None:
        raise WhywordError("Cannot tell what separates its columns. Name it, such as --delimiter ','.")
    found = found or SimpleDialect(given, '"', "")
    delimiter = given or found.delimiter or ","
    quoted = any(before + '"' in "\n" + sample for before in ("\n", delimiter))
    # Bare quotes are usual only between tabs. Elsewhere a quote that opens a cell must close it.
    bare = request.format != "tsv" and delimiter == "\t" and quoted and found.quotechar != '"'
    if bare or request.format == "unquoted":
        return SimpleDialect(delimiter, "", "", strict=True)
    # Single quotes are often part of a text. They enclose cells only if every row has them, or some row needs them.
    lines = [line for line in sample.splitlines() if line.strip()]
    needed = len({line.count(delimiter) for line in lines}) > 1 or all("'" in line for line in lines[1:])
    quote = "'" if found.quotechar == "'" and found.delimiter and not quoted and needed else '"'
    # A file that doubles its quotes has no use for an escape, so its backslashes are text.
    escaped = found.escapechar == "\\" and not re.search(r'""\w', sample)
    return SimpleDialect(delimiter, quote, "\\" if escaped else "", strict=True)


def _header_delimiter(sample: str, request: Request) -> str | None:
    """The delimiter between known column names. Texts are full of punctuation, but a header is not."""
    known = known_names(request)
    lines = sample.lstrip().splitlines()[: MAX_TITLE_ROWS + 1]
    for line in lines:
        marks = [mark for mark in DELIMITERS if mark in line]
        if len(marks) == 1 and len({key(name.strip('"')) for name in line.split(marks[0])} & known) > 1:
            return marks[0]
    return "," if key(lines[0].strip('"')) in (*TEXT_NAMES, key(request.text_column or "text")) else None


def looks_delimited(head: str, request: Request) -> bool:
    """Whether a file whose name does not say is a table rather than one text a line."""
    lines = [line for line in head.splitlines()[:200] if line.strip()]
    known = known_names(request)
    for mark in DELIMITERS:
        rows = [line.strip().split(mark) for line in lines]
        named = any(sum(key(cell.strip('"')) in known for cell in row) >= min(2, len(row)) for row in rows[:1])
        # In prose a space follows a comma.
        cut = sum(any(mark == "\t" or cell[:1].strip() for cell in row[1:]) for row in rows)
        if named or cut > 0.7 * len(rows):
            return True
    return False


def _is_spaced(sample: str, delimiter: str, request: Request) -> bool:
    """Whether the header, and the row below it, were typed with a space after each delimiter."""
    rows = [line.split(delimiter + " ") for line in sample.splitlines()[:2]]
    return all(len(row) > 1 for row in rows) and any(key(n) in known_names(request) for n in rows[0])


def _sample(head: str) -> str:
    """The first lines, and those from the first quote on, because only they show how quotes are used."""
    sample = _lines(head, 0)
    quote = head.find('"')
    return sample + _lines(head, head.rfind("\n", 0, quote) + 1) if quote >= len(sample) else sample


def _lines(head: str, start: int) -> str:
    piece = head[start : start + SAMPLE_CHARACTERS]
    return piece[: piece.rfind("\n") + 1] or piece if len(piece) == SAMPLE_CHARACTERS else piece


def _rows(text: IO[str], dialect: SimpleDialect, request: Request, *, spaced: bool) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), 10 * MAX_CHARACTERS))
    # The reader drops a backslash that escapes nothing, unless it is doubled.
    escape = re.compile(rf"(\\[\\\"'\r\n{re.escape(dialect.delimiter or '')}])|\\")
    lines = (escape.sub(lambda m: m[1] or "\\\\", line) for line in text) if dialect.escapechar else text
    reader = csv.reader(lines, dialect.to_csv_dialect(), strict=True, skipinitialspace=spaced)
    may_be_bare = dialect.delimiter == "\t" and request.format != "tsv"
    line = 1
    try:
        for cells in reader:
            if may_be_bare and reader.line_num > line and any("\t" in cell for cell in cells):
                raise WhywordError(
                    f"A quote on line {line:,} encloses what look like other rows. Give --format unquoted "
                    "if quotes are just part of the texts, or --format tsv if they enclose cells."
                )
            yield cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise WhywordError(
            f"The quotes of the row at line {line:,} do not pair up ({error}). "
            "If quotes in this file are just part of the texts, give --format unquoted."
        ) from None
