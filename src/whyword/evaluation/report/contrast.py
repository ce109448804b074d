"""What differs between runs, in sentences, and the same texts under each."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from whyword.display.blocks import Block, Heading, Paragraph, SideBySide
from whyword.display.colours import colours_of
from whyword.display.wording import plural
from whyword.evaluation.report.contents import ReportContents
from whyword.evaluation.report.overview import describe_settings
from whyword.evaluation.results.explanations import rebuild_explanation
from whyword.evaluation.results.figures import Results, predicted_columns
from whyword.evaluation.results.sentences import join_names
from whyword.explainers.catalogue import method_styles

# How many texts the page shows under every run.
_MAX_EXAMPLE_TEXTS = 5
# Comparing a text's predictions reads its records from every run's journal, so only this many are compared.
_MAX_COMPARED_TEXTS = 2000
# Titles in `describe_settings`.
_COMPARED_SETTINGS = ("Model", "Data", "Target", "Units", "Removal", "Scale of scores", "Seed")


def describe_differences(runs: Mapping[str, ReportContents]) -> Iterator[str]:
    """One sentence of each run's verdict, then sentences on how their settings, methods and predictions differ."""
    for name, run in runs.items():
        # A partial run's verdict starts with a warning.
        headline = run.verdict.sentences[1 if run.results.partial else 0]
        yield f"{name}: {headline}"
    yield from _compare_settings(runs)
    yield from _compare_methods(runs)
    yield _compare_predictions(runs)


def shared_texts_section(runs: Mapping[str, ReportContents]) -> Iterator[Block]:
    """A few texts as every run explains them, starting with those whose predictions differ."""
    disagreements = _find_disagreements(runs)
    keys = sorted(disagreements, key=lambda key: disagreements[key], reverse=True)[:_MAX_EXAMPLE_TEXTS]
    if not keys:
        return
    groups = {key: _explanations_of_text(runs, key) for key in keys}
    colours = colours_of([explanation for group in groups.values() for explanation in group])
    yield Heading("The same texts")
    yield Paragraph("Each text is explained under every run, by a method that they share if there is one.")
    for key, group in groups.items():
        styles = method_styles(explanation["method"] for explanation in group)
        caption = "The predictions differ" if disagreements[key] else "The predictions agree"
        yield SideBySide(group, styles, caption, colours)


def _compare_settings(runs: Mapping[str, ReportContents]) -> Iterator[str]:
    settings_by_run = {name: describe_settings(run) for name, run in runs.items()}

    def varies(setting: str) -> bool:
        return len({settings[setting] for settings in settings_by_run.values()}) > 1

    differing = [setting for setting in _COMPARED_SETTINGS if varies(setting)]
    for setting in differing:
        values = "; ".join(f"{name} has {settings[setting]}" for name, settings in settings_by_run.items())
        yield f"They differ in their {setting.lower()}: {values}."
    if varies("Weights") and "Model" not in differing:
        yield "Their models have one name, but other weights."
    elif not differing:
        yield "Their model, data and settings have the same names and values."


def _compare_methods(runs: Mapping[str, ReportContents]) -> Iterator[str]:
    common = set.intersection(*(set(run.results.methods) for run in runs.values()))
    for name, run in runs.items():
        extra = [method for method in run.results.methods if method not in common]
        if extra:
            yield f"Not every run has {join_names(extra)}, as {name} does."


def _compare_predictions(runs: Mapping[str, ReportContents]) -> str:
    disagreements = _find_disagreements(runs)
    if not disagreements:
        return "They have no explained text in common, so their figures may differ for that reason alone."
    if len(disagreements) == _MAX_COMPARED_TEXTS:
        compared = f"the first {len(disagreements):,} texts"
    else:
        compared = f"the {plural(len(disagreements), 'text')}"
    return f"Of {compared} that they share, the predicted class differs on {sum(disagreements.values()):,}."


def _find_disagreements(runs: Mapping[str, ReportContents]) -> dict[str, bool]:
    """By the key of each text that every run has finished, whether the predictions differ."""
    finished_by_run = [_finished_keys(run.results) for run in runs.values()]
    common = set.intersection(*map(set, finished_by_run))
    keys = [key for key in finished_by_run[0] if key in common][:_MAX_COMPARED_TEXTS]
    predictions_by_run = [_read_predictions(run.results, keys) for run in runs.values()]
    predictions_by_text = zip(*predictions_by_run, strict=True)
    return {key: len(set(predictions)) > 1 for key, predictions in zip(keys, predictions_by_text, strict=True)}


def _finished_keys(results: Results) -> list[str]:
    """The keys of the finished texts, in the run's order and without repeats."""
    keys = (item.key for item, state in zip(results.items, results.states, strict=True) if state == "done")
    return list(dict.fromkeys(keys))


def _read_predictions(results: Results, keys: Sequence[str]) -> list[frozenset[str]]:
    """For each text, the names of its predicted classes, case-folded since models spell them differently."""
    classes = results.manifest.model.classes
    predictions = []
    for entry in results.stored.journal.entries(keys):
        if entry.text_record:
            columns = predicted_columns(entry.text_record, results.manifest)
            predictions.append(frozenset(classes[column].casefold() for column in columns))
    return predictions


def _explanations_of_text(runs: Mapping[str, ReportContents], key: str) -> list[dict[str, Any]]:
    """One `Explanation.to_dict()` per run: by a method that competes in all of them, or else by the run's best."""
    entries = {name: run.results.stored.journal.entry(key) for name, run in runs.items()}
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
        item = next(item for item in run.results.items if item.key == key)
        explanation = rebuild_explanation(run.manifest, item, entry, entry.explanations[method])
        explanations.append(explanation.to_dict() | {"method": f"{name}: {method}"})
    return explanations
