"""How often the model is right on each class, and what it takes for what."""

from collections import Counter

import numpy as np

from whyword.audits.confusions import Confusion, find_confusions
from whyword.audits.context import AuditContext, Check, has_labels
from whyword.audits.data import AuditData
from whyword.audits.records import CheckResult, Column, Problem, ResultTable, TextSet, as_indices
from whyword.audits.slicing import Slice
from whyword.audits.wording import as_one_line, quoted
from whyword.text.labels import label_order_warnings

# No model is equally good at all classes. One is a problem if it has this many times the others' share of mistakes.
_WEAK_RATIO = 2
_CLASS_COLUMNS = [
    Column("class", "text", "Class"),
    Column("texts", "count", "Texts"),
    Column("precision", "share", "Precision"),
    Column("recall", "share", "Recall"),
]
_CONFUSION_COLUMNS = [
    Column("label", "text", "Label"),
    Column("predicted", "text", "Predicted"),
    Column("texts", "count", "Texts"),
]
_MISTAKE_COLUMNS = [
    Column("row", "row"),
    Column("label", "text"),
    Column("predicted", "text"),
    Column("probability", "number"),
    Column("text", "text"),
]


def compare_classes(context: AuditContext) -> CheckResult:
    data = context.data
    for outcome in _listed_outcomes(data):
        context.recorder.add_slice(_class_slice(outcome, data), is_picked=False)
    tables = [_classes_table(data), _confusion_table(data), _mistakes_table(data)]
    warnings = _warnings(data)
    if context.predictor.model.labels_only:
        warnings += _labels_never_given(data)
    return CheckResult(title="Classes", problems=_weak_classes(data), tables=tables, warnings=warnings)


def _listed_outcomes(data: AuditData) -> list[int]:
    """Of an independent label, only having it is listed."""
    is_listed = data.truth.any(axis=0) | data.predictions.decided.any(axis=0)
    return as_indices(np.flatnonzero(is_listed & (~data.outcomes.opposite | data.outcomes.regression)))


def _classes_table(data: AuditData) -> ResultTable:
    table = ResultTable("classes", "Each class, the lowest recall first", _CLASS_COLUMNS)
    table.notes = ["Precision is the share of its predictions that are right, and recall the share of its texts found."]
    predicted = data.predictions.decided & data.has_truth[:, None]
    hits = (predicted & data.truth).sum(axis=0)
    with np.errstate(invalid="ignore"):
        precisions = hits / predicted.sum(axis=0)
        recalls = hits / data.truth.sum(axis=0)
    for outcome in sorted(_listed_outcomes(data), key=lambda outcome: np.nan_to_num(recalls[outcome], nan=2)):
        figures = (data.truth[:, outcome].sum(), precisions[outcome], recalls[outcome])
        table.add_row([data.outcomes.names[outcome], *figures], _class_slice(outcome, data).texts(data))
    return table


def _class_slice(outcome: int, data: AuditData) -> Slice:
    return Slice(data.outcomes.names[outcome], f"labelled {data.outcomes.in_words(outcome)}", data.truth[:, outcome])


def _weak_classes(data: AuditData) -> list[Problem]:
    outcomes = _listed_outcomes(data)
    problems = []
    for outcome in outcomes:
        piece = _class_slice(outcome, data).tested(data, len(outcomes))
        others = data.has_truth & ~piece.members
        if piece.is_significant and data.is_wrong[piece.members].mean() >= _WEAK_RATIO * data.is_wrong[others].mean():
            problem = piece.as_problem(data)
            problem.class_name = piece.name
            problem.advice = "Add training texts of this class or give it more weight, and see what it is taken for."
            problems.append(problem)
    return problems


def _confusion_table(data: AuditData) -> ResultTable:
    names = data.outcomes.names
    table = ResultTable("confusion", "Texts by label and prediction, the commonest mistakes first", _CONFUSION_COLUMNS)
    cells = find_confusions(data)
    for outcome in range(len(names)):
        right = np.flatnonzero(data.truth[:, outcome] & data.predictions.decided[:, outcome])
        cells.append(Confusion(outcome, outcome, right))
    for label, predicted, indices in cells:
        if len(indices):
            texts = TextSet(f"Labelled {names[label]}, predicted {names[predicted]}", as_indices(indices))
            table.add_row([names[label], names[predicted], len(indices)], texts)
    return table


def _mistakes_table(data: AuditData) -> ResultTable:
    """Every mistake, the surest first."""
    names = data.outcomes.names
    mistakes = [(index, confusion) for confusion in find_confusions(data) for index in confusion.indices]
    mistakes.sort(key=lambda mistake: -data.predictions.logits[mistake[0], mistake[1].predicted])
    table = ResultTable("mistakes", "Every mistake", _MISTAKE_COLUMNS)
    for index, (label, predicted, _) in mistakes:
        probability = data.predictions.values[index, predicted]
        text = as_one_line(data.whole_texts[index])
        table.add_row([data.file_rows[index], names[label], names[predicted], probability, text])
    return table


def _labels_never_given(data: AuditData) -> list[str]:
    """A function that returns labels does not list its classes, so only this shows that it may lack one."""
    counts = data.truth.sum(axis=0)
    return [
        f"The model never answers {quoted(data.outcomes.names[outcome])}, so all {counts[outcome]:,} texts with that "
        "label count as mistakes. If it has no such class, name its classes (--classes)."
        for outcome in np.flatnonzero((counts > 0) & ~data.predictions.decided.any(axis=0))
    ]


def _warnings(data: AuditData) -> list[str]:
    if data.outcomes.has_opposites:
        return []
    labelled = data.truth[data.has_truth].argmax(axis=1).tolist()
    predicted = data.predictions.decided[data.has_truth].argmax(axis=1).tolist()
    return label_order_warnings(Counter(zip(labelled, predicted, strict=True)), data.outcomes.names)


CHECK: Check = Check(compare_classes, tables=("classes", "confusion", "mistakes"), applies=has_labels)
