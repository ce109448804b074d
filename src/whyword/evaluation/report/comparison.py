"""Several runs side by side: other models, other data, or both."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

import pandas as pd

from whyword.display import charts
from whyword.display.blocks import Block, Bullets, Chart, Columns, Facts, Folded, Heading, Paragraph, Table
from whyword.display.document import render_page
from whyword.display.wording import join_names
from whyword.evaluation.report import accuracy, contrast, metric_tables, overview, shared_texts
from whyword.evaluation.report.contents import ReportContents, method_legend, metric_chart
from whyword.evaluation.report.metric_tables import K_COLUMN_PREFIX
from whyword.evaluation.results.figures import Results
from whyword.evaluation.results.model_comparison import ModelComparison
from whyword.explainers.catalogue import method_styles

_TERMS_NOTE = "The target is the probability of the class explained. A unit is what gets a score, usually a word."
_REFERENCES_NOTE = "Random and search are not methods: they are a random order, and the best order that was found."
# Metrics cannot be compared between runs that differ in one of these.
_SETTINGS_THAT_MUST_MATCH = ("units", "removal", "scale")
_TABLES_WITH_VERDICTS = ("area", "random_to_best", "leaderboard")


def name_runs(runs: Sequence[Results], metric: str | None = None) -> dict[str, ReportContents]:
    """Each run under its folder's name, numbered where those are not all different."""
    names = [run.stored.folder.resolve().name if run.stored.folder else "run" for run in runs]
    if len(set(names)) < len(names):
        names = [f"{name} ({number})" for number, name in enumerate(names, start=1)]
    by_name = {}
    for name, run in zip(names, runs, strict=True):
        title = f"{name} (partial)" if run.partial else name
        by_name[title] = ReportContents(run, metric)
    return by_name


def compare_models(runs: Mapping[str, ReportContents]) -> ModelComparison:
    return ModelComparison(_results_of(runs))


def describe_comparison(runs: Mapping[str, ReportContents]) -> list[str]:
    """What the page says of the runs together, as sentences for a terminal."""
    models = compare_models(runs)
    return [
        *accuracy.describe_accuracy(models, _results_of(runs)),
        *contrast.describe_differences(models, runs),
        _area_caveat(runs),
    ]


def tables_to_export(runs: Mapping[str, ReportContents]) -> dict[str, Table]:
    """The tables of the models and of the methods, under the names of their files."""
    models = compare_models(runs)
    tables = accuracy.accuracy_tables(models) | join_tables(runs)
    if models.texts:
        tables["disagreements"] = shared_texts.disagreements_table(models, runs[models.names[0]].results.items)
    return tables


def join_tables(runs: Mapping[str, ReportContents]) -> dict[str, Table]:
    """The area with a column per run, then each table with the runs' rows below each other."""
    tables = {"area": _area_table(runs)}
    if any(run.area_leaderboard.share.notna().any() for run in runs.values()):
        tables["random_to_best"] = _share_table(runs)
    table_names = dict.fromkeys(table_name for run in runs.values() for table_name in run.tables)
    for table_name in table_names:
        by_run = {name: run.tables[table_name] for name, run in runs.items() if table_name in run.tables}
        # A shaded table is a grid of one run's methods against each other, which does not stack.
        if not any(table.shaded for table in by_run.values()):
            tables[table_name] = _stack_tables(by_run)
    return tables


def render_comparison(runs: Mapping[str, ReportContents]) -> str:
    """The comparison, as an HTML page."""
    tables = join_tables(runs)
    models = compare_models(runs)
    introduction = (
        "This page shows what differs between runs: which model is right more often, where they disagree, "
        "and which explanation method to trust for each."
    )
    blocks = [
        Paragraph(introduction),
        *accuracy.accuracy_section(models, _results_of(runs)),
        *shared_texts.shared_texts_section(models, runs),
        *_verdicts_section(runs, tables),
        *_metrics_section(runs, tables),
        *_settings_section(models, runs),
    ]
    return render_page(f"{len(runs)} runs side by side", blocks, subtitle=" · ".join(runs))


def _results_of(runs: Mapping[str, ReportContents]) -> dict[str, Results]:
    return {name: run.results for name, run in runs.items()}


def _area_caveat(runs: Mapping[str, ReportContents]) -> str:
    """Why a drop in the target cannot be compared between models, with how much each has to lose."""
    advice = "Compare methods within a run, not across runs."
    if any(run.manifest.model.regression for run in runs.values()):
        return f"{advice} A drop is in the model's own values, so a model with a wider range looks more faithful."
    starts = [
        f"{fmean(run.results.target_outputs.values()):.2f} in {name}"
        for name, run in runs.items()
        if run.results.target_outputs
    ]
    caveat = f"{advice} A less confident model has less probability to lose, so its explanations look less faithful."
    return f"{caveat} The explained class has a mean probability of {join_names(starts)}." if starts else caveat


