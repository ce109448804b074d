"""The exports of Prodigy, Label Studio and Argilla, as plain records with one agreed label for each text."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import zip_longest
from typing import Any

from whyword.data.columns import LABEL_NAMES, ReadContext, normalize_name
from whyword.data.rows import UNLABELLED, Row, follow_path
from whyword.errors import WhywordError, quoted_list
from whyword.text.inputs import is_empty, to_label

Record = dict[str, Any]

_DISAGREEMENT_NOTE = "Texts whose annotations disagree have no label."
_REJECTION_NOTE = "Rows whose answer is not accept have no label. To compare accept with reject: --label-column answer."
_IDENTIFYING_NAMES = {"id", "annotator", "annotationid"}
_BOOKKEEPING_NAMES = {*_IDENTIFYING_NAMES, "createdat", "updatedat", "leadtime", "agreement", "history"}


def to_plain_record(record: Record, context: ReadContext) -> Record:
    """The record with a key for each question that annotators answered, and for each path asked for, as data.text."""
    plain = record
    if is_from_prodigy(record):
        plain = record | {"label": _prodigy_label(record, context)}
    elif key := key_of_fields(record):
        plain = (record.get("metadata") or {}) | record[key] if key == "fields" else record[key]
    for question, answers in answers_by_question(record).items():
        plain = plain | {question: _agreed_answer(answers, context)}
    for path in context.requested_columns:
        if path not in plain and (value := follow_path(record, path)) is not None:
            plain = plain | {path: value}
    return plain


def is_from_prodigy(record: Record) -> bool:
    return record.get("answer") in ("accept", "reject", "ignore") and ("label" in record or "accept" in record)


def key_of_fields(record: Record) -> str | None:
    """The key under which a task of Label Studio, or a record of Argilla, holds its texts."""
    if isinstance(record.get("data"), dict) and isinstance(record.get("annotations"), list):
        return "data"
    return "fields" if isinstance(record.get("fields"), dict) and isinstance(record.get("responses"), dict) else None


def answers_by_question(record: Record) -> dict[str, list[object]]:
    """Each annotator's answer to each question. A model's predictions and suggestions are no answers."""
    answers: dict[str, list[object]] = defaultdict(list)
    key = key_of_fields(record)
    if key == "data":
        for annotation in _objects_in(record["annotations"]):
            for question, choices in _label_studio_choices(annotation).items():
                answers[question].append(choices)
    elif key == "fields":
        for question, responses in record["responses"].items():
            answers[question] = [response.get("value") for response in _objects_in(responses)]
    else:
        # In Argilla's flat export, a list holds an answer for each annotator, not several labels.
        for question in record:
            if question.endswith(".responses") and f"{question}.users" in record:
                pairs = zip_longest(record[question] or [], record.get(f"{question}.status") or [])
                answers[question] = [value for value, status in pairs if status not in ("draft", "discarded")]
    return answers


def choose_label_question(questions: Collection[str], context: ReadContext) -> str | None:
    """The question of a file whose answers are its column `label`. None if the options choose a column themselves."""
    if not questions or context.label_column not in (None, "label"):
        return None
    usual = [name for name in questions if normalize_name(name.removesuffix(".responses")) in LABEL_NAMES]
    candidates = ["label"] if "label" in questions else usual or list(questions)
    if len(candidates) > 1:
        raise WhywordError(f"It answers several questions: {quoted_list(questions)}. Choose one with --label-column.")
    if len(questions) > 1:
        context.note(f"The labels answer the question {quoted_list(candidates)}; --label-column names another.")
    return candidates[0]


def _objects_in(value: object) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _agreed_answer(answers: Iterable[object], context: ReadContext) -> object:
    """Return the choice, or list of choices, on which all annotators agree. Without one, the text is unlabelled."""
    lists = (answer if isinstance(answer, list) else [answer] for answer in answers)
    distinct = {frozenset(filter(None, map(to_label, choices))) for choices in lists} - {frozenset[str]()}
    if len(distinct) > 1:
        context.note(_DISAGREEMENT_NOTE)
    if len(distinct) != 1:
        return UNLABELLED
    agreed = sorted(distinct.pop())
    return agreed if len(agreed) > 1 else agreed[0]


def _prodigy_label(record: Record, context: ReadContext) -> object:
    if record["answer"] != "accept":
        context.note(_REJECTION_NOTE)  # A rejected label only says what the text is not.
        return UNLABELLED
    label = record.get("accept", record.get("label"))
    # An option goes by its text if its id would be mistaken for a class index.
    options = {str(option.get("id")): option for option in _objects_in(record.get("options"))}
    texts = {key: option.get("text", key) for key, option in options.items() if key.removeprefix("-").isdecimal()}
    return [texts.get(str(option), option) for option in label] if isinstance(label, list) else label


def _label_studio_choices(annotation: Record) -> dict[str, list[object]]:
    choices: dict[str, list[object]] = defaultdict(list)
    for result in [] if annotation.get("was_cancelled") else _objects_in(annotation.get("result")):
        match result.get("value"):
            case {"choices": list(chosen)}:
                choices[result.get("from_name", "label")] += chosen
            case {"rating": rating}:
                choices[result.get("from_name", "label")].append(rating)
    return choices


def has_row_per_annotation(names: list[str]) -> bool:
    """Whether these are the columns of Label Studio's CSV or JSON-MIN, which have a row for each annotation."""
    return _IDENTIFYING_NAMES.issubset(map(normalize_name, names))


def without_bookkeeping(names: list[str], row: Row) -> list[str]:
    """The row's cells for choosing columns: those that only Label Studio fills are neither texts nor labels."""
    named_cells = zip(map(normalize_name, names), row.cells, strict=False)
    return ["" if name in _BOOKKEEPING_NAMES else to_label(cell) or "" for name, cell in named_cells]


def unwrap_choices(row: Row) -> Row:
    """Turn each cell such as {"choices": [...]}, which in CSV is JSON text, into its list of choices."""
    row.cells = cells = list(row.cells)
    for column, cell in enumerate(cells):
        with suppress(ValueError):
            match json.loads(cell) if isinstance(cell, str) and cell.startswith(("{", "[{")) else cell:
                case {"choices": list(choices)}:
                    cells[column] = sorted(choices, key=str)
                case [{"rating": rating}]:
                    cells[column] = rating
    return row


def drop_disputed(rows: list[Row], names: list[str], context: ReadContext) -> list[Row]:
    """Take the label from each row for whose task another annotation differs."""
    id_column = [normalize_name(name) for name in names].index("id")
    rows_by_task: dict[str | None, list[Row]] = defaultdict(list)
    for row in rows:
        rows_by_task[to_label(row.cells[id_column])].append(row)
    if len(rows_by_task) < len(rows):
        context.note("A text comes once for each of its annotations. Label Studio's full JSON has it once.")
    for task, annotations in rows_by_task.items():
        is_disputed = task is not None and len({to_label(row.label) for row in annotations} - {None}) > 1
        if is_disputed:
            context.note(_DISAGREEMENT_NOTE)
        for row in annotations:
            row.label = UNLABELLED if is_disputed or is_empty(row.label) else row.label
    return rows
