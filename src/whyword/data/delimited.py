"""CSV and its relatives: detecting the dialect, and reading the cells."""

import csv
import re
from collections.abc import Iterable, Iterator
from typing import IO

import clevercsv
from clevercsv.dialect import SimpleDialect

from whyword.data.columns import TEXT_NAMES, header_names, normalize_name
from whyword.data.context import ReadContext
from whyword.data.header import MAX_TITLE_ROWS
from whyword.data.layouts import Delimited
from whyword.data.rows import RawRow, RawTable
from whyword.data.streams import HEAD_BYTES, rewind
from whyword.errors import WhywordError
from whyword.text.units import MAX_CHARACTERS

_DELIMITERS = [",", ";", "\t", "|"]
# Detection tries many dialects, so it gets only a piece of the file.
_SAMPLE_CHARACTERS = 50_000
# A file of no known format is a table if a delimiter cuts more than this share of its first lines.
_TABLE_LINE_SHARE = 0.7
_LINES_TO_INSPECT = 200
# Above the limit on a text, so that too long a text gets that message and not the csv module's.
_MAX_CELL_CHARACTERS = 10 * MAX_CHARACTERS


def read_delimited(text: IO[str], context: ReadContext) -> RawTable:
    sample = _sample_for_detection(rewind(text).read(HEAD_BYTES))
    sample = sample.replace("\0", "")  # CleverCSV refuses a NUL.
    if not sample.strip():
        return RawTable(iter([]))
    dialect = _detect_dialect(sample, context)
    if dialect.quotechar == "'":
        context.note("Single quotes were taken to enclose cells; --format unquoted keeps them.")
    if not dialect.quotechar and context.format != "unquoted":
        context.note("Quotes were read as part of the texts; with --format tsv they enclose cells.")
    if dialect.escapechar:
        context.note("A backslash was taken to escape the quote or delimiter after it.")
    skip_spaces = _has_space_after_delimiters(sample, dialect.delimiter or "", context)
    rows = _parse_rows(rewind(text), dialect, context, skip_spaces=skip_spaces)
    delimiter = dialect.delimiter or ""
    layout = Delimited(
        delimiter=delimiter,
        quote=dialect.quotechar or "",
        escape=dialect.escapechar or "",
        skips_spaces=skip_spaces,
        may_have_bare_quotes=_may_have_bare_quotes(delimiter, context),
        has_quoted_cells=_quote_opens_a_cell(sample, delimiter),
    )
    return RawTable(rows, delimiter=delimiter, layout=layout)


def looks_delimited(head: str, context: ReadContext) -> bool:
    """Whether a file whose name does not say is a table rather than one text a line."""
    lines = [line.strip() for line in head.splitlines()[:_LINES_TO_INSPECT] if line.strip()]
    if not lines:
        return False
    usual_names = header_names(context)
    for delimiter in _DELIMITERS:
        rows = [line.split(delimiter) for line in lines]
        name_count = sum(_normalize_cell(cell) in usual_names for cell in rows[0])
        has_header = name_count >= min(2, len(rows[0]))
        table_lines = sum(_is_cut_into_cells(row, delimiter) for row in rows)
        if has_header or table_lines > _TABLE_LINE_SHARE * len(rows):
            return True
    return False


def _is_cut_into_cells(pieces: list[str], delimiter: str) -> bool:
    if delimiter == "\t":
        return len(pieces) > 1
    # In prose a space follows a comma.
    return any(piece[:1].strip() for piece in pieces[1:])


def _detect_dialect(sample: str, context: ReadContext) -> SimpleDialect:
    """CleverCSV's guess, corrected where the punctuation of texts misleads it."""
    certain_delimiter = _certain_delimiter(sample, context)
    candidates = [certain_delimiter] if certain_delimiter else _DELIMITERS
    guess = clevercsv.Detector().detect(sample, delimiters=candidates)
    if guess is None and certain_delimiter is None:
        raise WhywordError("Cannot tell what separates its columns. Name it, such as --delimiter ','.")
    guess = guess or SimpleDialect(certain_delimiter, '"', "")
    delimiter = certain_delimiter or guess.delimiter or ","

    quote_opens_a_cell = _quote_opens_a_cell(sample, delimiter)
    # Bare quotes are usual only between tabs. Elsewhere a quote that opens a cell must close it.
    has_bare_quotes = _may_have_bare_quotes(delimiter, context) and quote_opens_a_cell and guess.quotechar != '"'
    if has_bare_quotes or context.format == "unquoted":
        return SimpleDialect(delimiter, "", "", strict=True)

    quote = '"'
    may_be_single_quoted = guess.quotechar == "'" and guess.delimiter and not quote_opens_a_cell
    if may_be_single_quoted and _single_quotes_enclose_cells(sample, delimiter):
        quote = "'"
    # A file that doubles its quotes has no use for an escape, so its backslashes are text.
    doubles_quotes = re.search(r'""\w', sample)
    escape = "\\" if guess.escapechar == "\\" and not doubles_quotes else ""
    return SimpleDialect(delimiter, quote, escape, strict=True)


