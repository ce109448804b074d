"""Every metric's name, direction, range and meaning."""

from math import inf
from typing import NamedTuple


class Metric(NamedTuple):
    better: str
    reading: str
    lowest: float = -inf
    highest: float = inf
    needs_classes: bool = False


METRICS = {
    "area": Metric("higher", "Mean drop in the target as the top 1 to 20 units are removed."),
    "aopc": Metric("higher", "Drop in the target when K units are removed."),
    "raopc": Metric("higher", "AOPC times the removed units' share of all absolute scores. It rewards peaked scores."),
    "log_odds": Metric(
        "lower",
        "Log of the target's probability after removing K units, over that before.",
        needs_classes=True,
    ),
    "clipped": Metric("lower", "Share of texts whose log-odds rest on a probability of 0, read as 1e-12.", 0, 1, True),
    "switching_point": Metric(
        "lower",
        "Share of the units to remove, best first, before the prediction changes; 1 if it never does.",
        0,
        1,
        True,
    ),
    "switched": Metric("higher", "Share of texts whose prediction changed at some point.", 0, 1, True),
    "comprehensiveness": Metric("higher", "Mean drop when the top 1, 5, 10, 20 and 50% are removed."),
    "sufficiency": Metric("lower", "Mean drop when only the top 1, 5, 10, 20 and 50% are kept."),
    "naopc": Metric("higher", "Mean drop over all removals, from the worst order (0) to the best (1)."),
    "token_f1": Metric(
        "higher",
        "F1 of the top units against the marked ones: plausibility, not faithfulness.",
        0,
        1,
    ),
    "iou": Metric("higher", "Overlap over union of the top units and the marked ones.", 0, 1),
    "auprc": Metric("higher", "Average precision of the scores for the marked units.", 0, 1),
    "identity": Metric("lower", "Share of scores that differ between two explanations of one text.", 0, 1),
    "stability": Metric("higher", "Rank correlation of two explanations of one text.", -1, 1),
    "seconds": Metric("lower", "Time for one explanation.", 0),
    "queries": Metric("lower", "Distinct rows sent to the model for one explanation.", 0),
}
AGREEMENT = {
    "rank_correlation": Metric("higher", "Rank correlation of two methods' scores on one text.", -1, 1),
    "top_overlap": Metric("higher", "Share of one method's top K units that are among the other's.", 0, 1),
}
PLAUSIBILITY = ("token_f1", "iou", "auprc")
EVIDENCE = ("all", "positive", "negative")

# A figure of one explanation: metric, evidence and K. The last two are None where they do not apply.
Figure = tuple[str, str | None, int | None]
