"""A run's tables, charts and explanations as files for other programs."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from whyword.display import canvas
from whyword.display import tables as table_formats
from whyword.display.blocks import Table
from whyword.display.escaping import to_csv
from whyword.evaluation.report.comparison import tables_to_export
from whyword.evaluation.report.contents import ReportContents
from whyword.evaluation.report.metric_tables import BOLD_NOTE
from whyword.evaluation.report.top_words import top_words
from whyword.evaluation.results.tables import summary, to_json
from whyword.storage import Content

_TABLE_FORMATS = {"csv": table_formats.to_csv, "md": table_formats.to_markdown, "tex": table_formats.to_latex}


def files_of_runs(runs: Mapping[str, ReportContents], folder: Path) -> dict[Path, Content]:
    """The files of one run or, for several, their joint tables and a numbered subfolder for each."""
    if len(runs) == 1:
        return run_files(next(iter(runs.values())), folder)
    files = table_files(tables_to_export(runs), folder)
    for number, run in enumerate(runs.values(), start=1):
        files |= run_files(run, folder / f"run_{number}")
    return files


def run_files(run: ReportContents, folder: Path) -> dict[Path, Content]:
    """The folder's tables/, charts/, summary.csv and explanations.json."""
    results = run.results
    caption = run.mark_if_partial("The words that support each target")
    words = Table(top_words(results.stored, run.signed_methods), caption, percent=["Mean share"])
    files = table_files(run.tables | {"words": words}, folder)
    files[folder / "summary.csv"] = to_csv(summary(results, results.methods))
    files[folder / "explanations.json"] = to_json(results.stored)
    for name, figure in run.draw_charts(panel=False).items():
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
