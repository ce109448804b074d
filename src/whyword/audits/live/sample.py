"""Drawing the live texts, predicting them, and carrying the folder's labels over to them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat, zip_longest
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from whyword.arrays import Ints
from whyword.audits.live.labels import class_names, open_live, with_sheet
from whyword.audits.live.records import LiveHeader, LiveSet, LiveText
from whyword.audits.request import AuditRequest, LiveRequest
from whyword.data.sampling import draw
from whyword.display.progress import progress_bar
from whyword.errors import WhywordError
from whyword.querying.predictor import Predictions, Predictor
from whyword.text.inputs import as_text, checked_container, to_label
from whyword.text.units import Text, check_length, is_blank

MOST_TEXTS = 10_000
_DECIMALS = 4
# The same model's probabilities may differ by this much on another machine.
_ROUNDING = 0.02


@dataclass(frozen=True, eq=False)
class LiveSample:
    """A random sample of the `total` live texts, in random order, with their `rows` in the user's file."""

    texts: Sequence[Text]
    rows: Ints
    predictions: Predictions
    total: int
    records: LiveSet


def draw_live(live: object, seed: int) -> LiveRequest:
    """Stream the `live` argument of `audit`: texts, or a pair of texts and labels."""
    if isinstance(live, LiveRequest):
        return live
    is_pair = isinstance(live, tuple) and len(live) == 2 and not isinstance(live[0], str)
    texts, labels = live if isinstance(live, tuple) and is_pair else (live, None)
    rows = (row for row in _rows(texts, labels) if not is_blank(row[1]))
    sample, labelled, total, labelled_total = draw(rows, MOST_TEXTS, seed, lambda row: row[2] is not None)
    return LiveRequest([LiveText(*row) for row in (*sample, *labelled)], len(sample), total, labelled_total)


def _rows(texts: object, labels: object) -> Iterator[tuple[int, Text, str | None]]:
    missing = object()
    items = checked_container(texts, "live texts")
    if labels is None:
        pairs: Iterable[tuple[object, object]] = zip(items, repeat(None))
    else:
        pairs = zip_longest(items, checked_container(labels, "live labels"), fillvalue=missing)
    for row, (text, label) in enumerate(pairs):
        if text is missing or label is missing:
            raise WhywordError("The live texts and their labels differ in number. Give None for a text without one.")
        yield row, as_text(text), to_label(label)


def kept_request(folder: Path) -> LiveRequest | None:
    """The live texts of the last audit in this folder. A fault in its to-label.csv is raised now, before any work."""
    live = open_live(folder)
    if live is None or not live.sample:
        return None
    header = live.header
    return LiveRequest(live.given, header.sample_size, header.total, header.labelled_total, is_kept=True)


def predict_live(request: AuditRequest, predictor: Predictor, folder: Path | None) -> LiveSample | None:
    if request.live is None:
        return None
    if {type(record.text) for record in request.live.texts} - {type(text) for text in request.texts}:
        raise WhywordError("The live texts and the audited ones must both be single texts, or both be pairs.")
    for record in request.live.texts:
        check_length(record.text)
    with progress_bar("Predicting live texts", len(request.live.texts), shown=request.progress) as advance:
        live = renew(request, predictor, folder, advance)
    assert live is not None
    if not live.sample:
        raise WhywordError(f"The model answers none of the live texts. {predictor.querier.failures[-1]}")
    texts = [record.text for record in live.sample]
    rows = np.array([record.row for record in live.sample])
    return LiveSample(texts, rows, predictor.predict(texts), live.header.total, live)


def renew(
    request: AuditRequest, predictor: Predictor, folder: Path | None, advance: Callable[[int], None] = lambda _: None
) -> LiveSet | None:
    """This audit's live texts with this model's predictions, and every answer that the folder has by now."""
    old = open_live(folder) if folder else None
    source = request.live
    if source is None and old is not None:
        source = LiveRequest(old.given, 0, old.header.total, old.header.labelled_total)
    if source is None:
        return None
    outcomes = predictor.outcomes
    header = LiveHeader(
        classes=list(outcomes.names if outcomes.regression else outcomes.classes),
        is_multilabel=outcomes.has_opposites and not outcomes.regression,
        middle=float(np.ravel(outcomes.middle)[0]) if outcomes.regression else None,
        label_map=dict(request.label_map or {}),
        total=source.total,
        labelled_total=source.labelled_total,
    )
    given = _predicted(source.texts, predictor, advance)
    header.sample_size = sum(bool(record.predicted) for record in given[: source.sample_size])
    given = [record for record in given if record.predicted]
    labels = _renamed(given, header, old.header if old and source.texts == old.given else None)
    given = [replace(one, label=new, origin="file" if new else None) for one, new in zip(given, labels, strict=True)]
    live = LiveSet(header, given)
    if old is not None:
        live = LiveSet(header, given, _carried_over(old, live, predictor))
    # A folder that has lost its sample may still have its sheet.
    return with_sheet(live, folder) if folder and not (old and old.sample) else live


def _carried_over(old: LiveSet, new: LiveSet, predictor: Predictor) -> dict[Text, LiveText]:
    is_same_sample = [record.text for record in old.sample] == [record.text for record in new.sample]
    before = list(old.typed.values())
    after = _predicted(before, predictor)
    is_other_model = old.header.classes != new.header.classes or any(
        one.predicted and other.predicted and not np.allclose(one.probabilities, other.probabilities, atol=_ROUNDING)
        for one, other in zip(before, after, strict=True)
    )
    return {
        record.text: replace(
            record,
            label=label,
            origin=record.origin if is_same_sample or record.origin == "file" else "earlier",
            training="learned" if record.training and is_other_model else record.training,
        )
        for record, label in zip(after, _renamed(before, new.header, old.header), strict=True)
    }


def _renamed(records: Sequence[LiveText], header: LiveHeader, worded_for: LiveHeader | None) -> list[str | None]:
    """Their labels as this audit words them."""
    labels = [record.label for record in records]
    if worded_for is not None and worded_for.classes == header.classes:
        return labels
    try:
        return class_names(["[]" if header.is_multilabel and one == "no label" else one for one in labels], header)
    except WhywordError as error:
        raise WhywordError(f"Among the labels of the live texts: {error}") from None


def _predicted(
    records: Sequence[LiveText], predictor: Predictor, advance: Callable[[int], None] = lambda _: None
) -> list[LiveText]:
    """A text on which the model fails has no prediction."""
    if not records:
        return []
    outcomes = predictor.outcomes
    predictions = predictor.predict([record.text for record in records], advance)
    values = predictions.values[:, : len(outcomes.classes)].round(_DECIMALS).tolist()
    return [
        replace(record, predicted="" if failed else outcomes.describe(decided), probabilities=[] if failed else row)
        for record, decided, row, failed in zip(records, predictions.decided, values, predictions.failed, strict=True)
    ]
