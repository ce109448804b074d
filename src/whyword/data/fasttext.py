"""fastText's lines, as fastText reads them and as doccano writes them."""

import csv
import re
from collections.abc import Iterable, Iterator

from whyword.data.rows import Layout, RawRow, RawTable

FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+) ?")
# doccano ends each record with a space, and after it any comments of the annotators.
DOCCANO_COMMENTS = re.compile(r" __comment__.*", re.DOTALL)
_QUOTED_RECORD = re.compile(r'^"__label__(?:[^"]|"")*+"\r?$', re.MULTILINE)
_PLAIN_RECORD = re.compile(r"(__label__| )[^,]* (__comment__[^,]*)?")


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
        return RawTable(_read_doccano_rows(lines), names=["text", "label"], layout=Layout("doccano"))
    rows = (RawRow(_text_and_labels(line), number) for number, line in enumerate(lines, start=1))
    return RawTable(rows, names=["text", "label"], layout=Layout("fasttext"))


def _is_from_doccano(head: str) -> bool:
    """Whether this is doccano's export: a CSV of one column, whose cells read "labels text comments"."""
    if "__label__" not in head:
        return False
    lines = [line for line in head.splitlines() if line]
    # A record without labels starts with the space that would follow them.
    are_plain_records = all(map(_PLAIN_RECORD.fullmatch, lines[:-1] or lines))
    starts_as_record = lines[0].lstrip('"').startswith(("__label__", " "))
    return are_plain_records or (starts_as_record and bool(_QUOTED_RECORD.search(head)))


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
