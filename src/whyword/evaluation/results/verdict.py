"""Which explanation methods lead, whether the lead is significant, and which method to use."""

from dataclasses import dataclass, field

import pandas as pd

from whyword.display.escaping import printable
from whyword.errors import WhywordError, check_choice
from whyword.evaluation.results.figures import Results
from whyword.evaluation.results.method_comparison import MethodComparison
from whyword.evaluation.results.sentences import describe_verdict
from whyword.metrics.catalogue import METRICS

# Relative AOPC rewards peaked scores, and clipping is a count of a rounding.
_NEVER_DECIDING = ("raopc", "clipped")


@dataclass(frozen=True, kw_only=True, eq=False)
class Verdict:
    """Which explanation method to use, by one metric. Print it for the plain sentences.

    Attributes
    ----------
    leaders : list of str
        The methods that no other beats, best first. It is empty with too few texts, or if none of them beats random.
    sentences : list of str
        The advice and its grounds.
    leaderboard : pandas.DataFrame
        A row per method and reference line, with a column named after the metric. `leads` marks the leaders, and
        `front` those of them that look best so far.
    differences : pandas.DataFrame
        A row per pair of methods: their mean difference, its corrected interval, and whether it is significant
        (`real`).
    """

    leaders: list[str]
    sentences: list[str]
    leaderboard: pd.DataFrame = field(repr=False)
    differences: pd.DataFrame = field(repr=False)

    def __str__(self) -> str:
        return printable("\n".join(self.sentences))


def verdict_metrics(results: Results) -> list[str]:
    """The metrics by which this run can give a verdict."""
    measured = {"area"}
    for columns in results.columns.values():
        measured.update(metric for metric, _, _ in columns)
    return [metric for metric in METRICS if metric in measured and metric not in _NEVER_DECIDING]


def decide_verdict(results: Results, metric: str = "area") -> Verdict:
    """Compare the run's methods text by text on the metric, and put the outcome into words and tables."""
    choices = verdict_metrics(results)
    if metric in _NEVER_DECIDING:
        raise WhywordError(f"{metric} does not say which method is better. Choose from: {', '.join(choices)}.")
    check_choice("metric of this run", metric, choices)

    comparison = MethodComparison(results, metric)
    board = comparison.leaderboard()
    return Verdict(
        leaders=comparison.leaders,
        sentences=list(describe_verdict(comparison, board)),
        leaderboard=board,
        differences=comparison.differences(),
    )
