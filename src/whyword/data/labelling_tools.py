"""The files of fastText, Prodigy and Label Studio, as plain records."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from whyword.data.context import ReadContext
from whyword.data.layouts import FastText
from whyword.data.rows import RawRow, RawTable

Record = dict[str, Any]

FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+) ?")


def is_fasttext(head: str) -> bool:
    """Whether the first line has a label, and does not use it as the first cell of a table."""
    first_line = head.lstrip().partition("\n")[0]
    match = FASTTEXT_LABEL.search(first_line)
    if match is None:
        return False
    label = match[1]
    return "," not in label.rstrip(",") and '"' not in label


def read_fasttext(lines: Iterable[str]) -> RawTable:
    def rows() -> Iterator[RawRow]:
        for line_number, line in enumerate(lines, start=1):
            text = FASTTEXT_LABEL.sub("", line).strip()
            labels = FASTTEXT_LABEL.findall(line)
            yield RawRow([text, labels or None], line_number)

    return RawTable(rows(), names=["text", "label"], layout=FastText())


def to_plain_record(record: Record, context: ReadContext) -> Record:
    """The record with its label under `label`, and a key for each column asked for by a path, such as data.text."""
    if _is_from_prodigy(record):
        plain = _convert_prodigy(record, context)
    elif _is_from_label_studio(record):
        plain = _convert_label_studio(record, context)
    else:
        plain = record
    for path in context.requested_columns:
        value = _follow_path(record, path)
        if value is not None and path not in plain:
            plain = plain | {path: value}
    return plain


def path_to_column(record: Record, name: str, context: ReadContext) -> list[str]:
    """The keys that lead to the value which `to_plain_record` gives under this name, or to where it would be."""
    is_task = not _is_from_prodigy(record) and _is_from_label_studio(record)
    fields = record["data"] if is_task else record
    is_path = "." in name and name in context.requested_columns
    if is_path and name not in fields:
        return name.split(".")
    if is_task and (name in fields or name not in record):
        return ["data", name]
    return [name]


def _follow_path(record: Record, path: str) -> object:
    value: object = record
    for key in path.split("."):
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def _is_from_prodigy(record: Record) -> bool:
    return record.get("answer") in ("accept", "reject", "ignore") and ("label" in record or "accept" in record)


def _convert_prodigy(record: Record, context: ReadContext) -> Record:
    if record["answer"] == "accept":
        return record | {"label": record.get("accept", record.get("label"))}
    # A rejected label only says what the text is not.
    context.note("Rows whose answer is not accept have no label. To compare accept with reject: --label-column answer.")
    return record | {"label": None}


def _is_from_label_studio(record: Record) -> bool:
    return isinstance(record.get("data"), dict) and isinstance(record.get("annotations"), list)


def _convert_label_studio(task: Record, context: ReadContext) -> Record:
    answers = {_choices_of(annotation) for annotation in task["annotations"] if not annotation.get("was_cancelled")}
    answers.discard(frozenset())
    if len(answers) > 1:
        context.note("Tasks whose annotations disagree have no label.")
    label = answers.pop() if len(answers) == 1 else None
    return {**task["data"], "label": label}


def _choices_of(annotation: Record) -> frozenset[str]:
    choices: set[str] = set()
    for result in annotation.get("result", ()):
        choices.update(result.get("value", {}).get("choices", ()))
    return frozenset(choices)