def _quote_opens_a_cell(sample: str, delimiter: str) -> bool:
    return sample.startswith('"') or '\n"' in sample or delimiter + '"' in sample


def _may_have_bare_quotes(delimiter: str | None, context: ReadContext) -> bool:
    """Whether quotes may be just part of the texts, as is common between tabs."""
    return delimiter == "\t" and context.format != "tsv"


def _single_quotes_enclose_cells(sample: str, delimiter: str) -> bool:
    """Single quotes are often part of a text. They enclose cells only if every row has them, or some row needs them."""
    lines = [line for line in sample.splitlines() if line.strip()]
    widths_differ = len({line.count(delimiter) for line in lines}) > 1
    return widths_differ or all("'" in line for line in lines[1:])


def _certain_delimiter(sample: str, context: ReadContext) -> str | None:
    """The delimiter that the options or the header leave no doubt about."""
    if context.delimiter:
        return context.delimiter
    if context.format == "tsv":
        return "\t"
    # Texts are full of punctuation, but a header is not.
    usual_names = header_names(context)
    lines = sample.lstrip().splitlines()[: MAX_TITLE_ROWS + 1]
    for line in lines:
        delimiters = [delimiter for delimiter in _DELIMITERS if delimiter in line]
        if len(delimiters) == 1:
            names = {_normalize_cell(cell) for cell in line.split(delimiters[0])}
            if len(names & usual_names) > 1:
                return delimiters[0]
    text_names = (*TEXT_NAMES, normalize_name(context.text_column or "text"))
    is_one_text_column = _normalize_cell(lines[0]) in text_names
    return "," if is_one_text_column else None


def _normalize_cell(cell: str) -> str:
    return normalize_name(cell.strip('"'))


def _has_space_after_delimiters(sample: str, delimiter: str, context: ReadContext) -> bool:
    """Whether the header, and the row below it, were typed with a space after each delimiter."""
    rows = [line.split(delimiter + " ") for line in sample.splitlines()[:2]]
    if any(len(row) == 1 for row in rows):
        return False
    return not header_names(context).isdisjoint(map(normalize_name, rows[0]))


def _sample_for_detection(head: str) -> str:
    """The first lines, and those from the first quote on, because only they show how quotes are used."""
    sample = _whole_lines_from(head, 0)
    first_quote = head.find('"')
    if first_quote >= len(sample):
        line_start = head.rfind("\n", 0, first_quote) + 1
        sample += _whole_lines_from(head, line_start)
    return sample


def _whole_lines_from(head: str, start: int) -> str:
    """A sample's worth of characters, which ends at a line break where it can."""
    piece = head[start : start + _SAMPLE_CHARACTERS]
    if len(piece) == _SAMPLE_CHARACTERS and "\n" in piece:
        return piece[: piece.rfind("\n") + 1]
    return piece


def _parse_rows(
    lines: Iterable[str], dialect: SimpleDialect, context: ReadContext, *, skip_spaces: bool
) -> Iterator[RawRow]:
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL_CHARACTERS))
    if dialect.escapechar:
        lines = _double_lone_backslashes(lines, dialect.delimiter or "")
    reader = csv.reader(lines, dialect.to_csv_dialect(), strict=True, skipinitialspace=skip_spaces)
    may_have_bare_quotes = _may_have_bare_quotes(dialect.delimiter, context)
    first_line = 1
    try:
        for cells in reader:
            spans_lines = reader.line_num > first_line
            if may_have_bare_quotes and spans_lines and any("\t" in cell for cell in cells):
                raise WhywordError(
                    f"A quote on line {first_line:,} encloses what look like other rows. Give --format unquoted "
                    "if quotes are just part of the texts, or --format tsv if they enclose cells."
                )
            yield RawRow(cells, first_line, line_count=reader.line_num - first_line + 1, original=cells)
            first_line = reader.line_num + 1
    except csv.Error as error:
        raise WhywordError(
            f"The quotes of the row at line {first_line:,} do not pair up ({error}). "
            "If quotes in this file are just part of the texts, give --format unquoted."
        ) from None


def _double_lone_backslashes(lines: Iterable[str], delimiter: str) -> Iterator[str]:
    """The csv module drops a backslash that escapes nothing, unless it is doubled."""
    backslash = re.compile(rf"(?P<escape>\\[\\\"'\r\n{re.escape(delimiter)}])|\\")
    for line in lines:
        yield backslash.sub(lambda match: match["escape"] or "\\\\", line)
