"""The exports of labelling tools, as plain records."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from whyword.data.request import Request

_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+) ?")


def is_fasttext(head: str) -> bool:
    """Whether the first line has a label, and does not use it as the first cell of a table."""
    found = _FASTTEXT_LABEL.search(head.lstrip().partition("\n")[0])
    return found is not None and "," not in found[1].rstrip(",") and '"' not in found[1]


def fasttext_rows(lines: Iterable[str]) -> Iterator[tuple[str, list[str] | None]]:
    for line in lines:
        yield _FASTTEXT_LABEL.sub("", line).strip(), _FASTTEXT_LABEL.findall(line) or None


def plain_record(record: dict[str, Any], request: Request) -> dict[str, Any]:
    """With its label under `label`, and each column that was asked for by a path, such as data.text."""
    found = record
    if record.get("answer") in ("accept", "reject", "ignore") and record.keys() & {"label", "accept"}:
        found = _from_prodigy(record, request)
    elif isinstance(record.get("data"), dict) and isinstance(record.get("annotations"), list):
        found = _from_label_studio(record, request)
    for path in filter(
        None, (request.text_column, request.pair_column, request.label_column, request.rationale_column)
    ):
        value: Any = record
        for step in path.split("."):
            value = value.get(step) if isinstance(value, dict) else None
        if value is not None and path not in found:
            found = found | {path: value}
    return found


def _from_prodigy(record: dict[str, Any], request: Request) -> dict[str, Any]:
    if record["answer"] == "accept":
        return record | {"label": record.get("accept", record.get("label"))}
    # A rejected label only says what the text is not.
    request.note("Rows whose answer is not accept have no label. To compare accept with reject: --label-column answer.")
    return record | {"label": None}


def _from_label_studio(task: dict[str, Any], request: Request) -> dict[str, Any]:
    answers = {
        frozenset(choice for result in own.get("result", ()) for choice in result.get("value", {}).get("choices", ()))
        for own in task["annotations"]
        if not own.get("was_cancelled")
    } - {frozenset()}
    if len(answers) > 1:
        request.note("Tasks whose annotations disagree have no label.")
    return {**task["data"], "label": answers.pop() if len(answers) == 1 else None}
