"""A run as its user reads it back: the tables of its figures, the notes on them, and its explanations."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from whyword.arrays import Masks
from whyword.display.wording import join_names
from whyword.evaluation.results.figures import Results, method_role, predicted_columns
from whyword.evaluation.store.folder import Item, RunManifest, StoredRun
from whyword.evaluation.store.records import Entry, unpack_array
from whyword.explainers.contract import Phrase
from whyword.explanations.results import Explanation
from whyword.metrics.catalogue import AGREEMENT, EVIDENCE, METRICS, REPEATABILITY, Figure
from whyword.stats import clip_interval, estimate_mean, estimate_share
from whyword.text.labels import label_order_warnings

# A figure's mean over some rows and its interval, and how many of the rows have a value or lack one.
_STATISTICS = ["mean", "low", "high", "n", "missing"]
_FRAME_COLUMNS = ["row", "method", "target", "unit", "word", "start", "end", "segment", "score", "error"]
# The strings stay objects, because pandas' string type cannot hold a lone surrogate.
_NUMBER_TYPES = {"row": int, "unit": int, "start": int, "end": int, "segment": int, "score": float, "error": float}


def summary(results: Results, methods: list[str], row_count: int | None = None) -> pd.DataFrame:
    """The mean of each figure of each method: over all texts and, with labels, over right and wrong predictions.

    With a `row_count`, only that many first rows count.
    """
    rows = np.arange(len(results.items))
    subsets = {"all": np.isin(rows, rows[:row_count])}
    for subset in ("right", "wrong") if results.outcomes else ():
        subsets[subset] = subsets["all"] & [results.outcomes.get(row) == subset for row in rows.tolist()]
    records = [
        (method, *figure, subset, *_summarise(results, method, figure, included))
        for method in methods
        for figure in _reported_figures(results, method)
        for subset, included in subsets.items()
    ]
    return _make_frame(records, ["method", "metric", "evidence", "k", "subset", *_STATISTICS])


def by_text(results: Results, methods: list[str]) -> pd.DataFrame:
    """The value of each figure of each method on each row of the run."""
    records = [
        (row, method, *figure, value)
        for method in methods
        for figure in _reported_figures(results, method)
        for row, value in zip(*results.figures[method][figure], strict=True)
    ]
    return _make_frame(records, ["row", "method", "metric", "evidence", "k", "value"])


def agreement(results: Results) -> pd.DataFrame:
    """The mean of each measure of agreement, for each pair of methods."""
    all_rows = np.ones(len(results.items), bool)
    records = [
        (*pair, metric, k, *_summarise(results, pair, (metric, None, k), all_rows))
        for pair in combinations(results.methods, 2)
        for metric, _, k in results.figures[pair]
    ]
    return _make_frame(records, ["first", "second", "metric", "k", *_STATISTICS])


def _reported_figures(results: Results, method: str) -> list[Figure]:
    """The method's figures in the catalogue's order. Clipping is worth a row only where it happened."""
    figures = [
        (metric, evidence, k)
        for (metric, evidence, k), (_, values) in results.figures[method].items()
        if metric in METRICS and (metric != "clipped" or any(values))
    ]
    metric_order, evidence_order = list(METRICS), [None, *EVIDENCE]
    return sorted(figures, key=lambda each: (metric_order.index(each[0]), evidence_order.index(each[1]), each[2]))


def _summarise(results: Results, owner: str | tuple[str, str], figure: Figure, included: Masks) -> tuple[float, ...]:
    metric, _, _ = figure
    rows, values = map(np.asarray, results.figures[owner][figure])
    is_defined = included[rows] & ~np.isnan(values)
    # The rows of a repeated text give it a greater weight, but are one observation.
    _, text_ids, weights = np.unique(results.first_rows[rows[is_defined]], return_inverse=True, return_counts=True)
    text_values = np.bincount(text_ids, values[is_defined]) / weights
    definition = (METRICS | AGREEMENT)[metric]
    estimate = estimate_share if definition.unit == "yes or no" else estimate_mean
    bounds = definition.bounds(results.manifest.model.regression)
    mean = clip_interval(estimate(text_values, weights.astype(float)), bounds, text_values)

    # Only the first texts are explained twice, so the others that failed are not missed there.
    failed = [] if metric in REPEATABILITY else results.rows["failed"]
    expected_count = int(included[np.union1d(rows, np.array(failed, int))].sum())
    defined_count = int(is_defined.sum())
    return *mean, defined_count, expected_count - defined_count


def _make_frame(records: list[Any], columns: list[str]) -> pd.DataFrame:
    # The nullable type keeps K a whole number where some figures have none.
    return pd.DataFrame(records, columns=columns).astype({"k": "Int64"})


def run_notes(results: Results) -> list[str]:
    """Sentences on texts that were skipped, cut, failed or repeated, on the methods, and on suspect labels."""
    counts, total = results.counts, len(results.items)
    repeat_count = total - len(set(results.first_rows))
    count_by_note = {
        "were skipped: they are blank, or the model sees nothing of them.": counts["blank"],
        "were cut at the model's length limit. What it does not see is not scored.": counts["cut"],
        f"failed, and the next run tries them again. The first cause: {results.first_failure}": counts["failed"],
        "are not finished. Evaluate them again to go on.": counts["pending"],
        "repeat an earlier one. They count in means, but neither in the verdict nor to narrow intervals.": repeat_count,
    }
    notes = [f"{count:,} of {total:,} texts {note}" for note, count in count_by_note.items() if count]
    for method, caveats in results.caveats.items():
        notes.append(f"{method} has a caveat on {len(caveats):,} text(s). The first: {caveats[0]}")
    for method, pick_counts in results.auto_picks.items():
        picks = join_names(f"{name} for {count:,}" for name, count in pick_counts.most_common())
        notes.append(f"{method} picked {picks} text(s).")
    if not results.manifest.model.multilabel:
        pairs = [(results.items[row].label or (), predicted) for row, predicted in results.predictions.items()]
        confusion = Counter((label[0], predicted[0]) for label, predicted in pairs if len(label) == len(predicted) == 1)
        notes += label_order_warnings(confusion, results.manifest.model.classes)
    if cost := results.table_cost:
        notes.append(f"WordsWorth's table cost {cost['queries']:,} queries and {cost['seconds']:.2g} s, counted apart.")
    return notes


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
