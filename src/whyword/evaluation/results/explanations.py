"""A run's explanations, read back from its records."""

import json
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from whyword.evaluation.results.figures import method_role, predicted_columns
from whyword.evaluation.store.folder import Item, RunManifest, StoredRun
from whyword.evaluation.store.records import Entry, unpack_array
from whyword.explainers.contract import Phrase
from whyword.explanations.results import Explanation

_FRAME_COLUMNS = ["row", "method", "target", "unit", "word", "start", "end", "segment", "score", "error"]
# The strings stay objects, because pandas' string type cannot hold a lone surrogate.
_NUMBER_TYPES = {"row": int, "unit": int, "start": int, "end": int, "segment": int, "score": float, "error": float}


def enumerate_explanations(stored: StoredRun, methods: Sequence[str]) -> Iterator[tuple[int, Explanation]]:
    """These methods' explanations, text by text, each with its text's row."""
    for row, (item, entry) in enumerate(stored.rows()):
        for method in methods:
            if method in entry.explanations:
                yield row, rebuild_explanation(stored.manifest, item, entry, method)


def rebuild_explanation(manifest: RunManifest, item: Item, entry: Entry, method: str) -> Explanation:
    """Rebuild what `explain` would have returned from its stored record."""
    record, text_record, model = entry.explanations[method], entry.text_record, manifest.model
    assert text_record is not None
    predicted = [model.classes[column] for column in predicted_columns(text_record, manifest)]
    return Explanation(
        text=item.text,
        method=method,
        spans=entry.units(),
        scores=entry.scores[method].copy(),
        target=model.classes[text_record.target],
        probability=text_record.outputs[text_record.target],
        queries=record.queries,
        unseen=text_record.unseen,
        errors=unpack_array(record.errors).copy() if record.errors else None,
        phrases=[Phrase(*phrase) for phrase in record.phrases],
        details=record.details,
        notes=record.notes,
        classes=tuple(model.classes),
        outputs=model.outputs,
        model=model.name,
        predicted=None if model.regression else predicted,
        probabilities=list(text_record.outputs),
        scale=manifest.fixed.scale,
        role=method_role(manifest, method),
    )


def to_frame(stored: StoredRun) -> pd.DataFrame:
    """The named methods' explanations, a row per unit."""
    records = []
    for row, explanation in enumerate_explanations(stored, stored.manifest.named_methods()):
        for unit, (word, score) in enumerate(zip(explanation.words, explanation.scores, strict=True)):
            start, end, segment = explanation.spans[unit][0]
            error = np.nan if explanation.errors is None else explanation.errors[unit]
            records.append((row, explanation.method, explanation.target, unit, word, start, end, segment, score, error))
    return pd.DataFrame(records, columns=_FRAME_COLUMNS, dtype=object).astype(_NUMBER_TYPES)


def to_json(stored: StoredRun) -> Iterator[str]:
    """The named methods' explanations as a JSON list, in pieces, so that a large run can be streamed to a file."""
    yield "["
    separator = "\n"
    for row, explanation in enumerate_explanations(stored, stored.manifest.named_methods()):
        yield separator + json.dumps({"row": row, **explanation.to_dict()})
        separator = ",\n"
    yield "\n]\n"
