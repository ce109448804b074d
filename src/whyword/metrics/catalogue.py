"""Describes each metric: its title, its unit, which direction is better, and the report's table that shows it."""

from math import inf
from typing import Literal, NamedTuple, get_args

from whyword.options import RemovalName

Direction = Literal["higher", "lower"]


class MeasurementUnit(NamedTuple):
    """What a metric is measured in, and the range that its values cannot leave."""

    name: str
    lowest: float = -inf
    highest: float = inf


class Metric(NamedTuple):
    title: str
    better: Direction
    unit: MeasurementUnit
    # The report's table that shows it, or "" for none.
    table: str
    # A sentence that tells the reader what it measures.
    description: str
    needs_classes: bool = False


CHANGE = MeasurementUnit("change in the target")
RATIO = MeasurementUnit("ratio")
LOG = MeasurementUnit("logarithm")
SHARE = MeasurementUnit("share", lowest=0, highest=1)
YES_OR_NO = MeasurementUnit("yes or no", lowest=0, highest=1)
CORRELATION = MeasurementUnit("correlation", lowest=-1, highest=1)


def judge_metric_name(removal: str) -> str:
    """The name of the area under a judge: a removal other than the one that the methods used."""
    return f"area_{removal}"


def _describe_judge_area(removal: str) -> Metric:
    return Metric(
        title=f"Area ({removal})",
        better="higher",
        unit=CHANGE,
        table="deletion",
        description=f"The area, with the removal {removal} instead of the run's own.",
    )


# The metrics of one method's explanations.
METRICS = {
    "area": Metric(
        title="Area",
        better="higher",
        unit=CHANGE,
        table="",
        description="Mean drop in the target as the top 1 to 20 units are removed.",
    ),
    **{judge_metric_name(removal): _describe_judge_area(removal) for removal in get_args(RemovalName)},
    "aopc": Metric(
        title="AOPC",
        better="higher",
        unit=CHANGE,
        table="at_k",
        description="The area over the perturbation curve: the drop in the target when K units are removed.",
    ),
    "raopc": Metric(
        title="Relative AOPC",
        better="higher",
        unit=CHANGE,
        table="at_k",
        description="AOPC times the removed units' share of all absolute scores. It rewards peaked scores.",
    ),
    "log_odds": Metric(
        title="Log-odds",
        better="lower",
        unit=LOG,
        table="at_k",
        description="Log of the target's probability after removing K units, over that before.",
        needs_classes=True,
    ),
    "clipped": Metric(
        title="Clipped",
        better="lower",
        unit=YES_OR_NO,
        table="",
        description="Share of texts whose log-odds rest on a probability of 0, read as 1e-12.",
        needs_classes=True,
    ),
    "switching_point": Metric(
        title="Switching point",
        better="lower",
        unit=SHARE,
        table="deletion",
        description="Share of the units to remove, best first, before the prediction changes; 1 if it never does.",
        needs_classes=True,
    ),
    "switched": Metric(
        title="Switched",
        better="higher",
        unit=YES_OR_NO,
        table="deletion",
        description="Share of texts whose prediction changed at some point.",
        needs_classes=True,
    ),
    "comprehensiveness": Metric(
        title="Comprehensiveness",
        better="higher",
        unit=CHANGE,
        table="deletion",
        description="Mean drop when the top 1, 5, 10, 20 and 50% are removed.",
    ),
    "sufficiency": Metric(
        title="Sufficiency",
        better="lower",
        unit=CHANGE,
        table="deletion",
        description="Mean drop when only the top 1, 5, 10, 20 and 50% are kept.",
    ),
    "naopc": Metric(
        title="Normalised AOPC",
        better="higher",
        unit=RATIO,
        table="deletion",
        description="Mean drop over all removals, from the worst order (0) to the best (1).",
    ),
    "precision": Metric(
        title="Precision",
        better="higher",
        unit=SHARE,
        table="truth",
        description="The planted words' share of as many top units as were planted.",
    ),
    "rank": Metric(
        title="Rank",
        better="lower",
        unit=MeasurementUnit("units", lowest=1),
        table="truth",
        description="How far down the ranking one must go to hold every planted word.",
    ),
    "token_f1": Metric(
        title="Token F1",
        better="higher",
        unit=SHARE,
        table="plausibility",
        description="F1 of the top units against the marked ones: plausibility, not faithfulness.",
    ),
    "iou": Metric(
        title="IoU",
        better="higher",
        unit=SHARE,
        table="plausibility",
        description="Overlap over union of the top units and the marked ones.",
    ),
    "auprc": Metric(
        title="AUPRC",
        better="higher",
        unit=SHARE,
        table="plausibility",
        description="Average precision of the scores for the marked units.",
    ),
    "identity": Metric(
        title="Identity",
        better="lower",
        unit=SHARE,
        table="cost",
        description="Share of scores that differ between two explanations of one text.",
    ),
    "stability": Metric(
        title="Stability",
        better="higher",
        unit=CORRELATION,
        table="cost",
        description="Rank correlation of two explanations of one text.",
    ),
    "seconds": Metric(
        title="Seconds",
        better="lower",
        unit=MeasurementUnit("seconds", lowest=0),
        table="cost",
        description="Time for one explanation.",
    ),
    "queries": Metric(
        title="Queries",
        better="lower",
        unit=MeasurementUnit("rows", lowest=0),
        table="cost",
        description="Distinct rows sent to the model for one explanation.",
    ),
}

# The metrics that compare two methods.
AGREEMENT = {
    "rank_correlation": Metric(
        title="Rank correlation",
        better="higher",
        unit=CORRELATION,
        table="",
        description="Rank correlation of two methods' scores on one text.",
    ),
    "top_overlap": Metric(
        title="Overlap of the top {k}",
        better="higher",
        unit=SHARE,
        table="",
        description="Share of one method's top K units that are among the other's.",
    ),
}

# Which units a metric at K removes: the highest scores, the highest above 0, or the lowest below 0.
EVIDENCE = ("all", "positive", "negative")

# A figure of one explanation: metric, evidence and K. The last two are None where they do not apply.
Figure = tuple[str, str | None, int | None]


def metrics_in_table(table: str) -> list[str]:
    """The names of the metrics that this table of the report shows."""
    return [name for name, metric in METRICS.items() if metric.table == table]


def metric_bounds(metric: Metric, regression: bool) -> tuple[float, float]:
    """The lowest and the highest value that the metric can take. An interval of its mean stays between them."""
    if metric.unit == CHANGE and not regression:
        # The difference of two probabilities.
        return -1, 1
    if metric.unit == RATIO:
        # From the worst order to the best. Both are searched for, so a value can still lie just beyond them.
        return 0, 1
    return metric.unit.lowest, metric.unit.highest


def better_direction(metric: str, evidence: str | None = None) -> Direction:
    """Whether higher or lower values are better.

    Removing negative evidence should raise the target, so there the direction is reversed.
    """
    direction = METRICS[metric].better
    if evidence == "negative":
        return "lower" if direction == "higher" else "higher"
    return direction
