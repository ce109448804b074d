"""Which labels may be wrong."""

import numpy as np

from whyword.arrays import Masks
from whyword.audits.context import AuditContext, Check, has_labels
from whyword.audits.data import AuditData
from whyword.audits.records import CheckResult, Column, Problem, ResultTable, TextSet, as_indices
from whyword.audits.wording import percent, series
from whyword.display.wording import plural
from whyword.stats import proportion

# A model that gives a class's texts less than this on average knows too little to doubt anybody's labels.
_LEAST_THRESHOLD = 0.7
# The mean of equal probabilities can lie a rounding above them.
_ROUNDING = 1e-9
COLUMNS = [Column("row", "count"), Column("label", "text"), Column("predicted", "text"), Column("doubt", "number")]


def doubt_labels(context: AuditContext) -> CheckResult:
    data = context.data
    result = CheckResult(title="Labels to check")
    if data.outcomes.regression:
        return result
    # Of independent labels, the least likely one counts. Logits still tell rows apart where probabilities round to 0.
    label_logits = np.where(data.truth, data.predictions.logits, np.inf).min(axis=1)
    doubts = 1 - np.where(data.truth, data.predictions.values, 1).min(axis=1)
    labelled = np.flatnonzero(data.has_truth)
    order = labelled[np.lexsort((label_logits[labelled], -doubts[labelled]))]
    table = ResultTable("labels", "Every label, the likeliest wrong one first", COLUMNS)
    describe = data.outcomes.describe
    for index in order:
        predicted = describe(data.predictions.decided[index])
        table.add_row([data.file_rows[index], describe(data.truth[index]), predicted, doubts[index]])
    result.tables = [table]
    if context.predictor.querier.gives_only_labels():
        result.scope = ["Wrong labels were not estimated, since the model does not say how sure it is."]
        return result

    is_suspect, thresholds = _confident_disagreements(data)
    suspects = TextSet("Labels that may be wrong, the likeliest first", as_indices(order[is_suspect[order]]))
    result.text_sets = [suspects]
    result.paragraphs = [
        "A label is doubted if the model is as sure of another class as it is, on average, of that class's labelled "
        f"texts. Those thresholds are {series(thresholds)}. Under {_LEAST_THRESHOLD}, the model knows a class "
        "too little "
        "to doubt a label for it. A sure model can be wrong too, so read before you relabel."
    ]
    if suspects.indices:
        share = proportion(len(suspects.indices), len(labelled))
        problem = Problem(
            kind="labels",
            subject="labels",
            harm=share.value,
            low=share.low,
            high=share.high,
            sentence=f"About {plural(len(suspects.indices), 'label')} of {len(labelled):,} "
            f"({percent(share.value)}) may be wrong: the model is sure of another class there.",
            advice="Read those texts, which the table of labels lists first, and correct the labels that are wrong.",
            texts=suspects,
        )
        result.problems = [problem]
    return result


def _confident_disagreements(data: AuditData) -> tuple[Masks, list[str]]:
    """The rule of confident learning (Northcutt, Jiang and Chuang, 2021), and its threshold for each outcome."""
    probabilities = data.predictions.values
    label_counts = data.truth.sum(axis=0)
    thresholds = np.where(
        label_counts > 0, (probabilities * data.truth).sum(axis=0) / np.maximum(label_counts, 1), np.inf
    )
    is_sure_of_another = (probabilities >= thresholds - _ROUNDING) & (thresholds >= _LEAST_THRESHOLD)
    is_sure_of_another &= data.predictions.decided & ~data.truth
    names = data.outcomes.names
    described = [f"{thresholds[outcome]:.2f} for {names[outcome]}" for outcome in np.flatnonzero(label_counts)]
    return is_sure_of_another.any(axis=1) & data.has_truth, described


CHECK = Check(doubt_labels, tables=("labels",), applies=has_labels)
