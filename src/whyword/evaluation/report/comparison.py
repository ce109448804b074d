"""Several runs side by side: other models, other data, or both."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from whyword.display.blocks import Block, Bullets, Chart, Columns, Facts, Folded, Heading, Legend, Paragraph, Table
from whyword.display.document import render_page
from whyword.evaluation.report import contrast, metric_tables, overview
from whyword.evaluation.report.contents import ReportContents, metric_chart
from whyword.evaluation.report.metric_tables import K_COLUMN_PREFIX
from whyword.evaluation.results.figures import Results
from whyword.explainers.catalogue import method_styles

_TERMS_NOTE = "The target is the probability of the class explained. A unit is what gets a score, usually a word."
# Metrics cannot be compared between runs that differ in one of these.
_SETTINGS_THAT_MUST_MATCH = ("units", "removal", "scale")
_UNFOLDED_TABLES = ("aopc_all", "deletion")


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


def join_tables(runs: Mapping[str, ReportContents]) -> dict[str, Table]:
    """The area with a column per run, then each table with the runs' rows below each other."""
    tables = {"area": _area_table(runs)}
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
    blocks = [
        Paragraph("This page shows what differs between runs. A run measures how faithful explanation methods are."),
        *_differences_section(runs, tables["area"]),
        *contrast.shared_texts_section(runs),
        *_verdicts_section(runs),
        *_metrics_section(runs, tables),
        *_settings_section(runs),
    ]
    return render_page(f"{len(runs)} runs side by side", blocks, subtitle=" · ".join(runs))


def _area_table(runs: Mapping[str, ReportContents]) -> Table:
    columns = {}
    for name, run in runs.items():
        leaderboard = run.tables["leaderboard"].frame
        columns[name] = dict(zip(leaderboard["Method"], leaderboard["Area"], strict=True))
    leaders_note = f"{metric_tables.LEADERS_NOTE} Each run has its own. Search and random are reference lines."
    notes = [metric_tables.describe_metric("area"), _TERMS_NOTE, leaders_note]
    return Table(metric_tables.frame_by_method(columns), "Area", notes=notes)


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


def _differences_section(runs: Mapping[str, ReportContents], area_table: Table) -> Iterator[Block]:
    yield Heading("What differs")
    yield Bullets(list(contrast.describe_differences(runs)))
    yield Paragraph(
        "These figures compare explanations, not models. To see how two models differ, run "
        "whyword audit MODEL DATA --against OTHER --out FOLDER."
    )
    for setting in _SETTINGS_THAT_MUST_MATCH:
        values = {getattr(run.manifest.fixed, setting) for run in runs.values()}
        if len(values) > 1:
            yield Paragraph(f"These runs differ in {setting}, so compare methods within a run only.", tone="warning")
    yield area_table


def _verdicts_section(runs: Mapping[str, ReportContents]) -> Iterator[Block]:
    yield Heading("Verdicts")
    for name, run in runs.items():
        yield Heading(name, 3)
        yield overview.model_line(run)
        yield from overview.verdict_blocks(run)


def _metrics_section(runs: Mapping[str, ReportContents], tables: Mapping[str, Table]) -> Iterator[Block]:
    styles = method_styles(method for run in runs.values() for method in run.methods)
    panels = [
        Chart(metric_chart(run.summary, styles, "aopc", "all", title=name))
        for name, run in runs.items()
        if not run.summary.empty
    ]
    yield Heading("Metrics")
    yield Paragraph(metric_tables.describe_metric("aopc"), tone="quiet")
    yield Legend(styles)
    yield Columns(panels)
    for name, table in tables.items():
        # Earlier sections show these two.
        if name not in ("area", "leaderboard"):
            yield Folded(table.caption, [replace(table, caption="")], open=name in _UNFOLDED_TABLES)


def _settings_section(runs: Mapping[str, ReportContents]) -> Iterator[Block]:
    yield Heading("What was run")
    for name, run in runs.items():
        yield Heading(name, 3)
        yield Facts(overview.describe_settings(run))
        yield Bullets(run.notes)
