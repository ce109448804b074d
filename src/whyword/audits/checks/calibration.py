"""Whether the model is right as often as its probabilities say."""

import numpy as np
from scipy import stats

from whyword.arrays import Floats, Ints, Masks
from whyword.audits.context import AuditContext, Check, has_labels
from whyword.audits.data import AuditData
from whyword.audits.records import CheckResult, Column, Point, Problem, Scatter, TextSet, as_indices
from whyword.audits.wording import percent
from whyword.stats import SIGNIFICANCE_LEVEL, proportion

# Finer toward 1, where most decisions lie.
_BIN_EDGES = (0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
# Hardly any model is exactly calibrated. A smaller gap than this misleads nobody.
_NOTABLE_GAP = 0.05
_COLUMNS = [
    Column("probability", "share", "Mean probability"),
    Column("texts", "count", "Decisions"),
    Column("accuracy", "share", "Right"),
]


def check_calibration(context: AuditContext) -> CheckResult:
    """Compare the model's confidence with how often it is right, and report it if it is too sure."""
    data = context.data
    result = CheckResult(title="Calibration")
    if data.outcomes.regression or context.predictor.querier.gives_only_labels():
        return result
    indices, probabilities, is_right = _decisions(data)
    if not len(indices):
        return result
    table = result.add_table("calibration", "Decisions by their probability", _COLUMNS)
    points = []
    bins = np.digitize(probabilities, _BIN_EDGES)
    for members in (bins == number for number in np.unique(bins)):
        probability = float(probabilities[members].mean())
        accuracy = proportion(is_right[members].sum(), members.sum())
        texts = TextSet(f"Decisions at about {percent(probability)}", as_indices(np.unique(indices[members])))
        table.add_row([probability, members.sum(), accuracy.value], texts)
        points.append(Point(probability, *accuracy, emphasised=True))
    result.charts = [
        Scatter(
            caption="A calibrated model lies on the dashed line. Below it, the model is too sure. The upright lines "
            "are 95% intervals.",
            x_title="The probability of the decision",
            y_title="Decisions that are right",
            points=points,
        )
    ]

    promised = float(probabilities.mean())
    accuracy = proportion(is_right.sum(), len(is_right))
    figures = f"gives its decisions {percent(promised)} on average, and {percent(accuracy.value)} of them are right"
    result.paragraphs = [f"The model {figures}."]
    # Decisions with unequal probabilities vary less than a binomial's, so this test errs on the safe side.
    p_value = stats.binom.cdf(is_right.sum(), len(is_right), promised)
    if promised - accuracy.value >= _NOTABLE_GAP and p_value < SIGNIFICANCE_LEVEL / 5:
        sure_mistakes = indices[~is_right][np.argsort(-probabilities[~is_right], kind="stable")]
        texts = TextSet("Mistakes, the surest first", list(dict.fromkeys(as_indices(sure_mistakes))))
        harm = accuracy.minus(promised).negated()
        sentence = f"The model is too sure: it {figures}."
        advice = "Before you set a threshold on its probabilities, calibrate them on held-out texts."
        result.problems = [Problem.of("slice", "calibration", harm, sentence, advice, texts=texts)]
    return result


def _decisions(data: AuditData) -> tuple[Ints, Floats, Masks]:
    """Each decision's text, its probability, and whether it is right. Each independent label is a decision."""
    indices, outcomes = np.nonzero(data.predictions.decided & data.counts_in_tests[:, None])
    return indices, data.predictions.values[indices, outcomes], data.truth[indices, outcomes]


CHECK: Check = Check(check_calibration, tables=("calibration",), applies=has_labels)
