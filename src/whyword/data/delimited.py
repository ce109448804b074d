"""CSV and its relatives, and fastText's lines, which doccano writes as CSV.

CleverCSV detects the dialect, and the csv module reads the cells.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any

import clevercsv

from whyword.data.columns import ReadContext, header_names, normalize_name
from whyword.data.rows import Layout, Row, Table
from whyword.data.streams import rewind
from whyword.data.table import MAX_TITLE_ROWS
from whyword.errors import WhywordError
from whyword.text.units import MAX_CHARACTERS

_DELIMITERS = [",", ";", "\t", "|"]
# Detection tries many dialects, so it gets only the start of the file.
_SAMPLE_CHARACTERS = 50_000
# A tab, or another delimiter that no space follows, as one would in prose.
_CELL_BORDER = [re.compile(pattern) for pattern in (r"\t", r",\S", r";\S", r"\|\S")]
# A file of no known format is a table if a delimiter cuts more than this share of its first lines.
_TABLE_LINE_SHARE = 0.7
FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+) ?")
# doccano ends each record with a space, and after it any comments of the annotators.
DOCCANO_COMMENTS = re.compile(r" __comment__.*", re.DOTALL)
_QUOTED_RECORD = re.compile(r'^"__label__(?:[^"]|"")*+"\r?$', re.MULTILINE)
_PLAIN_RECORD = re.compile(r"(__label__| )[^,]* (__comment__[^,]*)?")


def read_delimited(text: IO[str], context: ReadContext) -> Table:
    """Read a table in the dialect that the options give, or else in the one that CleverCSV detects."""
    sample = (rewind(text).read(_SAMPLE_CHARACTERS) + text.readline()).replace("\0", "")  # CleverCSV refuses a NUL.
    if not sample.strip():
        return Table(iter([]))
    known = context.delimiter or ("\t" if context.format == "tsv" else _delimiter_of_header(sample, context))
    guess = clevercsv.Detector().detect(sample, delimiters=[known] if known else _DELIMITERS)
    if guess is None and known is None:
        raise WhywordError("Cannot tell what separates its columns. Name it, such as --delimiter ','.")
    delimiter = known or (guess and guess.delimiter) or ","

    # Between tabs, quotes are often part of the texts. Elsewhere a quote that opens a cell must close it.
    quotes_are_unsure = delimiter == "\t" and context.format != "tsv"
    has_quotes = any(border + '"' in "\n" + sample for border in ("\n", delimiter))
    # A file that doubles its quotes has no use for an escape, so its backslashes are text.
    has_escapes = guess and guess.escapechar == "\\" and not re.search(r'""\w', sample)
    dialect: dict[str, Any] = {"delimiter": delimiter, "skipinitialspace": _has_spaces(sample, delimiter, context)}
    if context.format == "unquoted" or (quotes_are_unsure and has_quotes and guess and guess.quotechar != '"'):
        context.note("Quotes were read as part of the texts; with --format tsv they enclose cells.")
        dialect |= {"quoting": csv.QUOTE_NONE, "quotechar": None}
    elif has_escapes:
        context.note("A backslash was taken to escape the quote or delimiter after it.")
        dialect |= {"escapechar": "\\"}
    elif guess and guess.quotechar == "'" and guess.delimiter and not has_quotes and _needs_quotes(sample, delimiter):
        context.note("Single quotes were taken to enclose cells; --format unquoted keeps them.")
        dialect |= {"quotechar": "'"}
    uses_quotes = "quoting" not in dialect and (has_quotes or not quotes_are_unsure)
    rows = parse_rows(rewind(text), strict=True, quotes_are_unsure=quotes_are_unsure, **dialect)
    layout: Layout = "tsv" if delimiter == "\t" else "csv"
    return Table(rows, layout, dialect=dialect, uses_quotes=uses_quotes, quotes_tabs=not quotes_are_unsure)


def looks_delimited(head: str, context: ReadContext) -> bool:
    """Whether a file whose name does not give its format is a table, and not one text a line."""
    lines = [line.strip() for line in head.splitlines() if line.strip()]
    most_cut_lines = max(sum(bool(border.search(line)) for line in lines) for border in _CELL_BORDER)
    return most_cut_lines > _TABLE_LINE_SHARE * len(lines) or bool(lines and _delimiter_of_header(lines[0], context))


def _delimiter_of_header(sample: str, context: ReadContext) -> str | None:
    """The delimiter between the usual column names. The punctuation of texts can mislead detection."""
    usual_names = header_names(context)
    lines = sample.lstrip().splitlines()[: MAX_TITLE_ROWS + 1]
    for line in lines:
        for delimiter in _DELIMITERS:
            if len({normalize_name(cell.strip('"')) for cell in line.split(delimiter)} & usual_names) > 1:
                return delimiter
    return "," if normalize_name(lines[0].strip('"')) in usual_names else None


def _needs_quotes(sample: str, delimiter: str) -> bool:
    """Single quotes are often part of a text. They enclose cells only if every row has them, or some row needs them."""
    rows = [line for line in sample.splitlines() if line.strip()]
    return len({row.count(delimiter) for row in rows}) > 1 or all("'" in row for row in rows[1:])


def _has_spaces(sample: str, delimiter: str, context: ReadContext) -> bool:
    """Whether the header, and the row below it, were typed with a space after each delimiter."""
    rows = [line.split(delimiter + " ") for line in sample.splitlines()[:2]]
    return all(len(row) > 1 for row in rows) and not header_names(context).isdisjoint(map(normalize_name, rows[0]))


def parse_rows(lines: Iterable[str], *, strict: bool, quotes_are_unsure: bool = False, **dialect: Any) -> Iterator[Row]:
    # The limit is above that on a text, so that too long a text gets our message and not the csv module's.
    csv.field_size_limit(max(csv.field_size_limit(), 10 * MAX_CHARACTERS))
    if "escapechar" in dialect:
        # The csv module drops a backslash that escapes nothing, unless it is doubled.
        backslash = re.compile(rf"(?P<escape>\\[\\\"'\r\n{re.escape(dialect['delimiter'])}])|\\")
        lines = (backslash.sub(lambda match: match["escape"] or "\\\\", line) for line in lines)
    reader = csv.reader(lines, strict=strict, **dialect)
    first_line = 1
    try:
        for cells in reader:
            if quotes_are_unsure and reader.line_num > first_line and any("\t" in cell for cell in cells):
                raise WhywordError(
                    f"A quote on line {first_line:,} encloses what look like other rows. Give --format unquoted "
                    "if quotes are just part of the texts, or --format tsv if they enclose cells."
                )
            yield Row(cells, first_line, line_count=reader.line_num - first_line + 1, original=cells)
            first_line = reader.line_num + 1
    except csv.Error as error:
        raise WhywordError(
            f"The quotes of the row at line {first_line:,} do not pair up ({error}). "
            "If quotes in this file are just part of the texts, give --format unquoted."
        ) from None


def is_fasttext(head: str) -> bool:
    """Whether it is doccano's, or the first line has a label and does not use it as the first cell of a table."""
    label = FASTTEXT_LABEL.search(head.lstrip().partition("\n")[0])
    return _is_from_doccano(head) or bool(label and "," not in label[1].rstrip(",") and '"' not in label[1])


def read_fasttext(lines: Iterable[str], head: str) -> Table:
    if _is_from_doccano(head):
        records = ((row, ",".join(map(str, row.cells))) for row in parse_rows(lines, strict=False))
        rows = (Row(_to_cells(DOCCANO_COMMENTS.sub("", record)), row.line, row.line_count) for row, record in records)
        return Table(rows, "doccano", ["text", "label"])
    return Table((Row(_to_cells(line), number) for number, line in enumerate(lines, 1)), "fasttext", ["text", "label"])


def _is_from_doccano(head: str) -> bool:
    """Whether this is doccano's export: a CSV of one column, whose cells read "labels text comments"."""
    if "__label__" not in head:
        return False
    lines = [line for line in head.splitlines() if line]
    # A record without labels starts with the space that would follow them.
    are_plain_records = all(map(_PLAIN_RECORD.fullmatch, lines[:-1] or lines))
    starts_as_record = lines[0].lstrip('"').startswith(("__label__", " "))
    return are_plain_records or (starts_as_record and bool(_QUOTED_RECORD.search(head)))


def _to_cells(record: str) -> list[object]:
    return [FASTTEXT_LABEL.sub("", record).strip(), FASTTEXT_LABEL.findall(record) or None]
