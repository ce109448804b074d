"""All that is known of each metric but its value: direction, unit, wording, and the table that shows it."""

from math import inf
from typing import NamedTuple


class Unit(NamedTuple):
    name: str
    lowest: float = -inf
    highest: float = inf


class Metric(NamedTuple):
    title: str
    better: str
    unit: Unit
    table: str
    reading: str
    needs_classes: bool = False
    # Whether the terminal's short table has it.
    brief: bool = False


CHANGE, RATIO, LOG = Unit("change in the target"), Unit("ratio"), Unit("logarithm")
SHARE, YES_OR_NO, CORRELATION = Unit("share", 0, 1), Unit("yes or no", 0, 1), Unit("correlation", -1, 1)

_REMOVALS = ("delete", "mask", "unk", "pad", "infill")


def judge_metric(removal: str) -> str:
    """The name of the area under a removal that is not the run's own."""
    return f"area_{removal}"


# fmt: off
METRICS = {
    "area": Metric("Area", "higher", CHANGE, "", "Mean drop in the target as the top 1 to 20 units are removed."),
    **{judge_metric(removal): Metric(f"Area ({removal})", "higher", CHANGE, "deletion",
        f"The area, with the removal {removal} instead of the run's own.", brief=True) for removal in _REMOVALS},
    "aopc": Metric("AOPC", "higher", CHANGE, "at_k", "Drop in the target when K units are removed."),
    "raopc": Metric("Relative AOPC", "higher", CHANGE, "at_k",
        "AOPC times the removed units' share of all absolute scores. It rewards peaked scores."),
    "log_odds": Metric("Log-odds", "lower", LOG, "at_k",
        "Log of the target's probability after removing K units, over that before.", needs_classes=True),
    "clipped": Metric("Clipped", "lower", YES_OR_NO, "",
        "Share of texts whose log-odds rest on a probability of 0, read as 1e-12.", needs_classes=True),
    "switching_point": Metric("Switching point", "lower", SHARE, "deletion",
        "Share of the units to remove, best first, before the prediction changes; 1 if it never does.",
        needs_classes=True, brief=True),
    "switched": Metric("Switched", "higher", YES_OR_NO, "deletion",
        "Share of texts whose prediction changed at some point.", needs_classes=True),
    "comprehensiveness": Metric("Comprehensiveness", "higher", CHANGE, "deletion",
        "Mean drop when the top 1, 5, 10, 20 and 50% are removed."),
    "sufficiency": Metric("Sufficiency", "lower", CHANGE, "deletion",
        "Mean drop when only the top 1, 5, 10, 20 and 50% are kept."),
    "naopc": Metric("Normalised AOPC", "higher", RATIO, "deletion",
        "Mean drop over all removals, from the worst order (0) to the best (1).", brief=True),
    "precision": Metric("Precision", "higher", SHARE, "truth",
        "The planted words' share of as many top units as were planted.", brief=True),
    "rank": Metric("Rank", "lower", Unit("units", 1), "truth",
        "How far down the ranking one must go to hold every planted word.", brief=True),
    "token_f1": Metric("Token F1", "higher", SHARE, "plausibility",
        "F1 of the top units against the marked ones: plausibility, not faithfulness.", brief=True),
    "iou": Metric("IoU", "higher", SHARE, "plausibility", "Overlap over union of the top units and the marked ones."),
    "auprc": Metric("AUPRC", "higher", SHARE, "plausibility", "Average precision of the scores for the marked units."),
    "identity": Metric("Identity", "lower", SHARE, "cost",
        "Share of scores that differ between two explanations of one text.", brief=True),
    "stability": Metric("Stability", "higher", CORRELATION, "cost",
        "Rank correlation of two explanations of one text.", brief=True),
    "seconds": Metric("Seconds", "lower", Unit("seconds", 0), "cost", "Time for one explanation.", brief=True),
    "queries": Metric("Queries", "lower", Unit("rows", 0), "cost",
        "Distinct rows sent to the model for one explanation.", brief=True),
}
AGREEMENT = {
    "rank_correlation": Metric("Rank correlation", "higher", CORRELATION, "",
        "Rank correlation of two methods' scores on one text."),
    "top_overlap": Metric("Overlap of the top {k}", "higher", SHARE, "",
        "Share of one method's top K units that are among the other's."),
}
# fmt: on
EVIDENCE = ("all", "positive", "negative")

# A figure of one explanation: metric, evidence and K. The last two are None where they do not apply.
Figure = tuple[str, str | None, int | None]


def in_table(table: str) -> list[str]:
    return [name for name, metric in METRICS.items() if metric.table == table]


def better(metric: str, evidence: str | None = None) -> str:
    """Removing negative evidence should raise the target, so there the direction is reversed."""
    return "higher" if (METRICS[metric].better == "higher") != (evidence == "negative") else "lower"
