"""The audit's opening: how often the model is right, and on which class least."""

import numpy as np

from whyword.audits.context import AuditContext, Check, has_labels
from whyword.audits.records import CheckResult, KeyFigure
from whyword.audits.wording import percent, with_interval
from whyword.stats import proportion


def measure_accuracy(context: AuditContext) -> CheckResult:
    """Report the accuracy, and the recall of the class that the model finds least often."""
    data = context.data
    wrong, labelled = int(data.is_wrong.sum()), int(data.has_truth.sum())
    accuracy = proportion(labelled - wrong, labelled)

    counts = data.truth.sum(axis=0)
    hits = (data.truth & data.predictions.decided).sum(axis=0)
    recalls = [proportion(hit_count, count) for hit_count, count in zip(hits, counts, strict=True)]
    # By the interval's upper end, so that a class of two texts does not win by luck.
    weakest = int(np.argmin([recall.high for recall in recalls]))
    recall = recalls[weakest]
    name = data.outcomes.in_words(weakest)

    summary = [f"The model is {percent(accuracy.value)} accurate: wrong on {wrong:,} of {labelled:,} labelled texts."]
    figures = [KeyFigure("Accuracy", accuracy.value, f"{percent(accuracy.low)} to {percent(accuracy.high)}")]
    if data.outcomes.regression:
        middle = float(np.ravel(data.outcomes.middle)[0])
        summary.append(f"It is a regression, and counts as right if it is on the label's side of {middle:.3g}.")
    if wrong:
        summary.append(f"It is weakest on {name}, where it finds {with_interval(recall)} of {counts[weakest]:,} texts.")
        figures.append(KeyFigure("Recall of the weakest class", recall.value, name))
    return CheckResult(title="Accuracy", figures=figures, summary=summary)


CHECK: Check = Check(measure_accuracy, applies=has_labels)
