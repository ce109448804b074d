"""The texts on which several runs' predictions differ, each as every run explains it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from whyword.display.blocks import Block, Folded, Heading, Paragraph, SideBySide, Table
from whyword.display.colours import colours_of
from whyword.display.wording import join_names, one_line, plural
from whyword.evaluation.report.contents import ReportContents
from whyword.evaluation.results.explanations import rebuild_explanation
from whyword.evaluation.results.model_comparison import Classes, ModelComparison, SharedText
from whyword.evaluation.store.items import Item
from whyword.explainers.catalogue import method_styles
from whyword.text.units import segments

# Every shown text is shaded word by word under every run, so a larger group is cut, and the page says so.
MAX_TEXTS_PER_GROUP = 100
_PREVIEW_CHARS = 60


def disagreements_section(models: ModelComparison, runs: Mapping[str, ReportContents]) -> Iterator[Block]:
    """The texts on which the predictions differ, grouped by which models are right."""
    groups = _group_by_outcome(models.disputed)
    if not groups:
        return
    items = runs[models.names[0]].results.items
    shown = [text for texts in groups.values() for text in texts[:MAX_TEXTS_PER_GROUP]]
    explanations = {text.row: _explanations_of_text(runs, items[text.row]) for text in shown}
    colours = colours_of([explanation for group in explanations.values() for explanation in group])
    yield Heading("Where they disagree")
    yield Paragraph(f"The texts are numbered as in {models.names[0]}, and explained under every run.")
    for title, texts in groups.items():
        yield Heading(f"{title}: {plural(len(texts), 'text')}", 3)
        for text in texts[:MAX_TEXTS_PER_GROUP]:
            styles = method_styles(explanation["method"] for explanation in explanations[text.row])
            side_by_side = SideBySide(explanations[text.row], styles, colours=colours)
            yield Folded(_describe_text(text, items[text.row]), [side_by_side], open=text is texts[0])
        if len(texts) > MAX_TEXTS_PER_GROUP:
            more = len(texts) - MAX_TEXTS_PER_GROUP
            yield Paragraph(f"And {more:,} more. With --export, tables/disagreements.csv lists them all.", tone="quiet")


def disagreements_table(models: ModelComparison, items: Sequence[Item]) -> Table:
    """Every text on which the predictions differ. `items` are the first run's."""
    rows = [
        [
            text.row,
            _whole_text(items[text.row]),
            None if text.label is None else _list_classes(text.label),
            *map(_list_classes, text.predicted.values()),
        ]
        for text in models.disputed
    ]
    columns = ["Row", "Text", "True", *(f"Predicted by {name}" for name in models.names)]
    return Table(pd.DataFrame(rows, columns=columns, dtype=object), "Texts on which the predictions differ")


def _group_by_outcome(texts: Sequence[SharedText]) -> dict[str, list[SharedText]]:
    """Group the texts under titles that say which models are right, with the largest group first."""
    groups = defaultdict(list)
    for text in texts:
        winners = join_names(text.right_runs) or "no model"
        groups["The true class is not known" if text.label is None else f"Classified correctly by {winners}"].append(
            text
        )
    return dict(sorted(groups.items(), key=lambda entry: -len(entry[1])))


def _describe_text(text: SharedText, item: Item) -> str:
    parts = [f"#{text.row}"]
    if text.label is not None:
        parts.append(f"true {_list_classes(text.label)}")
    parts += [
        f"{name} predicted {_list_classes(classes)}"
        for name, classes in text.predicted.items()
        if classes != text.label
    ]
    return " · ".join([*parts, f"“{one_line(_whole_text(item), _PREVIEW_CHARS)}”"])


def _whole_text(item: Item) -> str:
    return " ‖ ".join(segments(item.text))


def _list_classes(classes: Classes) -> str:
    return ", ".join(classes) or "none"


def _explanations_of_text(runs: Mapping[str, ReportContents], item: Item) -> list[dict[str, Any]]:
    """One `Explanation.to_dict()` per run: by a method that competes in all of them, or else by the run's best."""
    entries = {name: run.results.stored.journal.entry(item.key) for name, run in runs.items()}
    first_run = next(iter(runs.values()))
    common = [
        method
        for method in first_run.competing
        if all(method in run.competing and method in entries[name].scores for name, run in runs.items())
    ]
    explanations = []
    for name, run in runs.items():
        entry = entries[name]
        candidates = [*common, *run.methods, *entry.scores]
        method = next(candidate for candidate in candidates if candidate in entry.scores)
        explanation = rebuild_explanation(run.manifest, item, entry, entry.explanations[method])
        explanations.append(explanation.to_dict() | {"method": f"{name}: {method}"})
    return explanations
