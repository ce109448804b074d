"""Which methods lead, whether the lead is real, and which to use."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from whyword.display.escaping import printable
from whyword.display.wording import join_names
from whyword.errors import WhywordError, check_choice
from whyword.evaluation.results import verdict_wording as wording
from whyword.evaluation.results.figures import Results
from whyword.evaluation.results.method_comparison import MethodComparison
from whyword.evaluation.results.paired_tests import PairedTests
from whyword.evaluation.results.text_figures import SECOND_AREA
from whyword.metrics.catalogue import METRICS, judge_metric_name

# With fewer distinct texts, no leader is named.
MIN_TEXTS = 10
# The verdict makes the area concrete by the drop at one K: the run's nearest to this.
_EXAMPLE_K = 5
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
        A row per pair of methods: their mean difference, its corrected interval, and whether it is `real`.
    """

    leaders: list[str]
    sentences: list[str]
    leaderboard: pd.DataFrame = field(repr=False)
    differences: pd.DataFrame = field(repr=False)

    def __str__(self) -> str:
        return printable("\n".join(self.sentences))


class Decision(NamedTuple):
    """A verdict, and the few plain lines with which a page opens: the advice, what it means and how sure it is."""

    verdict: Verdict
    key_lines: list[str]


def verdict_metrics(results: Results) -> list[str]:
    """The metrics by which this run can give a verdict."""
    measured = {"area"}
    for columns in results.columns.values():
        measured.update(metric for metric, _, _ in columns)
    return [metric for metric in METRICS if metric in measured and metric not in _NEVER_DECIDING]


def decide_verdict(results: Results, metric: str = "area") -> Verdict:
    """The verdict alone, for those who do not show its key lines."""
    return decide(results, metric).verdict


def decide(results: Results, metric: str = "area") -> Decision:
    """Compare the run's methods text by text on the metric, and put the outcome into words and tables."""
    choices = verdict_metrics(results)
    if metric in _NEVER_DECIDING:
        raise WhywordError(f"{metric} does not say which method is better. Choose from: {', '.join(choices)}.")
    check_choice("metric of this run", metric, choices)

    comparison = MethodComparison(results, metric)
    tests = comparison.paired_tests(metric)
    leaders, front_runners = _find_leaders(comparison, tests)
    board = comparison.leaderboard(tests)
    board = board.assign(leads=board.method.isin(leaders), front=board.method.isin(front_runners))
    opening = list(_write_opening(comparison, tests, board, leaders))
    verdict = Verdict(
        leaders=leaders,
        sentences=[
            *_describe_partial(results),
            *opening,
            *_write_grounds(comparison, tests, board, leaders),
            *_describe_left_out(comparison),
        ],
        leaderboard=board[board.method.isin(results.visible_methods)].reset_index(drop=True),
        differences=_difference_table(comparison, tests),
    )
    certainty = _describe_certainty(comparison, tests, board)
    return Decision(verdict, [*opening, *certainty, *_describe_left_out(comparison)])


def _has_enough_texts(comparison: MethodComparison) -> bool:
    return len(comparison.rows) >= MIN_TEXTS


def _find_leaders(comparison: MethodComparison, tests: PairedTests) -> tuple[list[str], list[str]]:
    """The methods that no other beats, and the front runners: those of them that look best so far."""
    if not _has_enough_texts(comparison):
        return [], []
    leaders = tests.leaders(comparison.competitors)
    # With few texts, a method may be unbeaten and still look worse than the best, or no better than random.
    candidates = [method for method in leaders if _beats_random(comparison, tests, method)]
    if not candidates:
        return [], []
    front_runners = [method for method in candidates if not tests.seems_ahead(candidates[0], method)]
    return leaders, front_runners


def _beats_random(comparison: MethodComparison, tests: PairedTests, method: str) -> bool:
    unbeaten = [control for control in comparison.controls if not tests.beats(method, control)]
    # A folder of the first release opens with the leaders that it was given, until it is continued.
    if comparison.results.manifest.format == 1:
        return all(tests.seems_ahead(method, control) for control in unbeaten)
    return not unbeaten


def _difference_table(comparison: MethodComparison, tests: PairedTests) -> pd.DataFrame:
    visible_methods = comparison.results.visible_methods
    records = []
    for first, second in tests.pairs:
        if first in visible_methods and second in visible_methods:
            mean, low, high = tests.difference(first, second)
            is_real = _has_enough_texts(comparison) and (tests.beats(first, second) or tests.beats(second, first))
            records.append((first, second, mean, low, high, is_real))
    return pd.DataFrame(records, columns=["first", "second", "mean", "low", "high", "real"])


