"""What differs between runs, in sentences, and the same texts under each."""

from collections.abc import Iterator, Mapping
from itertools import islice

from whyword.display.blocks import Block, Heading, Paragraph, SideBySide
from whyword.display.colours import colours_of
from whyword.display.wording import plural
from whyword.evaluation.report import page
from whyword.evaluation.report.findings import Findings
from whyword.evaluation.results.explanations import explanation_of
from whyword.evaluation.results.figures import predicted_columns
from whyword.evaluation.results.sentences import listed
from whyword.explainers.catalogue import method_styles

_SHOWN_TEXTS, _COMPARED_TEXTS = 5, 2000
_SETTINGS = ("Model", "Data", "Target", "Units", "Removal", "Scale of scores", "Seed")


def differences(runs: Mapping[str, Findings]) -> Iterator[str]:
    settings = {name: page.settings(found) for name, found in runs.items()}

    def varies(setting: str) -> bool:
        return len({own[setting] for own in settings.values()}) > 1

    for name, found in runs.items():
        yield f"{name}: {found.verdict.sentences[found.results.partial]}"
    differing = [setting for setting in _SETTINGS if varies(setting)]
    for setting in differing:
        values = "; ".join(f"{name} has {own[setting]}" for name, own in settings.items())
        yield f"They differ in their {setting.lower()}: {values}."
    if varies("Weights") and "Model" not in differing:
        yield "Their models have one name, but other weights."
    elif not differing:
        yield "Their model, data and settings have the same names and values."
    common = set.intersection(*({*found.results.methods} for found in runs.values()))
    for name, found in runs.items():
        if only := [method for method in found.results.methods if method not in common]:
            yield f"Not every run has {listed(only)}, as {name} does."
    shared = _shared(runs)
    if not shared:
        yield "They have no explained text in common, so their figures may differ for that reason alone."
        return
    among = (
        f"the first {len(shared):,} texts" if len(shared) == _COMPARED_TEXTS else f"the {plural(len(shared), 'text')}"
    )
    yield f"Of {among} that they share, the predicted class differs on {sum(shared.values()):,}."


def same_texts(runs: Mapping[str, Findings]) -> Iterator[Block]:
    shared = _shared(runs)
    groups = []
    for key in sorted(shared, key=lambda key: not shared[key])[:_SHOWN_TEXTS]:
        entries = {name: found.results.stored.journal.entry(key) for name, found in runs.items()}
        usable = {name: [own for own in found.methods if own in entries[name].scores] for name, found in runs.items()}
        common = [own for own in next(iter(usable.values())) if all(own in each for each in usable.values())]
        common = [own for own in common if all(own in found.competing for found in runs.values())]
        group = []
        for name, found in runs.items():
            stored = found.results.stored
            item = next(item for item in stored.items if item.key == key)
            method = (common or usable[name] or list(entries[name].scores))[0]
            shown = explanation_of(stored.manifest, item, entries[name], entries[name].explanations[method]).to_dict()
            group.append(shown | {"method": f"{name}: {method}"})
        groups.append((group, "The predictions differ" if shared[key] else "The predictions agree"))
    if groups:
        colours = colours_of([own for group, _ in groups for own in group])
        yield Heading("The same texts")
        yield Paragraph("Each text is explained under every run, by a method that they share if there is one.")
        for group, caption in groups:
            yield SideBySide(group, method_styles(own["method"] for own in group), caption, colours)


def _shared(runs: Mapping[str, Findings]) -> dict[str, bool]:
    """For the texts that every run has finished, whether the predictions differ."""
    done = [
        dict.fromkeys(item.key for item, state in zip(own.items, own.states, strict=True) if state == "done")
        for own in (found.results for found in runs.values())
    ]
    keys = list(islice((key for key in done[0] if all(key in own for own in done)), _COMPARED_TEXTS))
    predicted = [
        [
            frozenset(
                found.manifest.model.classes[at].casefold() for at in predicted_columns(entry.head, found.manifest)
            )
            for entry in found.results.stored.journal.entries(keys)
            if entry.head
        ]
        for found in runs.values()
    ]
    return {key: len(set(classes)) > 1 for key, *classes in zip(keys, *predicted, strict=True)}
