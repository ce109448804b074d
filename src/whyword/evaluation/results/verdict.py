"""Which methods and texts can be compared on a metric, which methods lead, and which method to use."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from whyword.arrays import Floats, Ints
from whyword.display.escaping import printable
from whyword.display.wording import format_number, join_names, plural
from whyword.errors import WhywordError, check_choice
from whyword.evaluation.results.figures import BEST_ORDER, Results
from whyword.evaluation.results.paired_tests import MAX_SAMPLE_SIZE, NEGLIGIBLE, PairedTests
from whyword.metrics.catalogue import AT_K, COST, METRICS, REPEATABILITY, describe_metric, judge_metric_name
from whyword.stats import Estimate, clip_interval, estimate_mean

# With fewer distinct texts, no leader is named.
MIN_TEXTS = 10
# Relative AOPC rewards peaked scores, and clipping is a count of a rounding.
_NEVER_DECIDING = ("raopc", "clipped")
_UNIT_NOUNS = {"words": "word", "types": "word", "tokens": "token", "sentences": "sentence"}


class MethodComparison:
    """The methods that have a metric, and the distinct texts on which all of them have it."""

    def __init__(self, results: Results, metric: str) -> None:
        self.results = results
        self.metric = metric
        # A method of an earlier call may lack a text that the latest call finished.
        done = results.rows["done"]
        incomplete = [method for method in results.roles if np.isnan(self.values(method, "area")[done]).any()]
        complete = [method for method in results.roles if method not in incomplete]
        with_values = [method for method in complete if not np.isnan(self.values(method, metric)).all()]
        # If none has a value yet, all stay, and the verdict says that there are too few texts.
        eligible = with_values or complete
        self.competitors = [method for method in eligible if results.roles[method] == "method"]
        # The random lines, which a useful method must beat. Random is cheap, but that is nothing to beat.
        has_controls = metric not in COST | REPEATABILITY
        self.controls = [method for method in eligible if results.roles[method] == "random" and has_controls]
        # The search lines, which mark the top of the scale for the area alone.
        self.searches = [method for method in eligible if results.roles[method] == "search" and metric == "area"]
        self.left_out = [method for method in results.visible_methods if method in incomplete]
        self.left_out += [method for method in complete if results.roles[method] == "method" and method not in eligible]

        compared = [*self.competitors, *self.controls, *self.searches] or eligible
        has_every_value = np.all([~np.isnan(self.values(method, metric)) for method in compared], axis=0)
        # The first row of each distinct text that is compared.
        self.rows: Ints = np.unique(results.first_rows[has_every_value])
        self.has_enough_texts = len(self.rows) >= MIN_TEXTS
        self.tests = self.paired_tests(metric)

        unbeaten = self.tests.leaders(self.competitors) if self.has_enough_texts else []
        useful = [method for method in unbeaten if self._beats_random(method)]
        # The methods that no other beats, best first, provided that one of them beats random.
        self.leaders = unbeaten if useful else []
        # The leaders that look best so far. With few texts, a method may be unbeaten and still look worse.
        self.front_runners = [method for method in useful if not self.tests.seems_ahead(useful[0], method)]

    def values(self, method: str, metric: str) -> Floats:
        """A method's metric on every row of the run. One with a K is averaged over the K values worth showing."""
        if metric in AT_K:
            return np.asarray(np.mean([self.results.values_by_row(method, metric, k) for k in self.results.ks], axis=0))
        return self.results.values_by_row(method, metric)

    def paired_tests(self, metric: str) -> PairedTests:
        """Test the competitors and controls against each other, on the comparison's metric or a judge's area."""
        # The area under the second removal is not in the catalogue, and is an area like any other.
        definition = METRICS.get(metric, METRICS["area"])
        methods = [*self.competitors, *self.controls]
        values = np.array([self.values(method, metric)[self.rows] for method in methods])
        # Keeps two dimensions when there is no method.
        values = values.reshape(len(methods), len(self.rows))
        # A judge that was added later may not have reached every text yet.
        values = values[:, ~np.isnan(values).any(axis=0)]
        low, high = definition.bounds(self.results.manifest.model.regression)
        if definition.unit == "ratio" or math.isinf(high):
            # A metric without firm bounds has only the range that was seen, stretched to hold 0.
            reach = float(np.ptp(np.append(values, 0)))
        else:
            # Two drops start from the same probability.
            reach = 1 if definition.unit == "drop" else high - low
        return PairedTests(dict(zip(methods, values, strict=True)), reach, definition.better == "lower", (low, high))

    def leaderboard(self) -> pd.DataFrame:
        """A row for search, for each competitor from the best down, and for random.

        `share` says how far a method gets from random (0) to the best order (1).
        """
        means: dict[str, Estimate] = {}
        if self.searches:
            best_areas = self.values(BEST_ORDER, "area")[self.rows]
            bounds = METRICS["area"].bounds(self.results.manifest.model.regression)
            means[self.searches[0]] = clip_interval(estimate_mean(best_areas), bounds, best_areas)
        for method in [*self.tests.rank(self.competitors), *self.controls]:
            means[method] = self.tests.means[method]
        records = [(method, self.results.roles[method], mean, low, high) for method, (mean, low, high) in means.items()]
        board = pd.DataFrame(records, columns=["method", "role", self.metric, "low", "high"])

        floor = means[self.controls[0]].value if self.controls else math.nan
        ceiling = means[self.searches[0]].value if self.searches else math.nan
        board["share"] = (board[self.metric] - floor) / (ceiling - floor) if ceiling - floor > NEGLIGIBLE else math.nan
        for cost in COST:
            board[cost] = [estimate_mean(self.values(method, cost)[self.rows]).value for method in means]
        board = board.assign(leads=board.method.isin(self.leaders), front=board.method.isin(self.front_runners))
        return board[board.method.isin(self.results.visible_methods)].reset_index(drop=True)

    def differences(self) -> pd.DataFrame:
        """A row for each pair of methods: their mean difference, its interval, and whether it is significant."""
        records = []
        for first, second in self.tests.pairs:
            if {first, second} <= set(self.results.visible_methods):
                is_significant = self.tests.beats(first, second) or self.tests.beats(second, first)
                difference = self.tests.difference(first, second)
                records.append((first, second, *difference, self.has_enough_texts and is_significant))
        return pd.DataFrame(records, columns=["first", "second", "mean", "low", "high", "real"])

    def judges(self) -> dict[str, PairedTests]:
        """The tests of the area under each other removal that the run measured, by the removal's name."""
        manifest = self.results.manifest
        metrics = {removal: judge_metric_name(removal) for removal in manifest.judges}
        if len(self.competitors) > 1 and manifest.fixed.second_removal:
            metrics.setdefault(manifest.fixed.second_removal, "second")
        return {removal: self.paired_tests(metric) for removal, metric in metrics.items()}

    def _beats_random(self, method: str) -> bool:
        unbeaten = [control for control in self.controls if not self.tests.beats(method, control)]
        # A folder of the first release opens with the leaders that it was given, until it is continued.
        if self.results.manifest.format == 1:
            return all(self.tests.seems_ahead(method, control) for control in unbeaten)
        return not unbeaten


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
