"""The partial-input baseline: how many pairs the model gets right from one of the two texts alone."""

import numpy as np
from scipy import stats

from whyword.audits.context import AuditContext, Check
from whyword.audits.records import CheckResult, Column, Problem, ResultTable, TextSet, as_indices
from whyword.audits.request import AuditRequest
from whyword.audits.wording import percent, with_interval
from whyword.patterns.tokens import part_of
from whyword.stats import SIGNIFICANCE_LEVEL, proportion

_NAMES = ("first text alone", "second text alone")
_COLUMNS = [
    Column("part", "text", "Given"),
    Column("texts", "count", "Pairs"),
    Column("accuracy", "share", "Right"),
    Column("baseline", "share", "Majority baseline"),
]


def try_each_text_alone(context: AuditContext) -> CheckResult:
    """Predict each pair from one of its texts, and report it if that beats always guessing the majority class."""
    data = context.data
    table = ResultTable("halves", "Decisions on one text of a pair, with the other left empty", _COLUMNS)
    result = CheckResult(title="Pairs", tables=[table])
    sample = context.labelled_order[: context.budget.remaining // 2]
    _, label_counts = np.unique(data.truth[data.counts_in_tests], axis=0, return_counts=True)
    baseline = float(label_counts.max() / label_counts.sum())
    for segment, name in enumerate(_NAMES):
        parts = [part_of(data.whole_texts[index], segment) for index in sample.tolist()]
        predictions = context.predictor.predict([("", part) if segment else (part, "") for part in parts])
        answered = int((~predictions.failed).sum())
        if not answered:
            result.scope.append(f"The {name} was not tried, for lack of budget or of answers.")
            continue
        right = sample[~data.mistakes_of(predictions, sample) & ~predictions.failed]
        accuracy = proportion(len(right), answered)
        texts = TextSet(f"Pairs that are right from the {name}", as_indices(right))
        table.add_row([name, answered, accuracy.value, baseline], texts)
        if stats.binom.sf(len(right) - 1, answered, baseline) < SIGNIFICANCE_LEVEL / len(_NAMES):
            sentence = (
                f"From the {name}, the model gets {with_interval(accuracy)} of the pairs right, against "
                f"{percent(baseline)} for the majority class. With both it gets {percent(data.distinct_accuracy)}."
            )
            advice = "If the class should depend on both texts, add pairs in which the same text has each class."
            harm = accuracy.minus(baseline)
            result.problems.append(Problem.of("slice", name, harm, sentence, advice, texts=texts))
    return result


def _has_labelled_pairs(request: AuditRequest) -> bool:
    return request.labels is not None and any(not isinstance(text, str) for text in request.texts)


CHECK: Check = Check(
    try_each_text_alone, tables=("halves",), budget_weight=3, runs_first=True, applies=_has_labelled_pairs
)
