"""What `audit` and `load_audit` return."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from whyword.audits.cases import CaseSet
from whyword.audits.checks import changes, live_accuracy, mistakes, shortcuts, slices, stress
from whyword.audits.findings import Findings
from whyword.audits.live.comparison import NOVEL_COLUMNS
from whyword.audits.live.labels import live_set_of
from whyword.audits.live.records import LiveSet
from whyword.audits.page.rendering import render_audit, render_glance
from whyword.audits.records import AuditedText, Column, ResultTable
from whyword.display.escaping import printable
from whyword.errors import WhywordError


@dataclass(repr=False, eq=False)
class Audit:
    """What is wrong with a model, and what was tested. Print it for the worst problems. A notebook shows it by itself.

    Each table is a new DataFrame, whose columns docs/formats.md describes. A table whose check did not run is empty.
    """

    _findings: Findings
    _texts: Sequence[AuditedText]
    _cases: CaseSet | None
    _folder: Path | None
    _live: LiveSet | None = None

    @property
    def problems(self) -> pd.DataFrame:
        """Up to 15 problems, the worst first: kind, subject, class, harm, low, high, sentence, advice, command, id."""
        return self._frame("problems", [])

    @property
    def findings(self) -> list[str]:
        """The sentences of the first five problems. Where there is none, one sentence says what that does not show."""
        return self._findings.leading_sentences

    @property
    def notes(self) -> list[str]:
        """The audit's opening figures, what was tested, and what was not."""
        return self._findings.notes

    @property
    def reliance(self) -> pd.DataFrame:
        """A row for each feature that was tested or is frequent, and each class that it moves. Shortcuts come first."""
        return self._frame("reliance", shortcuts.COLUMNS)

    @property
    def slices(self) -> pd.DataFrame:
        """The kinds of text with the clearest excess of mistakes. Empty without labels."""
        return self._frame("slices", slices.COLUMNS)

    @property
    def stress(self) -> pd.DataFrame:
        """A row per robustness test: test, texts, changed, harm, low, high and real."""
        return self._frame("stress", stress.COLUMNS)

    @property
    def labels(self) -> pd.DataFrame:
        """A row per labelled text, the likeliest wrong label first: row, label, predicted and doubt."""
        return self._frame("labels", mistakes.LABEL_COLUMNS)

    @property
    def thresholds(self) -> pd.DataFrame:
        """Precision, recall and false positive rate by threshold. For many classes, accuracy by share handed over."""
        return self._frame("thresholds", [])

    @property
    def changes(self) -> pd.DataFrame:
        """Each pattern's effect on `against` (before) and on the model (after). Empty without `against`."""
        return self._frame("changes", changes.EFFECT_COLUMNS)

    @property
    def to_label(self) -> pd.DataFrame:
        """The next hundred live texts to label, in a random order that the seed fixes: row and text."""
        live = live_set_of(self)
        return pd.DataFrame([(one.row, one.text) for one in (live.to_label if live else [])], columns=["row", "text"])

    @property
    def live(self) -> pd.DataFrame:
        """What the live texts show, with all labels given so far: measure, value, low and high."""
        live = live_set_of(self)
        if live is None or not live.sample:
            return self._frame("live", live_accuracy.COLUMNS)
        accuracy = live_accuracy.live_accuracy(live)
        return (accuracy.table if accuracy else ResultTable("live", "", live_accuracy.COLUMNS)).to_frame()

    @property
    def novel(self) -> pd.DataFrame:
        """A row per sampled live text, the least like the audited ones first: row, novelty, and group or -1."""
        table = self._findings.table("novel")
        if table is not None and not table.rows:
            raise WhywordError("The audit's novel.json, which is not committed, is missing or changed. Audit again.")
        return self._frame("novel", NOVEL_COLUMNS).drop(columns="text")

    def to_html(self) -> str:
        """The whole page, which needs no network."""
        return render_audit(self._findings, self._texts)

    def _repr_html_(self) -> str:
        return render_glance(self._findings)

    def __str__(self) -> str:
        findings = self._findings
        lines = [*findings.summary, *filter(None, [findings.first_step])]
        if not findings.problems:
            lines += ["", *findings.leading_sentences]
        if measured := findings.measured_problems:
            lines += ["", "Problems, the most harmful first:"]
            for place, problem in enumerate(measured, start=1):
                lines.append(f"{place}. {problem.sentence}")
                lines += [f"   {quote}" for quote in problem.quotes]
                if problem in findings.leading_problems and problem.advice not in (findings.first_step or ""):
                    lines.append(f"   {problem.advice}")
        if findings.suspects:
            lines += ["", shortcuts.REVIEW]
            for problem in findings.suspects:
                lines += [f"- {problem.sentence}", f"  {problem.command}"]
        return printable("\n".join([*lines, "", *findings.closing, *findings.scope]))

    __repr__ = __str__

    def _frame(self, name: str, columns: list[Column]) -> pd.DataFrame:
        return (self._findings.table(name) or ResultTable(name, "", columns)).to_frame()
