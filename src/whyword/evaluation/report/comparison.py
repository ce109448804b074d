"""Several runs side by side: other models, other data, or both."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from whyword.display.blocks import Block, Bullets, Columns, Folded, Heading, Paragraph, Table
from whyword.display.document import render_page
from whyword.display.wording import MISSING, join_names
from whyword.evaluation.report import accuracy, metric_tables, shared_texts
from whyword.evaluation.report.contents import ReportContents
from whyword.evaluation.report.metric_tables import K_COLUMN_PREFIX
from whyword.evaluation.results.figures import Results
from whyword.evaluation.results.model_comparison import ModelComparison
from whyword.evaluation.results.sentences import describe_metric

_CAVEAT = (
    "Compare methods within a run, not across runs. A less confident model has less to lose when words are removed, "
    "so its explanations look less faithful. Other units, removals or scales also change the figures."
)


def name_runs(runs: Sequence[Results], metric: str | None = None) -> dict[str, ReportContents]:
    """Each run under its folder's name, with as much of the path as it takes to tell the runs apart."""
    folders = [Path(run.stored.folder or "run").resolve() for run in runs]
    names = [folder.name for folder in folders]
    if len(set(folders)) < len(folders):
        names = [f"{name} ({number})" for number, name in enumerate(names, start=1)]
    elif len(set(names)) < len(names):
        names = [os.path.relpath(folder, os.path.commonpath(folders)) for folder in folders]
    return {
        f"{name} (partial)" if run.partial else name: ReportContents(run, metric)
        for name, run in zip(names, runs, strict=True)
    }


def describe_comparison(runs: Mapping[str, ReportContents]) -> list[str]:
    """What the page says of the runs together, as sentences for a terminal."""
    return [*accuracy.describe_accuracy(_compare_models(runs)), _describe_settings(runs), _CAVEAT]


def tables_to_export(runs: Mapping[str, ReportContents]) -> dict[str, Table]:
    """The tables of the models and of the methods, under the names of their files."""
    models = _compare_models(runs)
    tables = accuracy.accuracy_tables(models) | _side_by_side_tables(runs) | _stacked_tables(runs)
    if models.texts:
        tables["disagreements"] = shared_texts.disagreements_table(models, runs[models.names[0]].results.items)
    return tables


def render_comparison(runs: Mapping[str, ReportContents]) -> str:
    """The comparison, as an HTML page."""
    models = _compare_models(runs)
    headline, *details = accuracy.describe_accuracy(models)
    blocks: list[Block] = [
        Heading("Which model is right"),
        Paragraph(headline, tone="lead"),
        Bullets([*details, *(f"{name}: {run.describe_model()}" for name, run in runs.items())]),
        *(Folded(table.caption, [replace(table, caption="")]) for table in accuracy.accuracy_tables(models).values()),
        Paragraph("To compare two models on all your data, use `whyword audit --against`.", tone="quiet"),
        *shared_texts.disagreements_section(models, runs),
        *_methods_section(runs),
        Heading("What was run"),
        Paragraph(_describe_settings(runs)),
        Table(_settings_frame(runs).fillna(MISSING).reset_index(names="Setting", allow_duplicates=True)),
        Bullets([f"{name}: {note}" for name, run in runs.items() for note in run.notes]),
    ]
    return render_page(f"{len(runs)} runs side by side", blocks, subtitle=" · ".join(runs))


def _compare_models(runs: Mapping[str, ReportContents]) -> ModelComparison:
    return ModelComparison({name: run.results for name, run in runs.items()})


def _settings_frame(runs: Mapping[str, ReportContents]) -> pd.DataFrame:
    """A row for each setting, and a column for each run."""
    return pd.concat({name: pd.Series(run.settings(), dtype=object) for name, run in runs.items()}, axis=1)


def _describe_settings(runs: Mapping[str, ReportContents]) -> str:
    settings = _settings_frame(runs)
    differing = settings.index[settings.nunique(axis=1, dropna=False) > 1]
    return f"Settings in which the runs differ: {join_names(differing) or 'none'}."


def _methods_section(runs: Mapping[str, ReportContents]) -> Iterator[Block]:
    yield Heading("Which explanation to trust")
    yield Paragraph(_CAVEAT, tone="warning")
    yield Columns(list(_side_by_side_tables(runs).values()))
    for name, run in runs.items():
        yield Heading(name, 3)
        yield Bullets(run.verdict.sentences)
    yield Heading("Metrics")
    yield Paragraph(metric_tables.BOLD_NOTE, tone="quiet")
    for table in _stacked_tables(runs).values():
        yield Folded(table.caption, [replace(table, caption="")])


def _side_by_side_tables(runs: Mapping[str, ReportContents]) -> dict[str, Table]:
    """The tables with a row per method and a column per run: the area, and its share of the best area."""
    areas = {name: dict(run.tables["leaderboard"].frame[["Method", "Area"]].to_numpy()) for name, run in runs.items()}
    tables = {"area": Table(metric_tables.frame_by_method(areas), "Area", notes=[describe_metric("area")])}
    shares = {name: run.area_leaderboard.set_index("method").share[run.competing] for name, run in runs.items()}
    if any(column.notna().any() for column in shares.values()):
        frame = pd.concat(shares, axis=1).reset_index(names="Method", allow_duplicates=True)
        note = (
            "How far a method gets from a random order (0%) to the best order found (100%). "
            "This depends less on a model's confidence, so it is the fairer figure across runs."
        )
        tables["random_to_best"] = Table(frame, "Random to best", notes=[note], percent=list(runs))
    return tables


def _stacked_tables(runs: Mapping[str, ReportContents]) -> dict[str, Table]:
    """Each of the runs' own tables, with the runs' rows below each other."""
    tables = {}
    for table_name in dict.fromkeys(table_name for run in runs.values() for table_name in run.tables):
        by_run = {name: run.tables[table_name] for name, run in runs.items() if table_name in run.tables}
        frame = pd.concat([table.frame.assign(Run=name) for name, table in by_run.items()], ignore_index=True)
        columns = sorted(frame.columns.drop("Run"), key=_k_of_column)
        first = next(iter(by_run.values()))
        tables[table_name] = replace(first, frame=frame[["Run", *columns]], notes=list(_merge_notes(by_run)))
    return tables


def _k_of_column(title: str) -> int:
    """The K in a column's title, or 0 without one, so that such columns sort first and keep their order."""
    return int(title.removeprefix(K_COLUMN_PREFIX)) if title.startswith(K_COLUMN_PREFIX) else 0


def _merge_notes(by_run: Mapping[str, Table]) -> Iterator[str]:
    """Every note once. One that does not apply to all the runs names those to which it does."""
    for note in dict.fromkeys(note for table in by_run.values() for note in table.notes):
        names = [name for name, table in by_run.items() if note in table.notes]
        yield note if len(names) == len(by_run) else f"{note} ({', '.join(names)})"
