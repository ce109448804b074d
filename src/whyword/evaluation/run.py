"""A run, finished or not, as its user sees it."""

from collections.abc import Iterator
from functools import cached_property
from os import PathLike
from pathlib import Path

import pandas as pd

from whyword import storage
from whyword.errors import check_choice
from whyword.evaluation.results import tables
from whyword.evaluation.results.figures import Results
from whyword.evaluation.results.verdict import Verdict, decide_verdict
from whyword.evaluation.store.folder import StoredRun, read_run
from whyword.explanations.results import Explanation
from whyword.options import VerdictMetric


class Run:
    """The explanations of many texts by several methods, and their metrics. `evaluate` and `load_run` return it.

    Attributes
    ----------
    folder : Path or None
        Where the run is stored, or None if it is only in memory.
    methods : list of str
        The names of the methods that were asked for, without the reference lines that were added.
    texts : list
        The texts. A `row` in any table is a place in this list.
    counts : dict of str to int
        How many texts are `done`, `blank`, `failed` and `pending`, and how many were `cut`.
    partial : bool
        Whether any text has failed or is pending.
    notes : list of str
        What a reader of the figures should know.
    """

    def __init__(self, stored: StoredRun) -> None:
        self.folder = stored.folder
        self.methods = stored.manifest.named_methods()
        self.texts = [item.text for item in stored.items]
        self._stored = stored

    def __repr__(self) -> str:
        suffix = ", partial" if self.partial else ""
        return f"Run({len(self._stored.items):,} texts, methods={self.methods}{suffix})"

    @cached_property
    def _results(self) -> Results:
        return Results(self._stored)

    @property
    def counts(self) -> dict[str, int]:
        """How many texts are `done`, `blank`, `failed` and `pending`, and how many were `cut`."""
        return dict(self._results.counts)

    @property
    def partial(self) -> bool:
        """Whether any text has failed or is pending. The same call of `evaluate` takes those up again."""
        return self._results.partial

    @property
    def notes(self) -> list[str]:
        """What a reader of the figures should know: texts skipped, cut or failed, and the methods' caveats."""
        return tables.run_notes(self._results)

    def summary(self) -> pd.DataFrame:
        """A row per figure: method, metric, evidence, k, subset, mean, low, high (95%), n and missing."""
        return tables.summary(self._results, self.methods)

    def by_text(self) -> pd.DataFrame:
        """The values behind `summary`: row (its place in `texts`), method, metric, evidence, k and value."""
        return tables.by_text(self._results, self.methods)

    def agreement(self) -> pd.DataFrame:
        """For each pair of methods, the rank correlation of their scores and their top-K overlap."""
        return tables.agreement(self._results)

    def verdict(self, *, metric: VerdictMetric = "area") -> Verdict:
        """Say which method to use, which lead on the metric, and whether the lead is real.

        Parameters
        ----------
        metric : str
            The metric by which methods are compared: any that the run measured, but "raopc" and "clipped".

        Returns
        -------
        Verdict
            Print it for plain sentences.

        Examples
        --------
        >>> import whyword
        >>> model = lambda texts: [0.9 if "good" in text else 0.4 for text in texts]
        >>> texts = [f"a good lamp, number {number} of many" for number in range(20)]
        >>> run = whyword.evaluate(model, texts, methods=["omission"], progress=False)
        >>> run.verdict(metric="switching_point").leaders
        ['omission']
        """
        return decide_verdict(self._results, metric)

    def explanations(self, method: str | None = None) -> Iterator[Explanation]:
        """Read the explanations back, text by text.

        Parameters
        ----------
        method : str, optional
            The name of one method or reference line of the run. By default, all of `methods`.

        Returns
        -------
        iterator of Explanation
            For each text in turn, an explanation by each method that has one.

        Examples
        --------
        >>> import whyword
        >>> model = lambda texts: [0.9 if "good" in text else 0.4 for text in texts]
        >>> run = whyword.evaluate(model, ["a good lamp"], methods=["omission"], progress=False)
        >>> next(run.explanations("omission")).scores.round(2).tolist()
        [0.0, 0.5, 0.0]
        """
        if method is not None:
            check_choice("method", method, self._stored.manifest.methods)
        methods = [method] if method else self.methods
        for _, explanation in tables.enumerate_explanations(self._stored, methods):
            yield explanation

    def to_frame(self) -> pd.DataFrame:
        """The explanations, a row per unit. `row` is the text's place in `texts`; a span is the unit's first."""
        return tables.to_frame(self._stored)

    def to_json(self) -> str:
        """The explanations as a JSON list: each one's `to_dict()`, and as `row` its place in `texts`."""
        return "".join(tables.to_json(self._stored))

    def to_html(self) -> str:
        """The report: one page that needs no network."""
        # Imported here and below, so that only drawing waits for matplotlib.
        from whyword.evaluation.report import contents, page

        return page.render_report(contents.ReportContents(self._results))

    def _repr_html_(self) -> str:
        from whyword.evaluation.report import contents, page

        return page.render_verdict(contents.ReportContents(self._results))

    def export(self, folder: str | PathLike[str]) -> None:
        """Write tables as CSV, Markdown and LaTeX, charts as PDF, SVG and PNG, and explanations as JSON.

        Parameters
        ----------
        folder : str or path
            Where the files are written. Only unchanged files of an earlier export are replaced.

        Examples
        --------
        >>> import os, tempfile, whyword
        >>> model = lambda texts: [0.9 if "good" in text else 0.4 for text in texts]
        >>> run = whyword.evaluate(model, ["a good lamp"], methods=["omission"], progress=False)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     run.export(folder)
        ...     "tables" in os.listdir(folder)
        True
        """
        from whyword.evaluation.report import contents, exports

        storage.write(exports.run_files(contents.ReportContents(self._results), Path(folder)))


def load_run(folder: str | PathLike[str]) -> Run:
    """Open a run folder, finished or not. It needs neither the model nor the data.

    Parameters
    ----------
    folder : str or path
        A folder that `evaluate` or `plant` wrote.

    Returns
    -------
    Run
        The run, as far as it has come.

    Examples
    --------
    >>> import whyword
    >>> import tempfile
    >>> def model(texts):
    ...     return [0.9 if "good" in text else 0.2 for text in texts]
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = whyword.evaluate(model, ["a good film"], methods=["omission"], k=[1], out=folder, progress=False)
    ...     run = whyword.load_run(folder)
    ...     print(run)
    ...     print(next(run.explanations()).scores.round(2))
    Run(1 texts, methods=['omission'])
    [0.  0.7 0. ]
    """
    return Run(read_run(Path(folder)))
