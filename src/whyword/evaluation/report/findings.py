"""What a run found, as the tables and charts that its report and its exports share."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import pandas as pd
from matplotlib.figure import Figure

from whyword.display import charts
from whyword.display.blocks import Table
from whyword.display.palette import MethodStyle
from whyword.evaluation.report import boards, browsing
from whyword.evaluation.report.reliance import TOP_UNITS, Reliance, part_of_speech_mix
from whyword.evaluation.results import tables
from whyword.evaluation.results.figures import Results
from whyword.evaluation.results.sentences import notes
from whyword.evaluation.results.verdict import decide_verdict, deciding
from whyword.explainers.catalogue import method_styles
from whyword.metrics.catalogue import EVIDENCE, METRICS, better
from whyword.text import parts_of_speech

COSTS = ("seconds", "queries")
_TAGGED_UNITS = 30_000


def against_k(
    summary: pd.DataFrame,
    look: Mapping[str, MethodStyle],
    metric: str,
    evidence: str,
    title: str = "",
    panel: bool = True,
) -> Figure:
    title = title or f"{evidence.capitalize()} evidence"
    return charts.against_k(summary, look, metric, evidence, METRICS[metric].title, title, panel)


class Findings:
    def __init__(self, results: Results, metric: str | None = None) -> None:
        self.results = results
        self.manifest = results.manifest
        # Where the truth is known, it decides.
        self.metric = metric or ("precision" if "precision" in deciding(results) else "area")
        self.by_area = decide_verdict(results)
        self.verdict = self.by_area if self.metric == "area" else decide_verdict(results, self.metric)
        self.notes = notes(results)
        ranked = self.by_area.leaderboard
        self.competing: list[str] = ranked.method[ranked.role == "method"].tolist()
        controls = [name for name in results.in_role("random") if name in results.shown]
        # Best first, then the reference lines that were asked for, and random in any case.
        self.methods = list(dict.fromkeys([*self.competing, *results.methods, *controls]))
        self.looks = method_styles([*self.methods, *self.manifest.methods])
        # Only these can say which words support a class.
        self.signed = [name for name in self.competing if name not in results.unsigned]
        summary = tables.summary(results, self.methods)
        self.summary = summary[summary.k.isna() | summary.k.isin(results.ks)]
        self.model = self.manifest.model.name

    @cached_property
    def tables(self) -> dict[str, Table]:
        k = min(self.results.ks, key=lambda k: abs(k - TOP_UNITS))
        named = [method for method in self.methods if method in self.results.methods]
        found = {
            "leaderboard": boards.leaderboard(self.by_area.leaderboard),
            **dict(boards.from_summary(self.summary, self.competing)),
            **dict(boards.agreement(tables.agreement(self.results), named, k)),
        }
        mark = " (partial run)" if self.results.partial else ""
        return {name: replace(table, caption=table.caption + mark) for name, table in found.items()}

    def charts(self, *, panel: bool) -> dict[str, Figure]:
        """Each chart that has figures, under the name of its file."""
        board, results = self.by_area.leaderboard, self.results
        measured = set(self.summary.metric[self.summary.n > 0])
        drawn = {}
        for cost in COSTS:
            if board[cost][board.role == "method"].notna().any():
                drawn[f"area_against_{cost}"] = charts.against_cost(board, self.looks, cost, panel=panel)
        for metric in (metric for metric in boards.AT_K if metric in measured):
            for evidence in EVIDENCE:
                title = f"{evidence.capitalize()} evidence: {better(metric, evidence)} is better"
                drawn[f"{metric}_{evidence}"] = against_k(self.summary, self.looks, metric, evidence, title, panel)
        if "switching_point" in measured:
            points = {method: results.dense(method, ("switching_point", None, None)) for method in self.methods}
            drawn["switching_points"] = charts.switching_boxes(points, self.looks, "Switching points: lower is better")
        return drawn

    @cached_property
    def reliance(self) -> Reliance:
        found = Reliance(self.signed)
        for item, entry in self.results.stored.rows():
            found.add(item, entry)
        return found

    @cached_property
    def speech(self) -> tuple[pd.DataFrame | None, str]:
        """The parts of speech of each method's top units, if any, and a line that describes them."""
        if self.manifest.fixed.units == "sentences":
            return None, "Sentences have no part of speech."
        if not parts_of_speech.available():
            return None, parts_of_speech.TO_INSTALL
        items, sample, units = self.results.items, [], 0
        for row, entry in browsing.shuffled(self.results.stored):
            sample.append((items[row], entry))
            units += len(next(iter(entry.scores.values())))
            if units > _TAGGED_UNITS:
                break
        signed = [name for name in self.methods if name not in self.results.unsigned]
        drawn = ", drawn at random" * (units > _TAGGED_UNITS)
        note = (
            f"Each method's {TOP_UNITS} most supporting units, tagged as English by spaCy, in "
            f"{len(sample):,} of {len(items):,} texts{drawn}."
        )
        return part_of_speech_mix(sample, signed) if sample else None, note
