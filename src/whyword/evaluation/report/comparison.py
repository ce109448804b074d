"""Several runs side by side: other models, other data, or both."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from whyword.display.blocks import Block, Bullets, Chart, Columns, Facts, Folded, Heading, Legend, Paragraph, Table
from whyword.display.document import render_page
from whyword.evaluation.report import boards, contrast
from whyword.evaluation.report import page as report
from whyword.evaluation.report.findings import Findings, against_k
from whyword.evaluation.results.figures import Results
from whyword.explainers.catalogue import method_styles

_TERMS = "The target is the probability of the class explained. A unit is what gets a score, usually a word."


def named(runs: Sequence[Results], metric: str | None = None) -> dict[str, Findings]:
    """Each run under its folder's name, numbered where those are not all different."""
    names = [run.stored.folder.resolve().name if run.stored.folder else "run" for run in runs]
    if len(set(names)) < len(names):
        names = [f"{name} ({place})" for place, name in enumerate(names, start=1)]
    return {name + " (partial)" * run.partial: Findings(run, metric) for name, run in zip(names, runs, strict=True)}


def joined(runs: Mapping[str, Findings]) -> dict[str, Table]:
    """The area with a column per run, then each table with the runs' rows below each other."""
    areas = {
        name: dict(found.tables["leaderboard"].frame[["Method", "Area"]].to_numpy().tolist())
        for name, found in runs.items()
    }
    within = f"{boards.LEADERS} Each run has its own. Search and random are reference lines."
    tables = {"area": Table(boards.by_method(areas), "Area", notes=[boards.reading("area"), _TERMS, within])}
    for key in dict.fromkeys(key for found in runs.values() for key in found.tables):
        own = {name: found.tables[key] for name, found in runs.items() if key in found.tables}
        first = next(iter(own.values()))
        if not first.shaded:
            frame = pd.concat([table.frame.assign(Run=name) for name, table in own.items()], ignore_index=True)
            columns = [column for column in frame.columns if column != "Run"]
            columns.sort(key=lambda column: int(column[4:]) if column.startswith("K = ") else 0)
            tables[key] = replace(first, frame=frame[["Run", *columns]], notes=list(_notes(own)))
    return tables


def page(runs: Mapping[str, Findings]) -> str:
    return render_page(f"{len(runs)} runs side by side", _blocks(runs), subtitle=" · ".join(runs))


def _notes(tables: Mapping[str, Table]) -> Iterator[str]:
    for note in dict.fromkeys(note for table in tables.values() for note in table.notes):
        holders = [name for name, table in tables.items() if note in table.notes]
        yield note if len(holders) == len(tables) else f"{note} ({', '.join(holders)})"


def _blocks(runs: Mapping[str, Findings]) -> Iterator[Block]:
    tables = joined(runs)
    yield Paragraph("This page shows what differs between runs. A run measures how faithful explanation methods are.")
    yield Heading("What differs")
    yield Bullets(list(contrast.differences(runs)))
    yield Paragraph(
        "These figures compare explanations, not models. To see how two models differ, run "
        "whyword audit MODEL DATA --against OTHER --out FOLDER."
    )
    for setting in ("units", "removal", "scale"):
        if len({getattr(found.manifest.fixed, setting) for found in runs.values()}) > 1:
            yield Paragraph(f"These runs differ in {setting}, so compare methods within a run only.", tone="warning")
    yield tables["area"]
    yield from contrast.same_texts(runs)
    yield Heading("Verdicts")
    for name, found in runs.items():
        yield from (Heading(name, 3), Paragraph(f"{found.model} · {report.subtitle(found)}", tone="quiet"))
        yield from report.verdict(found)
    yield Heading("Metrics")
    look = method_styles(method for found in runs.values() for method in found.methods)
    yield from (Paragraph(boards.reading("aopc"), tone="quiet"), Legend(look))
    measured = {name: found.summary for name, found in runs.items() if len(found.summary)}
    yield Columns([Chart(against_k(summary, look, "aopc", "all", name)) for name, summary in measured.items()])
    for key, table in tables.items():
        if key not in ("area", "leaderboard"):
            yield Folded(table.caption, [replace(table, caption="")], open=key in ("aopc_all", "deletion"))
    yield Heading("What was run")
    for name, found in runs.items():
        yield from (Heading(name, 3), Facts(report.settings(found)), Bullets(found.notes))
