"""Which explanation methods lead, whether the lead is significant, and which method to use."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import pandas as pd

from whyword.display.escaping import printable
from whyword.display.wording import format_number, join_names, plural
from whyword.errors import WhywordError, check_choice
from whyword.evaluation.results.figures import Results
from whyword.evaluation.results.method_comparison import MIN_TEXTS, MethodComparison
from whyword.evaluation.results.paired_tests import MAX_SAMPLE_SIZE, PairedTests
from whyword.metrics.catalogue import METRICS, describe_metric

# Relative AOPC rewards peaked scores, and clipping is a count of a rounding.
_NEVER_DECIDING = ("raopc", "clipped")
_UNIT_NOUNS = {"words": "word", "types": "word", "tokens": "token", "sentences": "sentence"}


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
    measured = {"area"} | {metric for figures in results.figures.values() for metric, _, _ in figures}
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
        sentences=list(_describe_verdict(comparison, board)),
        leaderboard=board,
        differences=comparison.differences(),
    )


def _describe_verdict(comparison: MethodComparison, leaderboard: pd.DataFrame) -> Iterator[str]:
    """Say which method to use and on what grounds, or why there is no verdict."""
    results = comparison.results
    if results.partial:
        unfinished = results.counts["pending"] + results.counts["failed"]
        yield f"This run is partial: {unfinished:,} of {len(results.items):,} texts are not finished."
    if not comparison.competitors:
        yield "No method competes: random and search are reference lines only."
    elif not comparison.has_enough_texts:
        yield f"Too few texts for a verdict: {len(comparison.rows)} distinct, and it takes at least {MIN_TEXTS}."
    else:
        yield from _describe_findings(comparison, leaderboard)
    if comparison.left_out:
        yield f"Left out for lacking some texts or this metric: {join_names(comparison.left_out)}."


def _describe_findings(comparison: MethodComparison, leaderboard: pd.DataFrame) -> Iterator[str]:
    """The advice, what its metric means, how sure it is, and whether it holds under other removals."""
    tests, metric = comparison.tests, comparison.metric
    best = "most faithful" if metric == "area" else f"best by {metric.replace('_', ' ')}"
    cheapest_first = leaderboard[leaderboard.front].sort_values("seconds", kind="stable").method.tolist()
    method = (cheapest_first or tests.rank(comparison.competitors))[0]
    if not cheapest_first:
        yield f"There is no leader: {method} looks {best}, but is not significantly better than random."
    elif len(cheapest_first) > 1:
        yield f"Use {method}: it is the cheapest of the methods that look {best} ({join_names(cheapest_first)})."
    else:
        yield f"Use {method}: it looks {best} of the methods compared."
    yield _illustrate_area(comparison, method) if metric == "area" else describe_metric(metric)

    rivals = [rival for rival in [*comparison.competitors, *comparison.controls] if rival != method]
    if not rivals:
        return
    standing = f"On {len(comparison.rows):,} texts, {_describe_standing(tests, method, rivals)}."
    first = tests.rank(comparison.competitors)[0]
    if first != method and (beaten := [rival for rival in comparison.competitors if tests.beats(first, rival)]):
        standing += f" The first on the leaderboard, {first}, is significantly better than {join_names(beaten)}."
    yield standing
    yield from _describe_texts_needed(comparison)
    if metric != "area":
        return
    judges = comparison.judges()
    for removal, judge in judges.items():
        is_beaten = any(judge.beats(rival, method) for rival in rivals)
        looks_useful = all(judge.seems_ahead(method, control) for control in comparison.controls)
        warning = "Take care! " if is_beaten or not looks_useful else ""
        standing = _describe_standing(judge, method, rivals)
        yield f"{warning}When words are removed in another way ({removal}), {standing}."
    if len(comparison.competitors) > 1 and not judges:
        yield "Words were removed in one way only. To check the lead under another, add `--judge infill`."


def _describe_standing(tests: PairedTests, method: str, rivals: list[str]) -> str:
    """As in "a is significantly better than b, and not significantly different from c"."""
    by_relation = defaultdict(list)
    for rival in rivals:
        if tests.beats(method, rival):
            by_relation["significantly better than"].append(rival)
        elif tests.beats(rival, method):
            by_relation["significantly worse than"].append(rival)
        else:
            by_relation["not significantly different from"].append(rival)
    clauses = [f"{relation} {join_names(names)}" for relation, names in by_relation.items()]
    return f"{method} is {', and '.join(clauses)}"


def _describe_texts_needed(comparison: MethodComparison) -> Iterator[str]:
    """Say how many more texts the best method needs to beat the other leaders or, without a leader, random."""
    tests = comparison.tests
    best = tests.rank(comparison.competitors)[0]
    needs = []
    for rival in [*comparison.leaders, *comparison.controls]:
        if rival != best and not tests.beats(best, rival):
            total = tests.texts_to_decide(best, rival)
            more = f"about {max(total - len(comparison.rows), 1):,}" if total else f"over {MAX_SAMPLE_SIZE:,}"
            needs.append(f"{more} more texts to beat {rival}")
    if needs:
        yield f"If the differences stay as they are, {best} needs {join_names(needs)}."


def _illustrate_area(comparison: MethodComparison, method: str) -> str:
    """Say what removing a few of the method's top units does to the model's output, beside removing random ones."""
    results = comparison.results
    units = plural(results.example_k, _UNIT_NOUNS.get(results.manifest.fixed.units, "unit"))
    output = "model's value" if results.manifest.model.regression else "probability"
    drops = [
        f"{format_number(results.values_by_row(name, 'aopc', results.example_k)[comparison.rows].mean())} for {name}"
        for name in [method, *comparison.controls]
    ]
    return f"Removing the top {units} lowers the {output} by a mean of {join_names(drops)}."
