"""The exports of Prodigy, Label Studio and Argilla, as plain records with one agreed label for each text."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import zip_longest
from typing import Any

from whyword.data.columns import LABEL_NAMES, normalize_name
from whyword.data.context import ReadContext
from whyword.data.nested import follow_path
from whyword.data.rows import UNLABELLED, DataRow, RawRow
from whyword.errors import WhywordError, quoted_list
from whyword.text.inputs import is_empty, to_label

Record = dict[str, Any]

_DISAGREEMENT_NOTE = "Texts whose annotations disagree have no label."
# In Argilla's flat export, the key of a question's answers is its name with this ending.
_ARGILLA_ANSWERS = ".responses"
_IDENTIFYING_NAMES = {"id", "annotator", "annotationid"}
_BOOKKEEPING_NAMES = {*_IDENTIFYING_NAMES, "createdat", "updatedat", "leadtime", "agreement", "history"}


def to_plain_record(record: Record, context: ReadContext) -> Record:
    """The record with a key for each question that annotators answered, and for each path asked for, as data.text."""
    fields_key = _key_of_fields(record)
    if _is_from_prodigy(record):
        plain = _convert_prodigy(record, context)
    elif fields_key == "fields":
        plain = (record.get("metadata") or {}) | record[fields_key]
    else:
        plain = record[fields_key] if fields_key else record
    for question, answers in answers_by_question(record).items():
        plain = plain | {question: _agreed_answer(answers, context)}
    for path in context.requested_columns + context.label_columns:
        value = follow_path(record, path)
        if value is not None and path not in plain:
            plain = plain | {path: value}
    return plain


def path_to_column(record: Record, name: str, context: ReadContext) -> list[str]:
    """The keys that lead to the value which `to_plain_record` gives under this name, or to where it would be."""
    fields_key = _key_of_fields(record)
    fields = record[fields_key] if fields_key else record
    is_path = "." in name and name in context.requested_columns + context.label_columns
    if is_path and name not in fields:
        return name.split(".")
    if fields_key and (name in fields or name not in record):
        return [fields_key, name]
    return [name]


def is_from_labelling_tool(record: Record) -> bool:
    return _is_from_prodigy(record) or _key_of_fields(record) is not None


def answers_by_question(record: Record) -> dict[str, list[object]]:
    """Each annotator's answer to each question. A model's predictions and suggestions are no answers."""
    fields_key = _key_of_fields(record)
    if fields_key == "data":
        return _label_studio_answers(record["annotations"])
    if fields_key == "fields":
        return {
            question: [response.get("value") for response in _objects_in(responses)]
            for question, responses in record["responses"].items()
        }
    return _flat_argilla_answers(record)


def choose_label_question(questions: Collection[str], context: ReadContext) -> str | None:
    """The question of a file whose answers are its column `label`. None if the options choose a column themselves."""
    if not questions or context.label_column not in (None, "label"):
        return None
    usual = [name for name in questions if normalize_name(name.removesuffix(_ARGILLA_ANSWERS)) in LABEL_NAMES]
    candidates = ["label"] if "label" in questions else usual or list(questions)
    if len(candidates) > 1:
        raise WhywordError(
            f"Its annotators answered several questions: {quoted_list(questions)}. Choose one with --label-column."
        )
    if len(questions) > 1:
        context.note(f"The labels answer the question {quoted_list(candidates)}; --label-column names another.")
    return candidates[0]


def _key_of_fields(record: Record) -> str | None:
    """The key under which a task of Label Studio, or a record of Argilla, holds its texts."""
    if _is_from_prodigy(record):
        return None
    if isinstance(record.get("data"), dict) and isinstance(record.get("annotations"), list):
        return "data"
    if isinstance(record.get("fields"), dict) and isinstance(record.get("responses"), dict):
        return "fields"
    return None


def _objects_in(value: object) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _agreed_answer(answers: Iterable[object], context: ReadContext) -> object:
    """Return the choice, or list of choices, on which all annotators agree. Without one, the text is unlabelled."""
    distinct = set()
    for answer in answers:
        choices = answer if isinstance(answer, list) else [answer]
        distinct.add(frozenset(filter(None, map(to_label, choices))))
    distinct.discard(frozenset())
    if len(distinct) > 1:
        context.note(_DISAGREEMENT_NOTE)
    if len(distinct) != 1:
        return UNLABELLED
    agreed = sorted(distinct.pop())
    return agreed if len(agreed) > 1 else agreed[0]


def _is_from_prodigy(record: Record) -> bool:
    return record.get("answer") in ("accept", "reject", "ignore") and ("label" in record or "accept" in record)


def _convert_prodigy(record: Record, context: ReadContext) -> Record:
    if record["answer"] != "accept":
        # A rejected label only says what the text is not.
        context.note(
            "Rows whose answer is not accept have no label. To compare accept with reject: --label-column answer."
        )
        return record | {"label": UNLABELLED}
    label = record.get("accept", record.get("label"))
    if isinstance(label, list):
        label = [_name_option(option_id, record) for option_id in label]
    return record | {"label": label}


def _name_option(option_id: object, record: Record) -> object:
    """Return the class of a Prodigy option: its id, or its text if the id would be mistaken for a class index."""
    if str(option_id).removeprefix("-").isdecimal():
        for option in _objects_in(record.get("options")):
            if option.get("id") == option_id:
                return option.get("text", option_id)
    return option_id


def _label_studio_answers(annotations: object) -> dict[str, list[object]]:
    answers: dict[str, list[object]] = defaultdict(list)
    for annotation in _objects_in(annotations):
        if annotation.get("was_cancelled"):
            continue
        choices: dict[str, list[object]] = defaultdict(list)
        for result in _objects_in(annotation.get("result")):
            question = result.get("from_name", "label")
            match result.get("value"):
                case {"choices": list(chosen)}:
                    choices[question] += chosen
                case {"rating": rating}:
                    choices[question].append(rating)
        for question, chosen in choices.items():
            answers[question].append(chosen)
    return answers


def _flat_argilla_answers(record: Record) -> dict[str, list[object]]:
    """Return the answers in Argilla's flat export, where a list holds one for each annotator, not several labels."""
    answers = {}
    for key, values in record.items():
        if key.endswith(_ARGILLA_ANSWERS) and f"{key}.users" in record:
            pairs = zip_longest(values or [], record.get(f"{key}.status") or [])
            answers[key] = [value for value, status in pairs if status not in ("draft", "discarded")]
    return answers