def _describe_partial(results: Results) -> Iterator[str]:
    if results.partial:
        unfinished = results.counts["pending"] + results.counts["failed"]
        yield f"This run is partial: {unfinished:,} of {len(results.states):,} texts are not finished."


def _describe_left_out(comparison: MethodComparison) -> Iterator[str]:
    if comparison.left_out:
        yield f"Left out for lacking some texts or this metric: {join_names(comparison.left_out)}."


def _cheapest_first(board: pd.DataFrame) -> pd.DataFrame:
    """The front runners' rows. The first is advised: a tie for want of texts is no reason to take a cheaper method."""
    return board[board.front].sort_values("seconds", kind="stable")


def _write_opening(
    comparison: MethodComparison, tests: PairedTests, board: pd.DataFrame, leaders: Sequence[str]
) -> Iterator[str]:
    """The advice and what the metric means, or why there is no verdict."""
    metric, competitors = comparison.metric, comparison.competitors
    text_count = len(comparison.rows)
    if not competitors:
        yield "No method competes: random and search are reference lines only."
        return
    if not _has_enough_texts(comparison):
        yield f"Too few texts for a verdict: {text_count} distinct, and it takes at least {MIN_TEXTS}."
        return

    front_rows = _cheapest_first(board)
    if front_rows.empty:
        example_method = tests.rank(competitors)[0]
        yield wording.withhold_advice(tests, competitors, comparison.controls, text_count)
    else:
        example_method = front_rows.method.iloc[0]
        yield wording.advise_method(front_rows, leaders, len(competitors), metric)
    if metric == "area":
        yield from _illustrate_area(comparison, example_method)
    else:
        yield wording.describe_metric(metric)


def _write_grounds(
    comparison: MethodComparison, tests: PairedTests, board: pd.DataFrame, leaders: Sequence[str]
) -> Iterator[str]:
    """The ranking, the costs, and whether the judges agree."""
    metric, competitors, controls = comparison.metric, comparison.competitors, comparison.controls
    if not competitors or not _has_enough_texts(comparison):
        return
    front_runners = board.method[board.front].tolist()
    yield from wording.describe_ranking(tests, competitors, controls, metric, len(comparison.rows), front_runners)
    yield from wording.describe_shares_and_costs(board[board.role == "method"])
    if metric == "area" and (leaders or wording.has_promise(tests, competitors, controls)):
        yield from _consult_judges(comparison, tests)


def _describe_certainty(comparison: MethodComparison, tests: PairedTests, board: pd.DataFrame) -> Iterator[str]:
    """One line on how sure the advice is. A judge that contradicts it is named here, since few read the grounds."""
    front_rows = _cheapest_first(board)
    if front_rows.empty:
        return
    advised = front_rows.method.iloc[0]
    rivals = [method for method in [*comparison.competitors, *comparison.controls] if method != advised]
    if not rivals:
        return
    sentences = [wording.describe_standing(tests, advised, rivals, len(comparison.rows))]
    if comparison.metric == "area":
        for removal, metric in _judge_metrics(comparison).items():
            judge_tests = comparison.paired_tests(metric)
            sentences += wording.describe_upset(judge_tests, advised, rivals, comparison.controls, removal)
    yield " ".join(sentences)


def _illustrate_area(comparison: MethodComparison, method: str) -> Iterator[str]:
    """What removing a few of the method's top units does, beside removing random ones."""
    results = comparison.results
    k = min(results.ks, key=lambda k: abs(k - _EXAMPLE_K))

    def mean_drop(name: str) -> float:
        return float(np.mean(results.values_by_row(name, ("aopc", "all", k))[comparison.rows]))

    random_drop = mean_drop(comparison.controls[0]) if comparison.controls else None
    yield from wording.describe_drop(results, method, k, mean_drop(method), random_drop)


def _judge_metrics(comparison: MethodComparison) -> dict[str, str]:
    """The name of the area under each other removal that the run measured."""
    manifest = comparison.results.manifest
    metric_by_removal = {removal: judge_metric_name(removal) for removal in manifest.judges}
    second_removal = manifest.fixed.second_removal
    if len(comparison.competitors) > 1 and second_removal and second_removal not in metric_by_removal:
        metric_by_removal[second_removal] = SECOND_AREA
    return metric_by_removal


def _consult_judges(comparison: MethodComparison, tests: PairedTests) -> Iterator[str]:
    """For each other removal that the run measured, whether the order holds under it."""
    competitors = comparison.competitors
    metric_by_removal = _judge_metrics(comparison)
    for removal, metric in metric_by_removal.items():
        judge_tests = comparison.paired_tests(metric)
        yield wording.describe_judge(tests, judge_tests, competitors, removal, comparison.controls)
    if len(competitors) > 1 and not metric_by_removal:
        yield "This was not checked under a second removal. --judge infill would replace words, not delete them."
