"""A run, finished or not, as its user sees it."""

from collections.abc import Iterator
from functools import cached_property
from os import PathLike
from pathlib import Path

import pandas as pd

from whyword.errors import check_choice
from whyword.evaluation.results import explanations, sentences, tables
from whyword.evaluation.results.figures import Results
from whyword.evaluation.results.verdict import Verdict, decide_verdict
from whyword.evaluation.store.folder import StoredRun, read_run
from whyword.explanations.api import Explanation
from whyword.text.units import Text


class Run:
    """What `evaluate` and `load_run` return."""

    def __init__(self, stored: StoredRun) -> None:
        self.folder = stored.folder
        self._stored = stored

    def __repr__(self) -> str:
        return f"Run({len(self._stored.items):,} texts, methods={self.methods}{', partial' if self.partial else ''})"

    @cached_property
    def _results(self) -> Results:
        return Results(self._stored)

    @property
    def methods(self) -> list[str]:
        return self._stored.manifest.named()

    @property
    def texts(self) -> list[Text]:
        return [item.text for item in self._stored.items]

    @property
    def counts(self) -> dict[str, int]:
        """How many texts are `done`, `blank`, `failed` and `pending`, and how many were `cut`."""
        return dict(self._results.counts)

    @property
    def partial(self) -> bool:
        return self._results.partial

    @property
    def notes(self) -> list[str]:
        """What a reader of the figures should know: texts skipped, cut or failed, and the methods' caveats."""
        return sentences.notes(self._results)

    def summary(self) -> pd.DataFrame:
        """A row per figure: method, metric, evidence, k, subset, mean, low, high (95%), n and missing."""
        return tables.summary(self._results, self.methods)

    def by_text(self) -> pd.DataFrame:
        """The values behind `summary`: row (its place in `texts`), method, metric, evidence, k and value."""
        return tables.by_text(self._results, self.methods)

    def agreement(self) -> pd.DataFrame:
        """For each pair of methods, the rank correlation of their scores and their top-K overlap."""
        return tables.agreement(self._results)

    def verdict(self, *, metric: str = "area") -> Verdict:
        """Which method to use, which lead on the metric, and whether the lead is real."""
        return decide_verdict(self._results, metric)

    def explanations(self, method: str | None = None) -> Iterator[Explanation]:
        """Every explanation, or one method's, text by text."""
        if method is not None:
            check_choice("method", method, self._stored.manifest.methods)
        yield from (found for _, found in explanations.numbered(self._stored, [method] if method else self.methods))

    def to_frame(self) -> pd.DataFrame:
        """The explanations, a row per unit. `row` is the text's place in `texts`; a span is the unit's first."""
        return explanations.to_frame(self._stored)

    def to_json(self) -> str:
        """The explanations as a JSON list: each one's `to_dict()`, and as `row` its place in `texts`."""
        return "".join(explanations.to_json(self._stored))

    def to_html(self) -> str:
        """The report: one page that needs no network."""
        # Here and below, so that only drawing waits for matplotlib.
        from whyword.evaluation.report import findings, page

        return page.report(findings.Findings(self._results))

    def _repr_html_(self) -> str:
        from whyword.evaluation.report import findings, page

        return page.glance(findings.Findings(self._results))

    def export(self, folder: str | PathLike[str]) -> None:
        """Write tables as CSV, Markdown and LaTeX, charts as PDF, SVG and PNG, and explanations as JSON."""
        from whyword.evaluation.report import exports, findings

        exports.export(findings.Findings(self._results), Path(folder))


def load_run(folder: str | PathLike[str]) -> Run:
    """Open a run folder, finished or not. It needs neither the model nor the data."""
    return Run(read_run(Path(folder)))