def has_row_per_annotation(names: list[str]) -> bool:
    """Whether these are the columns of Label Studio's CSV or JSON-MIN, which have a row for each annotation."""
    return _IDENTIFYING_NAMES.issubset(map(normalize_name, names))


def without_bookkeeping(names: list[str], row: RawRow) -> list[str]:
    """The row's cells for choosing columns: those that only Label Studio fills are neither texts nor labels."""
    named_cells = zip(map(normalize_name, names), row.cells, strict=False)
    return ["" if name in _BOOKKEEPING_NAMES else to_label(cell) or "" for name, cell in named_cells]


def unwrap_choices(row: RawRow) -> RawRow:
    """Turn each cell such as {"choices": [...]}, which in CSV is JSON text, into its list of choices."""
    return row._replace(cells=[_unwrap_cell(cell) for cell in row.cells])


def _unwrap_cell(cell: object) -> object:
    value = cell
    if isinstance(cell, str) and cell.startswith(("{", "[{")):
        with suppress(ValueError):
            value = json.loads(cell)
    match value:
        case {"choices": list(choices)}:
            return sorted(choices, key=str)
        case [{"rating": rating}]:
            return rating
    return cell


def drop_disputed_labels(rows: Iterable[DataRow], names: list[str], context: ReadContext) -> Iterator[DataRow]:
    """Yield every row, without its label if another annotation of the same task differs."""
    id_column = [normalize_name(name) for name in names].index("id")
    tasks_and_rows = [(to_label(row.raw.cells[id_column]), row) for row in rows]
    labels_by_task: dict[str | None, set[str]] = defaultdict(set)
    for task, row in tasks_and_rows:
        label = to_label(row.label)
        if task is not None and label is not None:
            labels_by_task[task].add(label)
    if len({task for task, _ in tasks_and_rows}) < len(tasks_and_rows):
        context.note("A text comes once for each of its annotations. Label Studio's full JSON has it once.")
    for task, row in tasks_and_rows:
        is_disputed = len(labels_by_task[task]) > 1
        if is_disputed:
            context.note(_DISAGREEMENT_NOTE)
        yield row._replace(label=UNLABELLED) if is_disputed or is_empty(row.label) else row
