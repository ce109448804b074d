"""A run's tables, charts and explanations as files for other programs."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from whyword.display import canvas, charts
from whyword.display import tables as table_formats
from whyword.display.blocks import Table
from whyword.display.colours import class_colours, to_hex
from whyword.display.escaping import to_csv
from whyword.evaluation.report.contents import ReportContents
from whyword.evaluation.report.metric_tables import BOLD_NOTE
from whyword.evaluation.report.top_words import MAX_TARGETS
from whyword.evaluation.results.explanations import to_json
from whyword.evaluation.results.tables import summary
from whyword.storage import Content

_TABLE_FORMATS = {"csv": table_formats.to_csv, "md": table_formats.to_markdown, "tex": table_formats.to_latex}


def run_files(run: ReportContents, folder: Path) -> dict[Path, Content]:
    """The folder's tables/, charts/, summary.csv and explanations.json."""
    results = run.results
    tables = run.tables | {"words": _top_words_table(run)}
    figures = run.draw_charts(panel=False) | _draw_top_words(run)
    shares, note = run.speech
    if shares is not None:
        caption = run.mark_if_partial("Parts of speech")
        tables["parts_of_speech"] = Table(shares, caption, notes=[note], percent=list(shares.columns[1:]))
        figures["parts_of_speech"] = charts.speech_mix(shares)

    files = table_files(tables, folder)
    files[folder / "summary.csv"] = to_csv(summary(results, results.methods))
    files[folder / "explanations.json"] = to_json(results.stored)
    for name, figure in figures.items():
        if results.partial:
            figure.suptitle("Partial run", x=0.99, ha="right", fontsize=9)
        files[folder / "charts" / f"{name}.svg"] = canvas.to_svg(figure)
        files[folder / "charts" / f"{name}.pdf"] = canvas.to_pdf(figure)
        files[folder / "charts" / f"{name}.png"] = canvas.to_png(figure)
    return files


def table_files(tables: Mapping[str, Table], folder: Path) -> dict[Path, Content]:
    """Each table under its name in the folder's tables/, in every format."""
    return {
        folder / "tables" / f"{name}.{extension}": format_table(_explain_bold(table))
        for name, table in tables.items()
        for extension, format_table in _TABLE_FORMATS.items()
    }


def _explain_bold(table: Table) -> Table:
    """A page says once what bold means. An exported table stands alone, and so must say it itself."""
    has_bold = any(cell.best for row in table_formats.cells(table) for cell in row)
    return replace(table, notes=[*table.notes, BOLD_NOTE]) if has_bold else table


def _top_words_table(run: ReportContents) -> Table:
    classes = run.manifest.model.classes
    rows = [
        (method, classes[target], *word_row)
        for method in run.signed_methods
        for target in sorted(run.word_shares.targets(method))
        for word_row in run.word_shares.top_words(method, target).itertuples(index=False)
    ]
    frame = pd.DataFrame(rows, columns=["Method", "Target", "Word", "Mean share", "Texts"], dtype=object)
    return Table(frame, run.mark_if_partial("The words that support each target"), percent=["Mean share"])


def _draw_top_words(run: ReportContents) -> dict[str, Figure]:
    """The best method's words for each target. A class's name can be anything, so its column names the file."""
    if not run.signed_methods:
        return {}
    method = run.signed_methods[0]
    classes = run.manifest.model.classes
    targets = run.word_shares.targets(method)
    colours = class_colours(classes, run.manifest.model.outputs, (classes[target] for target in targets))
    figures = {}
    for target in targets[:MAX_TARGETS]:
        words = run.word_shares.top_words(method, target)
        colour = to_hex(colours.by_target[classes[target]].supporting)
        figures[f"words_{target}"] = charts.word_bars(
            list(words["Word"]),
            words["Mean share"],
            title=f"{method}: words for {classes[target]}",
            measure="Mean share of a text's scores",
            colours=(colour, colour),
        )
    return figures
