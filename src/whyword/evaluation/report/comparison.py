"""Several runs side by side: other models, other data, or both."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from whyword.display.blocks import Block, Bullets, Columns, Folded, Heading, Paragraph, SideBySide, Table
from whyword.display.colours import colours_of
from whyword.display.document import render_page
from whyword.display.wording import MISSING, join_names, one_line, plural
from whyword.evaluation.report import metric_tables
from whyword.evaluation.report.contents import ReportContents
from whyword.evaluation.report.metric_tables import K_COLUMN_PREFIX
from whyword.evaluation.report.models import ModelComparison, SharedText, list_classes
from whyword.evaluation.results.figures import Results
from whyword.evaluation.results.tables import rebuild_explanation
from whyword.explainers.catalogue import method_styles
from whyword.metrics.catalogue import describe_metric

# Every shown text is shaded word by word under every run, so a larger group is cut, and the page says so.
MAX_TEXTS_PER_GROUP = 100
_PREVIEW_CHARS = 60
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
    return [*_compare_models(runs).describe(), _describe_settings(runs), _CAVEAT]


def tables_to_export(runs: Mapping[str, ReportContents]) -> dict[str, Table]:
    """The tables of the models and of the methods, under the names of their files."""
    models = _compare_models(runs)
    tables = models.accuracy_tables() | _side_by_side_tables(runs) | _stacked_tables(runs)
    if models.texts:
        tables["disagreements"] = models.disagreements_table()
    return tables


def render_comparison(runs: Mapping[str, ReportContents]) -> str:
    """The comparison, as an HTML page."""
    models = _compare_models(runs)
    headline, *details = models.describe()
    blocks: list[Block] = [
        Heading("Which model is right"),
        Paragraph(headline, tone="lead"),
        Bullets([*details, *(f"{name}: {run.describe_model()}" for name, run in runs.items())]),
        *map(_folded, models.accuracy_tables().values()),
        Paragraph("To compare two models on all your data, use `whyword audit --against`.", tone="quiet"),
        *_disagreements_section(models, runs),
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


def _disagreements_section(models: ModelComparison, runs: Mapping[str, ReportContents]) -> Iterator[Block]:
    """The texts on which the predictions differ, grouped by which models are right, with the largest group first."""
    groups = defaultdict(list)
    for text in models.disputed:
        title = f"Classified correctly by {join_names(text.right_runs()) or 'no model'}"
        groups["The true class is not known" if text.label is None else title].append(text)
    if not groups:
        return
    shown_rows = [text.row for texts in groups.values() for text in texts[:MAX_TEXTS_PER_GROUP]]
    explanations = {row: _explanations_of_text(runs, row) for row in shown_rows}
    colours = colours_of([explanation for group in explanations.values() for explanation in group])
    yield Heading("Where they disagree")
    yield Paragraph(f"The texts are numbered as in {models.names[0]}, and explained under every run.")
    for title, texts in sorted(groups.items(), key=lambda group: -len(group[1])):
        yield Heading(f"{title}: {plural(len(texts), 'text')}", 3)
        for text in texts[:MAX_TEXTS_PER_GROUP]:
            styles = method_styles(explanation["method"] for explanation in explanations[text.row])
            side_by_side = SideBySide(explanations[text.row], styles, colours=colours)
            yield Folded(_describe_text(text), [side_by_side], open=text is texts[0])
        if more := len(texts[MAX_TEXTS_PER_GROUP:]):
            yield Paragraph(f"And {more:,} more. With --export, tables/disagreements.csv lists them all.", tone="quiet")


def _describe_text(text: SharedText) -> str:
    label = [] if text.label is None else [f"true {list_classes(text.label)}"]
    mistakes = [f"{run} predicted {list_classes(said)}" for run, said in text.predicted.items() if said != text.label]
    return " · ".join([f"#{text.row}", *label, *mistakes, f"“{one_line(text.text, _PREVIEW_CHARS)}”"])


def _explanations_of_text(runs: Mapping[str, ReportContents], row: int) -> list[dict[str, Any]]:
    """One `Explanation.to_dict()` per run: by a method that competes in all of them, or else by the run's best."""
    first_run = next(iter(runs.values()))
    item = first_run.results.items[row]
    # A method that competes has explained every finished text.
    common = [method for method in first_run.competing if all(method in run.competing for run in runs.values())]
    explanations = []
    for name, run in runs.items():
        entry = run.results.stored.journal.entry(item.key)
        method = next(method for method in [*common, *run.methods, *entry.scores] if method in entry.scores)
        explanation = rebuild_explanation(run.manifest, item, entry, method)
        explanations.append(explanation.to_dict() | {"method": f"{name}: {method}"})
    return explanations


def _methods_section(runs: Mapping[str, ReportContents]) -> Iterator[Block]:
    yield Heading("Which explanation to trust")
    yield Paragraph(_CAVEAT, tone="warning")
    yield Columns(list(_side_by_side_tables(runs).values()))
    for name, run in runs.items():
        yield Heading(name, 3)
        yield Bullets(run.verdict.sentences)
    yield Heading("Metrics")
    yield Paragraph(metric_tables.BOLD_NOTE, tone="quiet")
    yield from map(_folded, _stacked_tables(runs).values())


def _folded(table: Table) -> Folded:
    return Folded(table.caption, [replace(table, caption="")])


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
