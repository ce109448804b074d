"""How often the model is right on each class, and what it takes for what."""

from collections import Counter

import numpy as np

from whyword.audits.confusions import Confusion, find_confusions
from whyword.audits.context import AuditContext, Check, has_labels
from whyword.audits.data import AuditData
from whyword.audits.records import CheckResult, Column, Table, TextSet, as_indices
from whyword.audits.wording import as_one_line
from whyword.text.labels import label_order_warnings

_CONFUSION_COLUMNS = [
    Column("label", "text", "Label"),
    Column("predicted", "text", "Predicted"),
    Column("texts", "count", "Texts"),
]
_MISTAKE_COLUMNS = [
    Column("row", "count"),
    Column("label", "text"),
    Column("predicted", "text"),
    Column("probability", "number"),
    Column("text", "text"),
]


def compare_classes(context: AuditContext) -> CheckResult:
    data = context.data
    return CheckResult(
        title="Classes", tables=[_confusion_table(data), _mistakes_table(data)], warnings=_warnings(data)
    )


def _confusion_table(data: AuditData) -> Table:
    names = data.outcomes.names
    table = Table("confusion", "Texts by label and prediction, the commonest mistakes first", _CONFUSION_COLUMNS)
    cells = find_confusions(data)
    for outcome in range(len(names)):
        right = np.flatnonzero(data.truth[:, outcome] & data.predictions.decided[:, outcome])
        cells.append(Confusion(outcome, outcome, right))
    for label, predicted, indices in cells:
        if len(indices):
            texts = TextSet(f"Labelled {names[label]}, predicted {names[predicted]}", as_indices(indices))
            table.add_row([names[label], names[predicted], len(indices)], texts)
    return table


def _mistakes_table(data: AuditData) -> Table:
    """Every mistake, the surest first."""
    names = data.outcomes.names
    mistakes = [(index, confusion) for confusion in find_confusions(data) for index in confusion.indices]
    mistakes.sort(key=lambda mistake: -data.predictions.logits[mistake[0], mistake[1].predicted])
    table = Table("mistakes", "Every mistake", _MISTAKE_COLUMNS)
    for index, (label, predicted, _) in mistakes:
        probability = data.predictions.values[index, predicted]
        text = as_one_line(data.whole_texts[index])
        table.add_row([data.file_rows[index], names[label], names[predicted], probability, text])
    return table


def _warnings(data: AuditData) -> list[str]:
    if data.outcomes.has_opposites:
        return []
    labelled = data.truth[data.has_truth].argmax(axis=1).tolist()
    predicted = data.predictions.decided[data.has_truth].argmax(axis=1).tolist()
    return label_order_warnings(Counter(zip(labelled, predicted, strict=True)), data.outcomes.names)


CHECK = Check(compare_classes, tables=("confusion", "mistakes"), applies=has_labels)
