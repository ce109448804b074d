"""The data of the report's text browser, packed small. display/templates/browser.js reads it."""

import base64
import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from whyword.display.blocks import Browser
from whyword.display.colours import class_colours, css
from whyword.display.highlighting import split_by_units
from whyword.display.wording import replace_undrawable
from whyword.evaluation.report.contents import ReportContents
from whyword.evaluation.results.figures import Results
from whyword.evaluation.store.records import Entry
from whyword.metrics.agreement import marked_units
from whyword.metrics.deletion import DeletionCurves, area_counts

# The page embeds every text that it can show, so a larger run shows a random sample.
MAX_TEXTS = 1000
# With the charts, the file stays under 8 MB, which mail servers accept.
MAX_BYTES = 7_000_000


def build_browser(run: ReportContents) -> Browser:
    """The block in which a reader searches the run's texts and sees their explanations."""
    results, manifest = run.results, run.manifest
    classes = manifest.model.classes
    methods = list(dict.fromkeys([*results.methods, *run.controls]))
    texts = _sample_texts(results, methods)
    colours = class_colours(classes, manifest.model.outputs, (classes[text["target"]] for text in texts))
    data = {
        # By a target's column, the colours of the words for it and against it.
        "colours": {
            column: [colour and css(colour) for colour in colours.by_target[name]]
            for column, name in enumerate(classes)
            if name in colours.by_target
        },
        "planted": bool(manifest.planted),
        "classes": [replace_undrawable(name) for name in classes],
        "regression": manifest.model.regression,
        "labelled": bool(results.outcomes),
        "methods": [_pack_method(run, name) for name in methods],
        "texts": sorted(texts, key=lambda text: text["row"]),
    }
    return Browser(data, colours)


def _sample_texts(results: Results, methods: Sequence[str]) -> list[dict[str, Any]]:
    """As many packed texts as fit in the page, in a fixed random order. The first is kept whatever its size."""
    rows = np.random.default_rng(0).permutation(len(results.items)).tolist()
    rows = [row for row in rows if row in results.sizes]
    entries = results.stored.journal.entries(results.items[row].key for row in rows)
    texts: list[dict[str, Any]] = []
    total_bytes = 0
    for row, entry in zip(rows, entries, strict=True):
        text = _pack_text(row, entry, results, methods)
        total_bytes += len(json.dumps(text, separators=(",", ":")))
        if len(texts) == MAX_TEXTS or (texts and total_bytes > MAX_BYTES):
            break
        texts.append(text)
    return texts


def _pack_method(run: ReportContents, name: str) -> dict[str, Any]:
    style = run.styles[name]
    is_signed = name not in run.results.unsigned_methods
    return {"name": replace_undrawable(run.label(name)), "glyph": style.glyph, "signed": is_signed, **style._asdict()}


def _pack_text(row: int, entry: Entry, results: Results, methods: Sequence[str]) -> dict[str, Any]:
    item, text_record, units = results.items[row], entry.text_record, entry.units()
    assert text_record is not None
    pieces_by_segment = split_by_units({"text": item.text, "spans": units, "unseen": text_record.unseen})
    # A control that was not asked for has a curve, but its scores would only be noise on the page.
    highlighted_methods = entry.scores.keys() & results.methods
    named_columns = [text_record.target, *results.predictions[row], *(item.label or ())]
    is_planted = marked_units(units, item.rationale or ()) if results.manifest.planted else False
    return {
        "segments": [
            [replace_undrawable(text) if unit is None else [replace_undrawable(text), unit] for text, unit in pieces]
            for pieces in pieces_by_segment
        ],
        "size": text_record.size,
        "cut": bool(text_record.unseen),
        "target": text_record.target,
        "outputs": {column: text_record.outputs[column] for column in named_columns},
        "predicted": results.predictions[row],
        "label": item.label,
        "planted": np.flatnonzero(is_planted).tolist(),
        "scores": [_pack_floats(entry.scores[name]) if name in highlighted_methods else None for name in methods],
        "curves": [_pack_curve(entry, name, results) if name in entry.curves else None for name in methods],
        "row": row,
        "outcome": results.outcomes.get(row, ""),
    }


def _pack_curve(entry: Entry, method: str, results: Results) -> str:
    """The model's output as the method's top units are removed, starting with none."""
    scores = entry.scores[method]
    deletion = DeletionCurves(scores, entry.curves[method], regression=results.manifest.model.regression)
    removed_counts = [0, *area_counts(len(scores))]
    return _pack_floats([deletion.output("top", count) for count in removed_counts])


def _pack_floats(values: ArrayLike) -> str:
    """Little-endian float32 in base64."""
    return base64.b64encode(np.asarray(values, "<f4").tobytes()).decode()
