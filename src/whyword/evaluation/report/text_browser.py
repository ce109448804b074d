"""The data of the report's text browser, packed small. display/templates/browser.js reads it."""

import base64
import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from whyword.display.blocks import Browser
from whyword.display.colours import Colours, class_colours, css
from whyword.display.highlighting import split_by_units
from whyword.display.wording import replace_undrawable
from whyword.evaluation.results.figures import Results, predicted_columns
from whyword.evaluation.results.sentences import label_method
from whyword.evaluation.store.manifest import RunManifest
from whyword.evaluation.store.records import Entry
from whyword.explainers.catalogue import method_styles
from whyword.metrics.deletion import DeletionCurves, area_counts
from whyword.metrics.plausibility import marked_units

# The page embeds every text that it can show, so a larger run shows a random sample.
MAX_TEXTS = 1000
# With the charts, the file stays under 8 MB, which mail servers accept.
MAX_BYTES = 7_000_000


def build_browser(results: Results) -> Browser:
    """The block in which a reader searches the run's texts and sees their explanations."""
    manifest = results.manifest
    classes = manifest.model.classes
    controls = [name for name in results.methods_with_role("random") if name in results.visible_methods]
    methods = list(dict.fromkeys([*manifest.named_methods(), *controls]))
    texts = _sample_texts(results, methods)
    colours = class_colours(classes, manifest.model.outputs, (classes[text["target"]] for text in texts))
    data = {
        "colours": _pack_colours(colours, classes),
        "planted": bool(manifest.planted),
        "classes": [replace_undrawable(name) for name in classes],
        "regression": manifest.model.regression,
        "labelled": any(results.subsets),
        "methods": _pack_methods(results, methods),
        "texts": sorted(texts, key=lambda text: text["row"]),
    }
    return Browser(data, colours)


def _sample_texts(results: Results, methods: Sequence[str]) -> list[dict[str, Any]]:
    """As many packed texts as fit in the page, in a fixed random order. The first is kept whatever its size."""
    rows = np.random.default_rng(0).permutation(len(results.items)).tolist()
    entries = results.stored.journal.entries(results.items[row].key for row in rows)
    texts: list[dict[str, Any]] = []
    total_bytes = 0
    for row, entry in zip(rows, entries, strict=True):
        if not entry.scores:
            continue
        text = _pack_text(row, entry, results, methods)
        total_bytes += len(json.dumps(text, separators=(",", ":")))
        if len(texts) == MAX_TEXTS or (texts and total_bytes > MAX_BYTES):
            break
        texts.append(text)
    return texts


def _pack_colours(colours: Colours, classes: Sequence[str]) -> dict[int, list[str | None]]:
    """By a target's column, the colours of the words for it and against it."""
    packed: dict[int, list[str | None]] = {}
    for column, name in enumerate(classes):
        if name in colours.by_target:
            supporting, opposing = colours.by_target[name]
            packed[column] = [css(supporting), css(opposing) if opposing else None]
    return packed


def _pack_methods(results: Results, methods: Sequence[str]) -> list[dict[str, Any]]:
    styles = method_styles(results.manifest.methods)
    return [
        {
            "name": replace_undrawable(label_method(name, results.roles[name])),
            "glyph": styles[name].glyph,
            "signed": name not in results.unsigned_methods,
            **styles[name]._asdict(),
        }
        for name in methods
    ]


def _pack_text(row: int, entry: Entry, results: Results, methods: Sequence[str]) -> dict[str, Any]:
    item = results.items[row]
    manifest = results.manifest
    text_record = entry.text_record
    assert text_record is not None
    pieces_by_segment = split_by_units({"text": item.text, "spans": entry.units(), "unseen": text_record.unseen})
    # A control that was not asked for has a curve, but its scores would only be noise on the page.
    highlighted_methods = entry.scores.keys() & manifest.named_methods()
    predicted = predicted_columns(text_record, manifest)
    named_columns = [text_record.target, *predicted, *(item.label or ())]
    planted_units = []
    if manifest.planted:
        planted_units = np.flatnonzero(marked_units(entry.units(), item.rationale or ())).tolist()
    return {
        "segments": [
            [replace_undrawable(text) if unit is None else [replace_undrawable(text), unit] for text, unit in pieces]
            for pieces in pieces_by_segment
        ],
        "size": text_record.size,
        "cut": bool(text_record.unseen),
        "target": text_record.target,
        "outputs": {column: text_record.outputs[column] for column in named_columns},
        "predicted": predicted,
        "label": item.label,
        "planted": planted_units,
        "scores": [_pack_floats(entry.scores[name]) if name in highlighted_methods else None for name in methods],
        "curves": [_pack_curve(entry, name, manifest) if name in entry.curves else None for name in methods],
        "row": row,
        "outcome": results.subsets[row],
    }


def _pack_curve(entry: Entry, method: str, manifest: RunManifest) -> str:
    """The model's output as the method's top units are removed, starting with none."""
    scores = entry.scores[method]
    deletion = DeletionCurves(scores, entry.curves[method], regression=manifest.model.regression)
    removed_counts = [0, *area_counts(len(scores))]
    return _pack_floats([deletion.output("top", count) for count in removed_counts])


def _pack_floats(values: ArrayLike) -> str:
    """Little-endian float32 in base64."""
    return base64.b64encode(np.asarray(values, "<f4").tobytes()).decode()
