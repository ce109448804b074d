"""A run's explanations, read back from its records."""

import json
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from whyword.evaluation.store.folder import StoredRun
from whyword.evaluation.store.items import Item
from whyword.evaluation.store.manifest import Manifest
from whyword.evaluation.store.records import Entry, Explained, unpack
from whyword.explainers.contract import Phrase
from whyword.explanations.api import Explanation


def numbered(stored: StoredRun, methods: Sequence[str]) -> Iterator[tuple[int, Explanation]]:
    """Each with its text's row."""
    for row, (item, entry) in enumerate(stored.rows()):
        for record in filter(None, map(entry.explanations.get, methods)):
            yield row, explanation_of(stored.manifest, item, entry, record)


def explanation_of(manifest: Manifest, item: Item, entry: Entry, record: Explained) -> Explanation:
    head, model = entry.head, manifest.model
    assert head is not None
    return Explanation(
        text=item.text,
        method=record.method,
        spans=entry.units(),
        scores=entry.scores[record.method].copy(),
        target=model.classes[head.target],
        probability=head.outputs[head.target],
        queries=record.queries,
        unseen=head.unseen,
        errors=unpack(record.errors).copy() if record.errors else None,
        phrases=[Phrase(*phrase) for phrase in record.phrases],
        details=record.details,
        notes=record.notes,
        classes=tuple(model.classes),
        outputs=model.outputs,
    )


def to_frame(stored: StoredRun) -> pd.DataFrame:
    rows = [
        (row, e.method, e.target, unit, word, *e.spans[unit][0], score, np.nan if e.errors is None else e.errors[unit])
        for row, e in numbered(stored, stored.manifest.named())
        for unit, (word, score) in enumerate(zip(e.words, e.scores, strict=True))
    ]
    names = ["row", "method", "target", "unit", "word", "start", "end", "segment", "score", "error"]
    numbers = dict.fromkeys(("row", "unit", "start", "end", "segment"), int) | {"score": float, "error": float}
    # Words stay objects, because pandas' own strings cannot hold a lone surrogate.
    return pd.DataFrame(rows, columns=names, dtype=object).astype(numbers)


def to_json(stored: StoredRun) -> Iterator[str]:
    yield "["
    for place, (row, explanation) in enumerate(numbered(stored, stored.manifest.named())):
        yield f"{',' if place else ''}\n{json.dumps({'row': row, **explanation.to_dict()})}"
    yield "\n]\n"
