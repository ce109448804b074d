"""Drawing the live texts, predicting them, and carrying the folder's labels over to them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat, zip_longest
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from whyword.audits.live.labels import class_names, open_live, with_sheet
from whyword.audits.live.records import LiveHeader, LiveSet, LiveText
from whyword.audits.request import AuditRequest
from whyword.data.reader import draw
from whyword.display.progress import progress_bar
from whyword.errors import WhywordError
from whyword.querying.predictor import Predictor
from whyword.text.inputs import as_text, checked_container, to_label
from whyword.text.units import Text, check_length, is_blank

MOST_TEXTS = 10_000
_DECIMALS = 4
# The same model's probabilities may differ by this much on another machine.
_ROUNDING = 0.02
_Row = tuple[int, Text, str | None]


def draw_live(live: object, seed: int) -> LiveSet:
    """Stream the `live` argument of `audit`: texts, or a pair of texts and labels. The command draws its own."""
    if isinstance(live, LiveSet):
        return live
    is_pair = isinstance(live, tuple) and len(live) == 2 and not isinstance(live[0], str)
    texts, labels = live if isinstance(live, tuple) and is_pair else (live, None)
    rows = (row for row in _rows(texts, labels) if not is_blank(row[1]))
    sample, labelled, total, labelled_total = draw(rows, MOST_TEXTS, seed, lambda row: row[2] is not None)
    return as_live_set([*sample, *labelled], len(sample), total, labelled_total)


def as_live_set(rows: Iterable[_Row], sample_size: int, total: int, labelled_total: int) -> LiveSet:
    """Make a live set, as yet without predictions, from `rows`: the random sample and then further labelled texts."""
    if not total:
        raise WhywordError("There are no live texts, or all are blank. Give some, or leave out live (--live).")
    header = LiveHeader([], total=total, labelled_total=labelled_total, sample_size=sample_size)
    return LiveSet(header, [LiveText(*row) for row in rows])


def _rows(texts: object, labels: object) -> Iterator[_Row]:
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


def predict_live(request: AuditRequest, predictor: Predictor, folder: Path | None) -> LiveSet | None:
    if request.live is None:
        return None
    if {type(record.text) for record in request.live.given} - {type(text) for text in request.texts}:
        raise WhywordError("The live texts and the audited ones must both be single texts, or both be pairs.")
    for record in request.live.given:
        check_length(record.text)
    with progress_bar("Predicting live texts", len(request.live.given), shown=request.progress) as advance:
        predictor.predict([record.text for record in request.live.given], advance)
    live = current_live_set(request, predictor, folder)
    if not (live and live.sample):
        raise WhywordError(f"The model answers none of the live texts. {predictor.querier.failures[-1]}")
    return live


def current_live_set(request: AuditRequest, predictor: Predictor, folder: Path | None) -> LiveSet | None:
    """This audit's live texts with this model's predictions, and every answer that the folder has by now."""
    old = open_live(folder) if folder else None
    source = request.live or old
    if source is None:
        return None
    outcomes = predictor.outcomes
    given = _predicted(source.given, predictor)
    header = replace(
        source.header,
        classes=list(outcomes.names if outcomes.regression else outcomes.classes),
        is_multilabel=outcomes.has_opposites and not outcomes.regression,
        middle=float(np.ravel(outcomes.middle)[0]) if outcomes.regression else None,
        label_map=dict(request.label_map or {}),
        sample_size=sum(bool(record.predicted) for record in given[: source.header.sample_size]),
    )
    given = [record for record in given if record.predicted]
    labels = _renamed(given, header, source.header)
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


def _renamed(records: Sequence[LiveText], header: LiveHeader, worded_for: LiveHeader) -> list[str | None]:
    """Their labels as this audit words them."""
    labels = [record.label for record in records]
    if worded_for.classes == header.classes:
        return labels
    try:
        return class_names(["[]" if header.is_multilabel and one == "no label" else one for one in labels], header)
    except WhywordError as error:
        raise WhywordError(f"Among the labels of the live texts: {error}") from None


def _predicted(records: Sequence[LiveText], predictor: Predictor) -> list[LiveText]:
    """Return the records with this model's predictions. A text on which it fails gets none."""
    if not records:
        return []
    outcomes = predictor.outcomes
    predictions = predictor.predict([record.text for record in records])
    values = predictions.values[:, : len(outcomes.classes)].round(_DECIMALS).tolist()
    return [
        replace(record, predicted="" if failed else outcomes.describe(decided), probabilities=[] if failed else row)
        for record, decided, row, failed in zip(records, predictions.decided, values, predictions.failed, strict=True)
    ]
