"""Which methods lead, and whether the lead is real."""

import math
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from whyword.metrics.catalogue import Figure
from whyword.results import sentences as say
from whyword.results.contest import NEGLIGIBLE, Contest
from whyword.results.figures import AREA, BEST, SECOND_AREA, Results
from whyword.results.statistics import Estimate, estimate

FEWEST_TEXTS = 10


@dataclass(frozen=True, kw_only=True, eq=False)
class Verdict:
    """Print it for the plain sentences.

    `leaders` are the methods that no other beats, best first; with too few texts it is empty. `leaderboard`
    has a row per method and reference line, and `differences` one per pair, with its corrected interval.
    """

    leaders: list[str]
    sentences: list[str]
    leaderboard: pd.DataFrame = field(repr=False)
    differences: pd.DataFrame = field(repr=False)

    def __str__(self) -> str:
        return "\n".join(self.sentences)


def judge(results: Results) -> Verdict:
    lagging = results.lagging()
    contestants, controls, searches = (
        [name for name in results.in_role(role) if name not in lagging] for role in ("method", "random", "search")
    )
    # Only texts that every method finished, so that all are compared on the same ones.
    complete = np.all([~np.isnan(results.dense(name, AREA)) for name in results.roles if name not in lagging], axis=0)
    rows = np.unique(results.originals[complete])

    def contest(figure: Figure) -> Contest:
        values = {name: results.dense(name, figure)[rows] for name in (*contestants, *controls)}
        # Probabilities differ by at most 1. Of a regression, only the range that was seen is known.
        seen = float(np.ptp(np.hstack([0, *values.values()])))
        return Contest(values, seen if results.manifest.model.regression else 1)

    main = contest(AREA)
    areas = {name: main.means[name] for name in (*main.ranked(contestants), *controls)}
    if searches:
        areas = {searches[0]: estimate(results.dense(BEST, AREA)[rows])} | areas
    floor, ceiling = (areas[line[0]].mean if line else math.nan for line in (controls, searches))
    enough = len(rows) >= FEWEST_TEXTS
    leaders = main.leaders(contestants) if enough else []
    lines = [(name, results.roles[name], *area) for name, area in areas.items()]
    board = pd.DataFrame(lines, columns=["method", "role", "area", "low", "high"])
    board["share"] = (board.area - floor) / (ceiling - floor) if ceiling - floor > NEGLIGIBLE else math.nan
    for cost in ("seconds", "queries"):
        board[cost] = [estimate(results.dense(name, (cost, None, None))[rows]).mean for name in areas]
    board["leads"] = board.method.isin(leaders)
    sentences = []
    if unfinished := sum(state in ("pending", "failed") for state in results.states):
        sentences.append(f"This run is partial: {unfinished:,} of {len(results.states):,} texts are not finished.")
    if lagging:
        sentences.append(f"Left out for lacking some texts: {say.listed(lagging)}. Evaluate again with all methods.")
    if not contestants:
        sentences.append("No method competes: random and search are reference lines only.")
    elif not enough:
        sentences.append(f"Too few texts for a verdict: {len(rows)} distinct, and it takes at least {FEWEST_TEXTS}.")
    else:
        sentences += say.standing(main, contestants, controls, len(rows))
        # A tie for want of texts is no reason to advise the cheaper method.
        level = [name for name in leaders if not main.seems_ahead(leaders[0], name)]
        sentences += say.reach_and_cost(board[board.role == "method"], level)
        if len(contestants) > 1:
            removal = results.manifest.fixed.second_removal
            sentences.append(say.second_opinion(main, contest(SECOND_AREA if removal else AREA), contestants, removal))
    differences = pd.DataFrame(
        [(a, b, *main.difference(a, b), enough and (main.beats(a, b) or main.beats(b, a))) for a, b in main.pairs],
        columns=["first", "second", *Estimate._fields, "real"],
    )
    return Verdict(leaders=leaders, sentences=sentences, leaderboard=board, differences=differences)
