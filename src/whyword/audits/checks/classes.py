"""How often the model is right, in all and on each class, and what it takes for what."""

from collections import Counter

import numpy as np

from whyword.audits.context import AuditContext
from whyword.audits.data import AuditData, Confusion
from whyword.audits.records import CheckResult, KeyFigure, TextSet, as_indices, columns_of
from whyword.audits.slicing import Slice
from whyword.audits.wording import as_one_line, percent, quoted, with_interval
from whyword.stats import proportion
from whyword.text.labels import label_order_warnings

# No model is equally good at all classes. One is a problem if it has this many times the others' share of mistakes.
_WEAK_RATIO = 2


def measure_accuracy(context: AuditContext) -> CheckResult:
    data = context.data
    result = CheckResult(title="Classes")
    _report_accuracy(data, result)
    _report_classes(context, result)
    _report_confusions(data, result)
    if not data.outcomes.has_opposites:
        labelled, predicted = (one[data.has_truth].argmax(axis=1) for one in (data.truth, data.predictions.decided))
        result.warnings += label_order_warnings(Counter(zip(labelled, predicted, strict=True)), data.outcomes.names)
    if context.predictor.model.labels_only:
        # A function that returns labels does not list its classes, so only this shows that it may lack one.
        result.warnings += [
            f"The model never answers {quoted(data.outcomes.names[outcome])}, so all texts with that label count as "
            "mistakes. If it has no such class, name its classes (--classes)."
            for outcome in np.flatnonzero(data.truth.any(axis=0) & ~data.predictions.decided.any(axis=0))
        ]
    return result


def _report_accuracy(data: AuditData, result: CheckResult) -> None:
    """The audit's opening: the accuracy, and the recall of the class that the model finds least often."""
    accuracy, low, high = data.accuracy
    result.figures.append(KeyFigure("Accuracy", accuracy, f"{percent(low)} to {percent(high)}"))
    result.summary.append(
        f"The model is {percent(accuracy)} accurate: wrong on {data.is_wrong.sum():,} of {data.has_truth.sum():,} "
        "labelled texts."
    )
    if data.is_wrong.any():
        counts = data.truth.sum(axis=0)
        recalls = list(map(proportion, (data.truth & data.predictions.decided).sum(axis=0), counts))
        # By the interval's upper end, so that a class of two texts does not win by luck.
        weakest = int(np.argmin([recall.high for recall in recalls]))
        name, recall, count = data.outcomes.in_words(weakest), recalls[weakest], counts[weakest]
        result.summary.append(f"It is weakest on {name}, where it finds {with_interval(recall)} of {count:,} texts.")
        result.figures.append(KeyFigure("Recall of the weakest class", recall.value, name))


def _report_classes(context: AuditContext, result: CheckResult) -> None:
    data, outcomes = context.data, context.data.outcomes
    # Of an independent label, only having it is listed.
    is_listed = (data.truth | data.predictions.decided).any(axis=0) & (~outcomes.opposite | outcomes.regression)
    slices = {
        outcome: Slice(outcomes.names[outcome], f"labelled {outcomes.in_words(outcome)}", data.truth[:, outcome])
        for outcome in as_indices(np.flatnonzero(is_listed))
    }
    for piece in slices.values():
        context.recorder.add_slice(piece, is_picked=False)
        if piece.tested(data, len(slices)).is_significant:
            others = data.has_truth & ~piece.members
            if data.is_wrong[piece.members].mean() >= _WEAK_RATIO * data.is_wrong[others].mean():
                advice = "Add training texts of this class or give it more weight, and see what it is taken for."
                result.problems.append(piece.as_problem(data, advice=advice, class_name=piece.name))

    columns = columns_of({"class": "text", "texts": "count", "precision": "share", "recall": "share"})
    table = result.add_table("classes", "Each class, the lowest recall first", columns)
    table.notes = ["Precision is the share of its predictions that are right, and recall the share of its texts found."]
    predicted = data.predictions.decided & data.has_truth[:, None]
    hits, counts = (predicted & data.truth).sum(axis=0), data.truth.sum(axis=0)
    with np.errstate(invalid="ignore"):
        precisions, recalls = hits / predicted.sum(axis=0), hits / counts
    for outcome in sorted(slices, key=lambda outcome: np.nan_to_num(recalls[outcome], nan=2)):
        piece = slices[outcome]
        table.add_row([piece.name, counts[outcome], precisions[outcome], recalls[outcome]], piece.texts(data))


def _report_confusions(data: AuditData, result: CheckResult) -> None:
    names, predictions = data.outcomes.names, data.predictions
    columns = columns_of({"label": "text", "predicted": "text", "texts": "count"})
    table = result.add_table("confusion", "Texts by label and prediction, the commonest mistakes first", columns)
    is_right = data.truth & predictions.decided
    diagonal = [Confusion(outcome, outcome, np.flatnonzero(is_right[:, outcome])) for outcome in range(len(names))]
    for label, predicted, indices in (*data.confusions, *diagonal):
        if len(indices):
            texts = TextSet(f"Labelled {names[label]}, predicted {names[predicted]}", as_indices(indices))
            table.add_row([names[label], names[predicted], len(indices)], texts)

    columns = columns_of({"row": "row", "label": "text", "predicted": "text", "probability": "number", "text": "text"})
    table = result.add_table("mistakes", "", columns)
    mistakes = [(index, label, predicted) for label, predicted, indices in data.confusions for index in indices]
    for index, label, predicted in sorted(mistakes, key=lambda one: -predictions.logits[one[0], one[2]]):
        probability, text = predictions.values[index, predicted], as_one_line(data.whole_texts[index])
        table.add_row([data.file_rows[index], names[label], names[predicted], probability, text])