def _area_table(runs: Mapping[str, ReportContents]) -> Table:
    columns = {}
    for name, run in runs.items():
        leaderboard = run.tables["leaderboard"].frame
        columns[name] = dict(zip(leaderboard["Method"], leaderboard["Area"], strict=True))
    notes = [_area_caveat(runs), f"{metric_tables.describe_metric('area')} {_TERMS_NOTE}", _REFERENCES_NOTE]
    return Table(metric_tables.frame_by_method(columns), "Area", notes=notes)


def _share_table(runs: Mapping[str, ReportContents]) -> Table:
    shares = [run.area_leaderboard.set_index("method").share[run.competing] for run in runs.values()]
    frame = pd.concat(shares, axis=1, keys=list(runs)).reset_index(names="Method", allow_duplicates=True)
    note = (
        "How far a method gets from a random order (0%) to the best order found (100%). "
        "This depends less on a model's confidence, so it is the fairer figure across runs."
    )
    return Table(frame, "Random to best", notes=[note], percent=list(runs))


def _stack_tables(by_run: Mapping[str, Table]) -> Table:
    frame = pd.concat([table.frame.assign(Run=name) for name, table in by_run.items()], ignore_index=True)
    columns = sorted(frame.columns.drop("Run"), key=_k_of_column)
    first = next(iter(by_run.values()))
    return replace(first, frame=frame[["Run", *columns]], notes=list(_merge_notes(by_run)))


def _k_of_column(title: str) -> int:
    """0 for a column that is not of a K, so that those sort first and keep their order."""
    if title.startswith(K_COLUMN_PREFIX):
        return int(title.removeprefix(K_COLUMN_PREFIX))
    return 0


def _merge_notes(by_run: Mapping[str, Table]) -> Iterator[str]:
    """Every note once. One that does not apply to all the runs names those to which it does."""
    for note in dict.fromkeys(note for table in by_run.values() for note in table.notes):
        run_names = [name for name, table in by_run.items() if note in table.notes]
        if len(run_names) == len(by_run):
            yield note
        else:
            yield f"{note} ({', '.join(run_names)})"


def _verdicts_section(runs: Mapping[str, ReportContents], tables: Mapping[str, Table]) -> Iterator[Block]:
    yield Heading("Which explanation to trust")
    for setting in _SETTINGS_THAT_MUST_MATCH:
        values = {getattr(run.manifest.fixed, setting) for run in runs.values()}
        if len(values) > 1:
            yield Paragraph(f"These runs differ in {setting}, so compare methods within a run only.", tone="warning")
    caveat, *notes = tables["area"].notes
    yield Paragraph(caveat, tone="warning")
    side_by_side = [replace(tables["area"], notes=[*notes, metric_tables.BOLD_NOTE])]
    if "random_to_best" in tables:
        side_by_side.append(tables["random_to_best"])
    yield Columns(side_by_side)
    for name, run in runs.items():
        yield Heading(name, 3)
        yield overview.model_line(run)
        yield from overview.verdict_blocks(run, _shared_axis(runs, run.metric))


def _shared_axis(runs: Mapping[str, ReportContents], metric: str) -> tuple[float, float]:
    """From the lowest to the highest figure on the leaderboards that go by this metric."""
    boards = [run.verdict.leaderboard for run in runs.values() if run.metric == metric]
    figures = pd.concat(board[column] for board in boards for column in (metric, "low", "high"))
    return figures.min(), figures.max()


def _metrics_section(runs: Mapping[str, ReportContents], tables: Mapping[str, Table]) -> Iterator[Block]:
    roles = {method: run.results.roles[method] for run in runs.values() for method in run.methods}
    styles = method_styles(roles)
    figures = [
        metric_chart(run.summary, styles, "aopc", "all", title=name)
        for name, run in runs.items()
        if not run.summary.empty
    ]
    charts.share_axes(figures)
    yield Heading("Metrics")
    yield Paragraph(f"{metric_tables.describe_metric('aopc')} The charts share their axes.", tone="quiet")
    yield method_legend(styles, roles, roles)
    yield Columns([Chart(figure) for figure in figures])
    yield Paragraph(f"{_area_caveat(runs)} Tables: {metric_tables.BOLD_NOTE}", tone="quiet")
    for name, table in tables.items():
        if name not in _TABLES_WITH_VERDICTS:
            yield Folded(table.caption, [replace(table, caption="")])


def _settings_section(models: ModelComparison, runs: Mapping[str, ReportContents]) -> Iterator[Block]:
    yield Heading("What was run")
    yield Bullets(list(contrast.describe_differences(models, runs)))
    for name, run in runs.items():
        yield Heading(name, 3)
        yield Facts(overview.describe_settings(run))
        yield Bullets(run.notes)
