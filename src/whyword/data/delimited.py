"""CSV and its relatives."""

import csv
from collections.abc import Iterator
from typing import IO

import clevercsv
from clevercsv.dialect import SimpleDialect

from whyword.data.columns import key, known_names
from whyword.data.request import Request
from whyword.data.streams import HEAD_BYTES, rewind
from whyword.data.table import Table
from whyword.errors import WhywordError
from whyword.text.units import MAX_CHARACTERS

DELIMITERS = [",", ";", "\t", "|"]
SAMPLE_CHARACTERS = 50_000


def delimited_table(text: IO[str], request: Request) -> Table:
    sample = _sample(rewind(text).read(HEAD_BYTES))
    asked = request.delimiter or ("\t" if request.format == "tsv" else None)
    found = clevercsv.Detector().detect(sample, delimiters=[asked] if asked else DELIMITERS)
    if found is None and asked is None:
        raise WhywordError("Cannot tell what separates its columns. Name it, such as --delimiter ','.")
    found = found or SimpleDialect(asked, '"', "")
    delimiter = asked or found.delimiter or ","
    # Bare quotes are usual only between tabs. Elsewhere a quote that opens a cell must close it.
    bare = request.format == "unquoted" or (delimiter == "\t" and '"' in sample and found.quotechar != '"')
    quote = "" if bare else "'" if found.quotechar == "'" and found.delimiter else '"'
    escape = "\\" if quote and found.escapechar == "\\" else ""
    if quote == "'":
        request.note("Single quotes were taken to enclose cells; --format unquoted keeps them.")
    return Table(_rows(rewind(text), SimpleDialect(delimiter, quote, escape, strict=True)), None, delimiter)


def looks_delimited(head: str, request: Request) -> bool:
    """Whether a file whose name does not say is a table rather than one text a line."""
    lines = [line for line in head.splitlines()[:200] if line.strip()]
    known = known_names(request)
    for mark in DELIMITERS:
        rows = [line.strip().split(mark) for line in lines]
        named = any(
            sum(key(cell.strip('"')) in known for cell in row) >= min(2, len(row)) for row in rows[:1]
        )
        # In prose a space follows a comma.
        cut = sum(any(mark == "\t" or cell[:1].strip() for cell in row[1:]) for row in rows)
        if named or cut > 0.7 * len(rows):
            return True
    return False


def _sample(head: str) -> str:
    """The first lines, and those from the first quote on, because only they show how quotes are used."""
    sample = _lines(head, 0)
    quote = head.find('"')
    return sample + _lines(head, head.rfind("\n", 0, quote) + 1) if quote >= len(sample) else sample


def _lines(head: str, start: int) -> str:
    piece = head[start : start + SAMPLE_CHARACTERS]
    return piece[: piece.rfind("\n") + 1] or piece if len(piece) == SAMPLE_CHARACTERS else piece


def _rows(text: IO[str], dialect: SimpleDialect) -> Iterator[list[str]]:
    for module in (csv, clevercsv):
        module.field_size_limit(max(module.field_size_limit(), 10 * MAX_CHARACTERS))
    # The standard reader is the stricter one, but it drops backslashes that escape nothing.
    reader = (
        clevercsv.reader(text, dialect)
        if dialect.escapechar
        else csv.reader(text, dialect.to_csv_dialect(), strict=True)
    )
    line = 1
    try:
        for cells in reader:
            yield cells
            line = reader.line_num + 1
    except (csv.Error, clevercsv.Error) as error:
        raise WhywordError(
            f"The quotes of the row at line {line:,} do not pair up ({error}). "
            "If quotes in this file are just part of the texts, give --format unquoted."
        ) from None
