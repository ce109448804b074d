"""The texts that a report shows one by one, packed small. display/templates/browser.js reads them."""

import base64
import json
import math
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from whyword.display.blocks import Browser
from whyword.display.colours import class_colours, css
from whyword.display.highlighting import Piece, pieces
from whyword.display.wording import visible
from whyword.evaluation.results.figures import Results, predicted_columns
from whyword.evaluation.store.folder import StoredRun
from whyword.evaluation.store.items import Item
from whyword.evaluation.store.manifest import Manifest
from whyword.evaluation.store.records import Entry
from whyword.explainers.catalogue import method_styles
from whyword.metrics.deletion import DeletionCurves, area_counts
from whyword.metrics.plausibility import marked_units
from whyword.metrics.similarity import rank_correlation
from whyword.text.units import segments

MOST_TEXTS = 1000
# With the charts, the file stays under 8 MB, which mail servers accept.
MOST_BYTES = 7_000_000


def shuffled(stored: StoredRun) -> Iterator[tuple[int, Entry]]:
    """The explained rows in a fixed random order, so that any start of it is a fair sample."""
    rows = np.random.default_rng(0).permutation(len(stored.items)).tolist()
    entries = stored.journal.entries(stored.items[row].key for row in rows)
    return ((row, entry) for row, entry in zip(rows, entries, strict=True) if entry.scores)


def browsable(results: Results) -> Browser:
    manifest = results.manifest
    controls = [name for name in results.in_role("random") if name in results.shown]
    # The control that was not asked for has a curve, but its scores would only be noise on the page.
    methods = list(dict.fromkeys([*manifest.named(), *controls]))
    texts: list[dict[str, Any]] = []
    size = 0
    for row, entry in shuffled(results.stored):
        text = _text(results.items[row], entry, results, methods) | {"row": row, "outcome": results.subsets[row]}
        size += len(json.dumps(text, separators=(",", ":")))
        if len(texts) == MOST_TEXTS or (texts and size > MOST_BYTES):
            break
        texts.append(text)
    look = method_styles(manifest.methods)
    classes = manifest.model.classes
    shades = class_colours(classes, manifest.model.outputs, (classes[text["target"]] for text in texts))
    sides = {column: shades.by_target[name] for column, name in enumerate(classes) if name in shades.by_target}
    data = {
        "colours": {column: [css(own.supporting), own.opposing and css(own.opposing)] for column, own in sides.items()},
        "planted": bool(manifest.planted),
        "classes": [visible(name) for name in manifest.model.classes],
        "regression": manifest.model.regression,
        "labelled": any(results.subsets),
        "compared": len(results.in_role("method")) > 1,
        "methods": [
            {
                "name": visible(name),
                "glyph": look[name].glyph,
                "signed": name not in results.unsigned,
                **look[name]._asdict(),
            }
            for name in methods
        ],
        "texts": sorted(texts, key=lambda text: text["row"]),
    }
    return Browser(data, shades)


def _text(item: Item, entry: Entry, results: Results, methods: Sequence[str]) -> dict[str, Any]:
    head, manifest = entry.head, results.manifest
    assert head is not None
    cut = pieces({"text": item.text, "spans": entry.units(), "unseen": head.unseen})
    shown = entry.scores.keys() & manifest.named()
    return {
        "segments": [
            {"text": visible(part), "marks": list(_marks(own))}
            for part, own in zip(segments(item.text), cut, strict=True)
        ],
        "size": head.size,
        "cut": bool(head.unseen),
        "target": head.target,
        "output": head.outputs[head.target],
        "predicted": predicted_columns(head, manifest),
        "label": item.label,
        "planted": np.flatnonzero(marked_units(entry.units(), item.rationale or ())).tolist()
        if manifest.planted
        else [],
        "agreement": _agreement(entry, results.in_role("method")),
        "scores": [_packed(entry.scores[name]) if name in shown else None for name in methods],
        "curves": [_curve(entry, name, manifest) if name in entry.curves else None for name in methods],
    }


def _marks(segment: Sequence[Piece]) -> Iterator[int]:
    gap = 0
    for text, unit in segment:
        if unit is not None:
            yield from (gap, len(text), unit)
        gap = len(text) if unit is None else 0


def _agreement(entry: Entry, methods: Sequence[str]) -> float | None:
    pairs = combinations([entry.scores[name] for name in methods if name in entry.scores], 2)
    defined = [value for pair in pairs if not math.isnan(value := rank_correlation(*pair))]
    return round(sum(defined) / len(defined), 4) if defined else None


def _curve(entry: Entry, method: str, manifest: Manifest) -> str:
    scores = entry.scores[method]
    deletion = DeletionCurves(scores, entry.curves[method], regression=manifest.model.regression)
    return _packed([deletion.output("top", count) for count in (0, *area_counts(len(scores)))])


def _packed(values: ArrayLike) -> str:
    return base64.b64encode(np.asarray(values, "<f4").tobytes()).decode()
