"""fastText's lines, as fastText reads them and as doccano writes them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from whyword.data.layouts import DoccanoFastText, FastText
from whyword.data.rows import RawRow, RawTable

FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+) ?")
# doccano ends each record with a space, and after it any comments of the annotators.
DOCCANO_COMMENTS = re.compile(r" __comment__.*", re.DOTALL)
_QUOTED_RECORD = re.compile(r'^"__label__(?:[^"]|"")*+"\r?$', re.MULTILINE)
_ROWS_TO_INSPECT = 100


def is_fasttext(head: str) -> bool:
    """Whether it is doccano's, or the first line has a label and does not use it as the first cell of a table."""
    if _is_from_doccano(head):
        return True
    first_line = head.lstrip().partition("\n")[0]
    match = FASTTEXT_LABEL.search(first_line)
    if match is None:
        return False
    label = match[1]
    return "," not in label.rstrip(",") and '"' not in label


def read_fasttext(lines: Iterable[str], head: str) -> RawTable:
    if _is_from_doccano(head):
        return RawTable(_read_doccano_rows(lines), names=["text", "label"], layout=DoccanoFastText())
    rows = (RawRow(_text_and_labels(line), number) for number, line in enumerate(lines, start=1))
    return RawTable(rows, names=["text", "label"], layout=FastText())


def _is_from_doccano(head: str) -> bool:
    """doccano writes "labels text comments" as a CSV of one column, so commas, quotes and line breaks bring quotes."""
    if "__label__" not in head:
        return False
    rows: list[list[str]] = []
    with suppress(csv.Error):  # The head may end inside quotes.
        for cells in islice(csv.reader(io.StringIO(head, newline=""), strict=True), _ROWS_TO_INSPECT):
            rows += [cells] if cells else []
    # A record without labels starts with the space that would follow them.
    if not rows or not all(cells[0].startswith(("__label__", " ")) for cells in rows):
        return False
    if _QUOTED_RECORD.search(head):
        return True
    if any(len(cells) > 1 for cells in rows):
        return False
    whole_rows = rows[:-1] or rows
    return all(record.endswith(" ") or DOCCANO_COMMENTS.search(record) for (record,) in whole_rows)


def _read_doccano_rows(lines: Iterable[str]) -> Iterator[RawRow]:
    reader = csv.reader(lines)
    first_line = 1
    for cells in reader:
        record = DOCCANO_COMMENTS.sub("", ",".join(cells))
        yield RawRow(_text_and_labels(record), first_line, line_count=reader.line_num - first_line + 1)
        first_line = reader.line_num + 1


def _text_and_labels(record: str) -> list[object]:
    text = FASTTEXT_LABEL.sub("", record).strip()
    labels = FASTTEXT_LABEL.findall(record)
    return [text, labels or None]
