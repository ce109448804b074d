"""The verdict, tables and charts of one run, which its page and its exports share."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from whyword.display import charts
from whyword.display.blocks import Legend, Table
from whyword.display.palette import MethodStyle
from whyword.evaluation.report import metric_tables
from whyword.evaluation.report.text_browser import shuffle_explained_rows
from whyword.evaluation.report.top_words import TOP_UNITS, WordShares, part_of_speech_mix
from whyword.evaluation.results import tables
from whyword.evaluation.results.figures import Results
from whyword.evaluation.results.sentences import label_method, run_notes
from whyword.evaluation.results.verdict import decide, verdict_metrics
from whyword.explainers.catalogue import method_styles
from whyword.metrics.catalogue import EVIDENCE, METRICS, better_direction
from whyword.text import parts_of_speech

COSTS = ("seconds", "queries")
# Tagging stops after this many units, so that a large run's report does not wait for spaCy.
_MAX_TAGGED_UNITS = 30_000


class SpeechMix(NamedTuple):
    """The parts of speech of each method's top units, if any, and a line that describes them or says why not."""

    shares: pd.DataFrame | None
    note: str


def metric_chart(
    summary: pd.DataFrame,
    styles: Mapping[str, MethodStyle],
    metric: str,
    evidence: str,
    title: str = "",
    panel: bool = True,
) -> Figure:
    """A metric against K, from `Run.summary()`. By default the title names the evidence."""
    title = title or f"{evidence.capitalize()} evidence"
    return charts.against_k(summary, styles, metric, evidence, METRICS[metric].title, title, panel)


def method_legend(styles: Mapping[str, MethodStyle], roles: Mapping[str, str], shown: Iterable[str]) -> Legend:
    """The key to a row of charts, in which a reference line says what it is."""
    names = set(shown)
    return Legend({label_method(name, roles[name]): style for name, style in styles.items() if name in names})


class ReportContents:
    """What a report says about one run. `metric` decides the verdict."""

    def __init__(self, results: Results, metric: str | None = None) -> None:
        self.results = results
        self.manifest = results.manifest
        self.model_name = self.manifest.model.name
        # Where the truth is known, it decides.
        self.metric = metric or ("precision" if "precision" in verdict_metrics(results) else "area")
        by_area = decide(results)
        self.verdict, self.key_lines = by_area if self.metric == "area" else decide(results, self.metric)
        # The methods that the verdict puts first. No other is bold in any table.
        self.front_runners: list[str] = self.verdict.leaderboard.method[self.verdict.leaderboard.front].tolist()
        self.notes = run_notes(results)

        # Tables and charts rank by area, whichever metric decides.
        self.area_leaderboard = by_area.verdict.leaderboard
        competes = self.area_leaderboard.role == "method"
        self.competing: list[str] = self.area_leaderboard.method[competes].tolist()
        controls = [name for name in results.methods_with_role("random") if name in results.visible_methods]
        # Best first, then the reference lines that were asked for, and random in any case.
        self.methods = list(dict.fromkeys([*self.competing, *results.methods, *controls]))
        self.styles = method_styles([*self.methods, *self.manifest.methods])
        # Only these can say which words support a class.
        self.signed_methods = [name for name in self.competing if name not in results.unsigned_methods]

        summary = tables.summary(results, self.methods)
        self.summary = summary[summary.k.isna() | summary.k.isin(results.ks)]

    def mark_if_partial(self, caption: str) -> str:
        return f"{caption} (partial run)" if self.results.partial else caption

    @cached_property
    def tables(self) -> dict[str, Table]:
        """Every table that has numbers, under the name of its file."""
        overlap_k = min(self.results.ks, key=lambda k: abs(k - TOP_UNITS))
        requested = [method for method in self.methods if method in self.results.methods]
        by_name = {"leaderboard": metric_tables.leaderboard_table(self.area_leaderboard, self.front_runners)}
        by_name.update(metric_tables.summary_tables(self.summary, self.competing, self.front_runners))
        by_name.update(metric_tables.agreement_tables(tables.agreement(self.results), requested, overlap_k))
        return {name: replace(table, caption=self.mark_if_partial(table.caption)) for name, table in by_name.items()}

    def draw_charts(self, *, panel: bool) -> dict[str, Figure]:
        """Every chart that has numbers, under the name of its file. A panel is small and has no legend."""
        figures = {}
        leaderboard = self.area_leaderboard
        for cost in COSTS:
            if leaderboard[cost][leaderboard.role == "method"].notna().any():
                figures[f"area_against_{cost}"] = charts.against_cost(leaderboard, self.styles, cost, panel=panel)

        measured = set(self.summary.metric[self.summary.n > 0])
        for metric in metric_tables.METRICS_AT_K:
            if metric not in measured:
                continue
            for evidence in EVIDENCE:
                title = f"{evidence.capitalize()} evidence: {better_direction(metric, evidence)} is better"
                figure = metric_chart(self.summary, self.styles, metric, evidence, title, panel)
                figures[f"{metric}_{evidence}"] = figure

        if "switching_point" in measured:
            points = {
                method: self.results.values_by_row(method, ("switching_point", None, None)) for method in self.methods
            }
            title = "Switching points: lower is better"
            figures["switching_points"] = charts.switching_boxes(points, self.styles, title)
        return figures

    @cached_property
    def word_shares(self) -> WordShares:
        shares = WordShares(self.signed_methods)
        for item, entry in self.results.stored.rows():
            shares.add(item, entry)
        return shares

    @cached_property
    def speech(self) -> SpeechMix:
        if self.manifest.fixed.units == "sentences":
            return SpeechMix(None, "Sentences have no part of speech.")
        if not parts_of_speech.is_available():
            return SpeechMix(None, parts_of_speech.INSTALL_HINT)

        items = self.results.items
        sample = []
        unit_count = 0
        sampling_note = ""
        for row, entry in shuffle_explained_rows(self.results.stored):
            sample.append((items[row], entry))
            any_scores = next(iter(entry.scores.values()))
            unit_count += len(any_scores)
            if unit_count > _MAX_TAGGED_UNITS:
                sampling_note = ", drawn at random"
                break

        note = (
            f"Each method's {TOP_UNITS} most supporting units, tagged as English by spaCy, in "
            f"{len(sample):,} of {len(items):,} texts{sampling_note}."
        )
        if not sample:
            return SpeechMix(None, note)
        # Unlike `signed_methods`, these include the reference lines.
        methods = [name for name in self.methods if name not in self.results.unsigned_methods]
        return SpeechMix(part_of_speech_mix(sample, methods), note)
