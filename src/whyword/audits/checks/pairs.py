"""The partial-input baseline: how many pairs the model gets right from one of the two texts alone."""

import numpy as np
from scipy import stats

from whyword.audits.context import AuditContext
from whyword.audits.records import CheckResult, TextSet, as_indices, columns_of
from whyword.audits.wording import percent, with_interval
from whyword.patterns.tokens import part_of
from whyword.stats import SIGNIFICANCE_LEVEL, proportion

_NAMES = ("first text alone", "second text alone")
_COLUMNS = columns_of({"part": "text", "texts": "count", "accuracy": "share", "baseline": "share"})


def try_each_text_alone(context: AuditContext) -> CheckResult:
    """Predict each pair from one of its texts, and report it if that beats always guessing the majority class."""
    data = context.data
    result = CheckResult(title="Pairs")
    table = result.add_table("halves", "Decisions on one text of a pair, against the majority baseline", _COLUMNS)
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
            result.add_problem("slice", name, accuracy.minus(baseline), sentence, advice, texts=texts)
    return result
