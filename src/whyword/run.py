"""A run, finished or not, as its user sees it."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from whyword.display.escaping import to_csv
from whyword.errors import check_choice
from whyword.explainers.contract import Phrase
from whyword.explanation import Explanation
from whyword.files import write_atomically
from whyword.results import tables
from whyword.results.figures import Results
from whyword.results.verdict import Verdict, judge
from whyword.store import folder as files
from whyword.store.items import Item
from whyword.store.journal import Journal
from whyword.store.manifest import Manifest
from whyword.store.records import Entry, unpack
from whyword.text.units import Span, Text


class Run:
    """What `evaluate` and `load_run` return."""

    def __init__(self, manifest: Manifest, items: Sequence[Item], journal: Journal, folder: Path | None) -> None:
        self.folder = folder
        self._manifest = manifest
        self._items = items
        self._journal = journal

    def __repr__(self) -> str:
        return f"Run({len(self._items):,} texts, methods={self.methods}{', partial' * self.partial})"

    @cached_property
    def _results(self) -> Results:
        return Results(self._manifest, self._items, self._journal)

    @property
    def methods(self) -> list[str]:
        return self._manifest.named()

    @property
    def texts(self) -> list[Text]:
        return [item.text for item in self._items]

    @property
    def counts(self) -> dict[str, int]:
        """How many texts are `done`, `blank`, `failed` and `pending`, and how many were `cut`."""
        states = Counter(self._results.states)
        return {state: states[state] for state in ("done", "blank", "failed", "pending")} | {"cut": self._results.cut}

    @property
    def partial(self) -> bool:
        return bool(self.counts["pending"] or self.counts["failed"])

    @property
    def notes(self) -> list[str]:
        """What a reader of the figures should know: texts skipped, cut or failed, and the methods' caveats."""
        results, counts = self._results, self.counts
        repeated = len(self._items) - len(set(results.originals.tolist()))
        cost = results.table_cost
        notes = {
            "were skipped: they are blank, or the model sees nothing of them.": counts["blank"],
            "were cut at the model's length limit. What it does not see is not scored.": counts["cut"],
            f"failed, and the next run tries them again. The first cause: {results.failure}": counts["failed"],
            "are not finished. Evaluate them again to go on.": counts["pending"],
            "repeat an earlier one. They count in means, but do not narrow intervals.": repeated,
        }
        return [
            *(f"{count:,} of {len(self._items):,} texts {note}" for note, count in notes.items() if count),
            *(
                f"{method} has a caveat on {len(found):,} text(s). The first: {found[0]}"
                for method, found in results.caveats.items()
            ),
            *(
                [
                    f"WordsWorth's table cost {cost['table_queries']:,} queries and {cost['table_seconds']:.2g} s, "
                    "counted apart from the texts."
                ]
                if cost
                else []
            ),
        ]

    def summary(self) -> pd.DataFrame:
        """A row per figure: method, metric, evidence, k, subset, mean, low, high (95%), n and missing."""
        return tables.summary(self._results, self.methods)

    def by_text(self) -> pd.DataFrame:
        """The values behind `summary`: row (its place in `texts`), method, metric, evidence, k and value."""
        return tables.by_text(self._results, self.methods)

    def agreement(self) -> pd.DataFrame:
        """For each pair of methods, the rank correlation of their scores and their top-K overlap."""
        return tables.agreement(self._results)

    def verdict(self) -> Verdict:
        """Which methods lead on `area`, and whether the lead is real."""
        return judge(self._manifest, self._results)

    def explanations(self, method: str | None = None) -> Iterator[Explanation]:
        """Every explanation, or one method's, text by text."""
        if method is not None:
            check_choice("method", method, self._manifest.methods)
        entries = self._journal.entries(item.key for item in self._items)
        for item, entry in zip(self._items, entries, strict=True):
            yield from self._explanations(item, entry, [method] if method else self.methods)

    def _explanations(self, item: Item, entry: Entry, methods: Iterable[str]) -> Iterator[Explanation]:
        if entry.head is None:
            return
        units, target = entry.units(), entry.head["target"]
        for method in methods:
            if record := entry.explanations.get(method):
                yield Explanation(
                    text=item.text,
                    method=method,
                    spans=units,
                    scores=entry.scores[method].copy(),
                    target=self._manifest.model["classes"][target],
                    probability=entry.head["outputs"][target],
                    queries=record["queries"],
                    unseen=[Span(*span) for span in entry.head["unseen"]],
                    errors=unpack(record["errors"]).copy() if "errors" in record else None,
                    phrases=[Phrase(*phrase) for phrase in record.get("phrases", ())],
                    details=record.get("details", {}),
                    notes=record.get("notes", []),
                )

    def to_frame(self) -> pd.DataFrame:
        """The explanations, a row per unit. `row` is the text's place in `texts`; a span is the unit's first."""
        rows = [
            (
                row,
                e.method,
                e.target,
                unit,
                word,
                *e.spans[unit][0],
                score,
                np.nan if e.errors is None else e.errors[unit],
            )
            for row, e in self._numbered()
            for unit, (word, score) in enumerate(zip(e.words, e.scores, strict=True))
        ]
        names = ["row", "method", "target", "unit", "word", "start", "end", "segment", "score", "error"]
        numbers = dict.fromkeys(("row", "unit", "start", "end", "segment"), int) | {
            "score": float,
            "error": float,
        }
        # Words stay objects, because pandas' own strings cannot hold a lone surrogate.
        return pd.DataFrame(rows, columns=names, dtype=object).astype(numbers)

    def to_json(self) -> str:
        """The explanations as a JSON list: each one's `to_dict()`, and as `row` its place in `texts`."""
        return "".join(self._json())

    def to_html(self) -> str:
        """The report: one page that needs no network."""
        # Here and below, so that only drawing waits for matplotlib.
        from whyword.report.findings import Findings
        from whyword.report.page import report

        return report(Findings(self))

    def _repr_html_(self) -> str:
        from whyword.report.findings import Findings
        from whyword.report.page import glance

        return glance(Findings(self))

    def export(self, folder: str | PathLike[str]) -> None:
        """Write tables as CSV, Markdown and LaTeX, charts as SVG and PNG, and the explanations as JSON."""
        from whyword.report.exports import export
        from whyword.report.findings import Findings

        export(Findings(self), Path(folder))

    def _numbered(self) -> Iterator[tuple[int, Explanation]]:
        entries = self._journal.entries(item.key for item in self._items)
        for row, (item, entry) in enumerate(zip(self._items, entries, strict=True)):
            yield from ((row, explanation) for explanation in self._explanations(item, entry, self.methods))

    def _json(self) -> Iterator[str]:
        yield "["
        for place, (row, explanation) in enumerate(self._numbered()):
            yield f"{',' * bool(place)}\n{json.dumps({'row': row, **explanation.to_dict()})}"
        yield "\n]\n"

    def _write_results(self, folder: Path) -> None:
        write_atomically(folder / files.SUMMARY, [to_csv(self.summary())])
        write_atomically(folder / files.REPORT, [self.to_html()])


def load_run(folder: str | PathLike[str]) -> Run:
    """Open a run folder, finished or not. It needs neither the model nor the data."""
    path = Path(folder)
    files.read_manifest(path)
    # A process may be extending the run, so the plan is read again after the records that need it.
    journal = Journal(path / files.RECORDS)
    return Run(files.read_manifest(path), files.read_items(path), journal, path)
