"""What a run found, as the tables and charts that its report and its exports share."""

from collections import defaultdict
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd
from matplotlib.figure import Figure

from whyword.audits import speech
from whyword.display import charts
from whyword.display.blocks import Table
from whyword.metrics.catalogue import EVIDENCE
from whyword.report import boards, browsing
from whyword.report.reliance import TOP_UNITS, Reliance, parts_of_speech
from whyword.results import tables

if TYPE_CHECKING:
    from whyword.run import Run

COSTS = ("seconds", "queries")
_TAGGED_UNITS = 30_000


class Findings:
    def __init__(self, run: "Run") -> None:
        self.run = run
        self.manifest = manifest = run._manifest
        self.verdict = run.verdict()
        ranked = self.verdict.leaderboard
        self.competing: list[str] = ranked.method[ranked.role == "method"].tolist()
        # Best first, then the reference lines that were asked for, and random in any case.
        self.methods = list(dict.fromkeys([*self.competing, *run.methods, *manifest.of_kind("random")]))
        self.summary = tables.summary(run._results, self.methods)
        self.model: str = manifest.model["name"]

    @cached_property
    def tables(self) -> dict[str, Table]:
        k = min(self.manifest.k, key=lambda k: abs(k - TOP_UNITS))
        named = [method for method in self.methods if method in self.run.methods]
        found = {
            "leaderboard": boards.leaderboard(self.verdict.leaderboard),
            **dict(boards.from_summary(self.summary, self.competing)),
            **dict(boards.agreement(self.run.agreement(), named, k)),
        }
        mark = " (partial run)" * self.run.partial
        return {name: replace(table, caption=table.caption + mark) for name, table in found.items()}

    def charts(self, *, panel: bool) -> dict[str, Figure]:
        """Each chart that has figures, under the name of its file."""
        board, results = self.verdict.leaderboard, self.run._results
        measured = set(self.summary.metric[self.summary.n > 0])
        drawn = {}
        for cost in COSTS:
            if board[cost][board.role == "method"].notna().any():
                drawn[f"area_against_{cost}"] = charts.against_cost(board, cost, panel=panel)
        for metric in (metric for metric in boards.AT_K if metric in measured):
            for evidence in EVIDENCE:
                title = f"{evidence.capitalize()} evidence: {boards.better(metric, evidence)} is better"
                drawn[f"{metric}_{evidence}"] = charts.against_k(
                    self.summary, metric, evidence, title=title, panel=panel
                )
        if "switching_point" in measured:
            points = {method: results.dense(method, ("switching_point", None, None)) for method in self.methods}
            drawn["switching_points"] = charts.switching_boxes(points, title="Switching points: lower is better")
        return drawn

    @cached_property
    def survey(self) -> tuple[Reliance, dict[str, list[int]]]:
        """One pass over all records: the words relied on, and the rows in each state or "cut"."""
        run = self.run
        reliance, rows = Reliance(self.competing), defaultdict(list)
        entries = run._journal.entries(item.key for item in run._items)
        for row, (item, entry) in enumerate(zip(run._items, entries, strict=True)):
            reliance.add(item, entry)
            rows[run._results.states[row]].append(row)
            if entry.scores:
                rows["explained"].append(row)
            if entry.head and entry.head["unseen"]:
                rows["cut"].append(row)
        return reliance, rows

    @cached_property
    def speech(self) -> tuple[pd.DataFrame | None, str]:
        """The parts of speech of each method's top units, if any, and a line that describes them."""
        if self.manifest.fixed["units"] == "sentences":
            return None, "Sentences have no part of speech."
        if not speech.available():
            return None, speech.TO_INSTALL
        items, sample, units = self.run._items, [], 0
        for row, entry in browsing.shuffled(items, self.run._journal):
            sample.append((items[row], entry))
            units += len(next(iter(entry.scores.values())))
            if units > _TAGGED_UNITS:
                break
        drawn = ", drawn at random" * (units > _TAGGED_UNITS)
        note = (
            f"Each method's {TOP_UNITS} most supporting units, tagged as English by spaCy, in "
            f"{len(sample):,} of {len(items):,} texts{drawn}."
        )
        return parts_of_speech(sample, self.methods) if sample else None, note
