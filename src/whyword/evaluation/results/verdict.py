"""Which methods lead, whether the lead is real, and which to use."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from whyword.arrays import Floats, Ints
from whyword.errors import WhywordError, check_choice
from whyword.evaluation.results import sentences as say
from whyword.evaluation.results.figures import AREA, BEST, Results
from whyword.evaluation.results.paired_tests import NEGLIGIBLE, PairedTests
from whyword.evaluation.results.statistics import Estimate, estimate
from whyword.metrics.catalogue import CHANGE, METRICS, judge_metric

FEWEST_TEXTS = 10
_TELLING_K = 5
# Relative AOPC rewards peaked scores, and clipping is a count of a rounding.
_NEVER_DECIDING = ("raopc", "clipped")


@dataclass(frozen=True, kw_only=True, eq=False)
class Verdict:
    """Print it for the plain sentences.

    `leaders` are the methods that no other beats, best first. It is empty with too few texts, or if none is ahead of
    random. `leaderboard` has a row per method and reference line, with a column named after the metric. Its
    `front` marks the leaders that look best so far. `differences` has a row per pair, with its corrected interval.
    """

    leaders: list[str]
    sentences: list[str]
    leaderboard: pd.DataFrame = field(repr=False)
    differences: pd.DataFrame = field(repr=False)

    def __str__(self) -> str:
        return "\n".join(self.sentences)


def deciding(results: Results) -> list[str]:
    """The metrics by which this run can give a verdict."""
    measured = {figure[0] for columns in results.columns.values() for figure in columns} | {"area"}
    return [name for name in METRICS if name in measured and name not in _NEVER_DECIDING]


def decide_verdict(results: Results, metric: str = "area") -> Verdict:
    if metric in _NEVER_DECIDING:
        raise WhywordError(
            f"{metric} does not say which method is better. Choose from: {', '.join(deciding(results))}."
        )
    check_choice("metric of this run", metric, deciding(results))
    entered = _Field(results, metric)
    main, contestants, controls = entered.contest(metric), entered.contestants, entered.controls
    enough = len(entered.rows) >= FEWEST_TEXTS
    useful = [name for name in contestants if all(main.is_ahead(name, control) for control in controls)]
    leaders = main.leaders(contestants) if enough and useful else []
    # With few texts, a method may be unbeaten and still look worse than the best, or no better than random.
    hopeful = [name for name in leaders if name in useful] or leaders
    front = [name for name in hopeful if not main.seems_ahead(hopeful[0], name)]
    board = _board(entered, main)
    board = board.assign(leads=board.method.isin(leaders), front=board.method.isin(front))

    sentences = []
    if unfinished := sum(state in ("pending", "failed") for state in results.states):
        sentences.append(f"This run is partial: {unfinished:,} of {len(results.states):,} texts are not finished.")
    if not contestants:
        sentences.append("No method competes: random and search are reference lines only.")
    elif not enough:
        count = len(entered.rows)
        sentences.append(f"Too few texts for a verdict: {count} distinct, and it takes at least {FEWEST_TEXTS}.")
    else:
        sentences += _sentences(entered, main, board, leaders)
    if entered.left_out:
        sentences.append(f"Left out for lacking some texts or this metric: {say.listed(entered.left_out)}.")
    pairs = [pair for pair in main.pairs if {*pair} <= {*results.shown}]
    differences = pd.DataFrame(
        [(a, b, *main.difference(a, b), enough and (main.beats(a, b) or main.beats(b, a))) for a, b in pairs],
        columns=["first", "second", *Estimate._fields, "real"],
    )
    shown = board[board.method.isin(results.shown)].reset_index(drop=True)
    return Verdict(leaders=leaders, sentences=sentences, leaderboard=shown, differences=differences)


class _Field:
    """The methods that have a metric, and the distinct texts on which all of them have it."""

    def __init__(self, results: Results, metric: str) -> None:
        self.results, self.metric = results, metric
        lagging = results.lagging()
        able = [name for name in results.roles if name not in lagging]
        able = [name for name in able if not np.isnan(self.values(name, metric)).all()] or able
        self.contestants, self.controls, self.searches = (
            [name for name in results.in_role(role) if name in able] for role in ("method", "random", "search")
        )
        self.left_out = [name for name in results.shown if name in lagging]
        self.left_out += [name for name in results.in_role("method") if name not in (*able, *lagging)]
        if METRICS[metric].table == "cost":
            # Random is cheap, and that is nothing to beat.
            self.controls = []
        self.searches = self.searches if metric == "area" else []
        names = (*self.contestants, *self.controls, *self.searches) or able
        complete = np.all([~np.isnan(self.values(name, metric)) for name in names], axis=0)
        self.rows: Ints = np.unique(results.originals[complete])

    def values(self, name: str, metric: str) -> Floats:
        """For every row. A metric with a K is averaged over the K values shown."""
        if metric in METRICS and METRICS[metric].table == "at_k":
            return np.asarray(np.mean([self.results.dense(name, (metric, "all", k)) for k in self.results.ks], axis=0))
        return self.results.dense(name, (metric, None, None))

    def contest(self, metric: str) -> PairedTests:
        known = METRICS.get(metric, METRICS["area"])
        names = (*self.contestants, *self.controls)
        values = np.array([self.values(name, metric)[self.rows] for name in names]).reshape(len(names), len(self.rows))
        # A judge that was added later may not have reached every text yet.
        values = values[:, ~np.isnan(values).any(axis=0)]
        # Probabilities differ by at most 1. Of a metric without bounds, only the range that was seen is known.
        probabilities = known.unit == CHANGE and not self.results.manifest.model.regression
        reach = 1 if probabilities else known.unit.highest - known.unit.lowest
        reach = reach if math.isfinite(reach) else float(np.ptp(np.append(values, 0)))
        return PairedTests(dict(zip(names, values, strict=True)), reach, lower_is_better=known.better == "lower")


def _board(entered: _Field, main: PairedTests) -> pd.DataFrame:
    results, metric = entered.results, entered.metric
    means = {name: main.means[name] for name in (*main.ranked(entered.contestants), *entered.controls)}
    if entered.searches:
        means = {entered.searches[0]: estimate(results.dense(BEST, AREA)[entered.rows])} | means
    floor, ceiling = (means[line[0]].mean if line else math.nan for line in (entered.controls, entered.searches))
    lines = [(name, results.roles[name], *mean) for name, mean in means.items()]
    board = pd.DataFrame(lines, columns=["method", "role", metric, "low", "high"])
    board["share"] = (board[metric] - floor) / (ceiling - floor) if ceiling - floor > NEGLIGIBLE else math.nan
    for cost in ("seconds", "queries"):
        board[cost] = [estimate(entered.values(name, cost)[entered.rows]).mean for name in means]
    return board


def _sentences(entered: _Field, main: PairedTests, board: pd.DataFrame, leaders: Sequence[str]) -> Iterator[str]:
    results, metric, names, texts = entered.results, entered.metric, entered.contestants, len(entered.rows)
    competing = board[board.role == "method"]
    # A tie for want of texts is no reason to advise the cheaper method.
    front = competing.method[competing.front].tolist()
    advised = competing[competing.front].sort_values("seconds", kind="stable")
    yield say.advice(advised, leaders, len(names), metric, texts)
    shown = [*(advised.method[:1] if front else main.ranked(names)[:1]), *entered.controls[:1]]
    if metric == "area":
        k = min(results.ks, key=lambda k: abs(k - _TELLING_K))
        drops = [float(np.mean(results.dense(name, ("aopc", "all", k))[entered.rows])) for name in shown]
        yield from say.meaning(results, shown[0], k, drops)
    else:
        yield f"{METRICS[metric].title}: {METRICS[metric].reading} {METRICS[metric].better.capitalize()} is better."
    yield from say.standing(main, names, entered.controls, metric, texts, front)
    yield from say.reach_and_cost(competing)
    if metric == "area" and leaders:
        second, judges = results.manifest.fixed.second_removal, list(results.manifest.judges)
        others = {name: judge_metric(name) for name in judges}
        others |= {second: "second_area"} if second and second not in judges and len(names) > 1 else {}
        for removal, figure in others.items():
            yield say.second_opinion(main, entered.contest(figure), names, removal, entered.controls)
        if not others and len(names) > 1:
            yield "This was not checked under a second removal. --judge infill would replace words, not delete them."
