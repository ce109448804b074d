"""A run's tables, charts and explanations as files for other programs."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from whyword.display import canvas, charts, tables
from whyword.display.blocks import Table
from whyword.display.colours import class_colours, to_hex
from whyword.display.escaping import to_csv
from whyword.evaluation.report.findings import Findings
from whyword.evaluation.report.page import MOST_CLASSES, TOP_WORDS
from whyword.evaluation.results.explanations import to_json
from whyword.evaluation.results.tables import summary
from whyword.files import write_atomically, writing_to

_FORMATS = {"csv": tables.to_csv, "md": tables.to_markdown, "tex": tables.to_latex}


def export(found: Findings, folder: Path) -> None:
    results, named = found.results, dict(found.tables)
    drawn = found.charts(panel=False) | dict(_word_charts(found))
    mark = " (partial run)" if results.partial else ""
    named["words"] = Table(_words(found), f"The words that support each target{mark}", percent=["Mean share"])
    mix, note = found.speech
    if mix is not None:
        named["parts_of_speech"] = Table(mix, f"Parts of speech{mark}", notes=[note], percent=list(mix.columns[1:]))
        drawn["parts_of_speech"] = charts.speech_mix(mix)
    export_tables(named, folder)
    with writing_to(folder / "charts"):
        write_atomically(folder / "summary.csv", [to_csv(summary(results, results.methods))])
        write_atomically(folder / "explanations.json", to_json(results.stored))
        for name, figure in drawn.items():
            if results.partial:
                figure.suptitle("Partial run", x=0.99, ha="right", fontsize=9)
            write_atomically(folder / "charts" / f"{name}.svg", [canvas.to_svg(figure)])
            (folder / "charts" / f"{name}.pdf").write_bytes(canvas.to_pdf(figure))
            (folder / "charts" / f"{name}.png").write_bytes(canvas.to_png(figure))


def export_tables(named: Mapping[str, Table], folder: Path) -> None:
    with writing_to(folder / "tables"):
        for name, table in named.items():
            for ending, write in _FORMATS.items():
                write_atomically(folder / "tables" / f"{name}.{ending}", [write(table)])


def _words(found: Findings) -> pd.DataFrame:
    reliance, classes = found.reliance, found.manifest.model.classes
    rows = [
        (method, classes[target], *row)
        for method in found.signed
        for target in sorted(reliance.targets(method))
        for row in reliance.top(method, target, TOP_WORDS).itertuples(index=False)
    ]
    return pd.DataFrame(rows, columns=["Method", "Target", "Word", "Mean share", "Texts"], dtype=object)


def _word_charts(found: Findings) -> Iterator[tuple[str, Figure]]:
    """The best method's words. A class's name can be anything, so its column names the file."""
    reliance, classes = found.reliance, found.manifest.model.classes
    for method in found.signed[:1]:
        shown = (classes[target] for target in reliance.targets(method))
        sides = class_colours(classes, found.manifest.model.outputs, shown).by_target
        for target in reliance.targets(method)[:MOST_CLASSES]:
            top = reliance.top(method, target, TOP_WORDS)
            title = f"{method}: words for {classes[target]}"
            measure, colour = "Mean share of a text's scores", to_hex(sides[classes[target]].supporting)
            bars = charts.word_bars(
                list(top.Word), top["Mean share"], title=title, measure=measure, colours=(colour, colour)
            )
            yield f"words_{target}", bars
