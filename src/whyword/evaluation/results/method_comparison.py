"""The numbers behind a verdict: which methods and texts can be compared on a metric, and which methods lead."""

import math

import numpy as np
import pandas as pd

from whyword.arrays import Floats, Ints
from whyword.evaluation.results.figures import BEST_ORDER, Results
from whyword.evaluation.results.paired_tests import NEGLIGIBLE, PairedTests
from whyword.metrics.catalogue import AT_K, COST, METRICS, REPEATABILITY, judge_metric_name
from whyword.stats import Estimate, clip_interval, estimate_mean

# With fewer distinct texts, no leader is named.
MIN_TEXTS = 10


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
