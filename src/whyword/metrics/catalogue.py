"""Describes each metric: its title, which direction is better, and what it is measured in."""

from math import inf
from typing import Literal, NamedTuple, get_args

from whyword.options import RemovalName

Direction = Literal["higher", "lower"]
# A figure of one explanation: metric, evidence and K. The last two are None where they do not apply.
Figure = tuple[str, str | None, int | None]
# Which units a metric at K removes: the highest scores, the highest above 0, or the lowest below 0.
EVIDENCE = ("all", "positive", "negative")

# What metrics are measured in, each with the range of its values.
_BOUNDS = {
    # The difference of two probabilities.
    "drop": (-1, 1),
    # From the worst order to the best. Both are searched for, so a value can still lie just beyond them.
    "ratio": (0, 1),
    "share": (0, 1),
    "yes or no": (0, 1),
    "correlation": (-1, 1),
    "logarithm": (-inf, inf),
    "place": (1, inf),
    "amount": (0, inf),
}


class Metric(NamedTuple):
    title: str
    better: Direction
    unit: str
    description: str

    def bounds(self, regression: bool) -> tuple[float, float]:
        """The lowest and the highest value that the metric can take. An interval of its mean stays between them."""
        return (-inf, inf) if regression and self.unit == "drop" else _BOUNDS[self.unit]


def judge_metric_name(removal: str) -> str:
    """The name of the area under a judge: a removal other than the one that the methods used."""
    return f"area_{removal}"


JUDGED_AREAS = {
    judge_metric_name(name): Metric(f"Area ({name})", "higher", "drop", f"The area under the removal {name}.")
    for name in get_args(RemovalName)
}
AT_K = {
    "aopc": Metric(
        "AOPC", "higher", "drop", "The area over the perturbation curve: the target's drop when K units are removed."
    ),
    "raopc": Metric(
        "Relative AOPC",
        "higher",
        "drop",
        "AOPC times the removed units' share of all absolute scores. It rewards peaked scores.",
    ),
    "log_odds": Metric(
        "Log-odds", "lower", "logarithm", "Log of the target's probability after removing K units, over that before."
    ),
}
FURTHER_DELETION = {
    "switching_point": Metric(
        "Switching point",
        "lower",
        "share",
        "Share of the units to remove, best first, before the prediction changes; 1 if it never does.",
    ),
    "switched": Metric("Switched", "higher", "yes or no", "Share of texts whose prediction changed at some point."),
    "comprehensiveness": Metric(
        "Comprehensiveness", "higher", "drop", "Mean drop when the top 1, 5, 10, 20 and 50% are removed."
    ),
    "sufficiency": Metric("Sufficiency", "lower", "drop", "Mean drop when only the top 1, 5, 10, 20 and 50% are kept."),
    "naopc": Metric(
        "Normalised AOPC", "higher", "ratio", "Mean drop over all removals, from the worst order (0) to the best (1)."
    ),
}
PLANTED_WORDS = {
    "precision": Metric("Precision", "higher", "share", "The planted words' share of the top places, one for each."),
    "rank": Metric("Rank", "lower", "place", "How far down the ranking one must go to hold every planted word."),
}
PLAUSIBILITY = {
    "token_f1": Metric("Token F1", "higher", "share", "F1 of the top units against the marked ones."),
    "iou": Metric("IoU", "higher", "share", "Overlap over union of the top units and the marked ones."),
    "auprc": Metric("AUPRC", "higher", "share", "Average precision of the scores for the marked units."),
}
REPEATABILITY = {
    "identity": Metric("Identity", "lower", "share", "Share of scores that differ between two explanations of a text."),
    "stability": Metric("Stability", "higher", "correlation", "Rank correlation of two explanations of a text."),
}
COST = {
    "seconds": Metric("Seconds", "lower", "amount", "Time for one explanation."),
    "queries": Metric("Queries", "lower", "amount", "Distinct rows sent to the model for one explanation."),
}

# All metrics of one method's explanations, in the order of a summary.
METRICS = {
    "area": Metric("Area", "higher", "drop", "Mean drop in the target as the top 1 to 20 units are removed."),
    **JUDGED_AREAS,
    **AT_K,
    "clipped": Metric("Clipped", "lower", "yes or no", "Share of log-odds for which a probability of 0 became 1e-12."),
    **FURTHER_DELETION,
    **PLANTED_WORDS,
    **PLAUSIBILITY,
    **REPEATABILITY,
    **COST,
}
# A regression has none of these.
NEED_CLASSES = ("log_odds", "clipped", "switching_point", "switched")
# The metrics that compare two methods.
AGREEMENT = {
    "rank_correlation": Metric(
        "Rank correlation", "higher", "correlation", "Rank correlation of two methods' scores on one text."
    ),
    "top_overlap": Metric("Overlap of the top {k}", "higher", "share", "Share of the top K units that both have."),
}


def better_direction(metric: str, evidence: str | None = None) -> Direction:
    """Whether higher or lower is better. Removing negative evidence should raise the target, which reverses it."""
    direction = METRICS[metric].better
    if evidence == "negative":
        return "lower" if direction == "higher" else "higher"
    return direction


def describe_metric(metric: str, evidence: str | None = None) -> str:
    """Say what the metric measures, and whether higher or lower is better."""
    direction = better_direction(metric, evidence).capitalize()
    return f"{METRICS[metric].title}: {METRICS[metric].description} {direction} is better."
