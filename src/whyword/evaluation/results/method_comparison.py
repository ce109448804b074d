"""The numbers behind a verdict: which methods and texts can be compared on a metric, and which methods lead."""

import math

import numpy as np
import pandas as pd

from whyword.arrays import Floats, Ints
from whyword.evaluation.results.figures import AREA, BEST_ORDER, Results
from whyword.evaluation.results.paired_tests import NEGLIGIBLE, PairedTests
from whyword.evaluation.results.text_figures import SECOND_AREA
from whyword.metrics.catalogue import CHANGE, METRICS, Metric, judge_metric_name, metric_bounds
from whyword.stats import Estimate, clip_interval, estimate_mean

# With fewer distinct texts, no leader is named.
MIN_TEXTS = 10


class MethodComparison:
    """The methods that have a metric, and the distinct texts on which all of them have it."""

    def __init__(self, results: Results, metric: str) -> None:
        self.results = results
        self.metric = metric
        incomplete = results.incomplete_methods()
        complete = [method for method in results.roles if method not in incomplete]
        with_values = [method for method in complete if not np.isnan(self.values(method, metric)).all()]
        # If none has a value yet, all stay, and the verdict says that there are too few texts.
        eligible = with_values or complete

        def eligible_in_role(role: str) -> list[str]:
            return [method for method in results.methods_with_role(role) if method in eligible]

        self.competitors = eligible_in_role("method")
        # The random lines, which a useful method must beat. Random is cheap, but that is nothing to beat.
        self.controls = [] if METRICS[metric].table == "cost" else eligible_in_role("random")
        # The search lines, which mark the top of the scale for the area alone.
        self.searches = eligible_in_role("search") if metric == "area" else []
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
        if metric in METRICS and METRICS[metric].table == "at_k":
            values_by_k = [self.results.values_by_row(method, (metric, "all", k)) for k in self.results.ks]
            return np.asarray(np.mean(values_by_k, axis=0))
        return self.results.values_by_row(method, (metric, None, None))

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
        return PairedTests(
            dict(zip(methods, values, strict=True)),
            self._max_difference(definition, values),
            lower_is_better=definition.better == "lower",
            bounds=self._bounds(definition),
        )

    def leaderboard(self) -> pd.DataFrame:
        """A row for search, for each competitor from the best down, and for random.

        `share` says how far a method gets from random (0) to the best order (1).
        """
        means: dict[str, Estimate] = {}
        if self.searches:
            best_areas = self.results.values_by_row(BEST_ORDER, AREA)[self.rows]
            bounds = self._bounds(METRICS["area"])
            means[self.searches[0]] = clip_interval(estimate_mean(best_areas), bounds, best_areas)
        for method in [*self.tests.rank(self.competitors), *self.controls]:
            means[method] = self.tests.means[method]
        records = [(method, self.results.roles[method], mean, low, high) for method, (mean, low, high) in means.items()]
        board = pd.DataFrame(records, columns=["method", "role", self.metric, "low", "high"])

        floor = means[self.controls[0]].value if self.controls else math.nan
        ceiling = means[self.searches[0]].value if self.searches else math.nan
        if ceiling - floor > NEGLIGIBLE:
            board["share"] = (board[self.metric] - floor) / (ceiling - floor)
        else:
            board["share"] = math.nan
        for cost in ("seconds", "queries"):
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
            metrics.setdefault(manifest.fixed.second_removal, SECOND_AREA)
        return {removal: self.paired_tests(metric) for removal, metric in metrics.items()}

    def _beats_random(self, method: str) -> bool:
        unbeaten = [control for control in self.controls if not self.tests.beats(method, control)]
        # A folder of the first release opens with the leaders that it was given, until it is continued.
        if self.results.manifest.format == 1:
            return all(self.tests.seems_ahead(method, control) for control in unbeaten)
        return not unbeaten

    def _bounds(self, definition: Metric) -> tuple[float, float]:
        return metric_bounds(definition, self.results.manifest.model.regression)

    def _max_difference(self, definition: Metric, values: Floats) -> float:
        """The most by which two methods can differ on one text."""
        is_probability_change = definition.unit == CHANGE and not self.results.manifest.model.regression
        if is_probability_change:
            return 1
        metric_range = definition.unit.highest - definition.unit.lowest
        if math.isfinite(metric_range):
            return metric_range
        # A metric without bounds has only the range that was seen, stretched to hold 0.
        return float(np.ptp(np.append(values, 0)))
