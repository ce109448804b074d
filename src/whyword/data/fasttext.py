"""fastText's lines, as fastText reads them and as doccano writes them."""

import re
from collections.abc import Iterable

from whyword.data.delimited import parse_rows
from whyword.data.rows import Row, Table

FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+) ?")
# doccano ends each record with a space, and after it any comments of the annotators.
DOCCANO_COMMENTS = re.compile(r" __comment__.*", re.DOTALL)
_QUOTED_RECORD = re.compile(r'^"__label__(?:[^"]|"")*+"\r?$', re.MULTILINE)
_PLAIN_RECORD = re.compile(r"(__label__| )[^,]* (__comment__[^,]*)?")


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
