"""An audit's tables, as programs get them. A row's number is its place among the texts given, from 0."""

import math

import numpy as np
import pandas as pd

from whyword.arrays import Masks
from whyword.audits import mistakes
from whyword.audits.inquiry import Inquiry
from whyword.text.cleaning import encodable
from whyword.text.units import Text, segments


def reliance(found: Inquiry) -> pd.DataFrame:
    rows: list[tuple[object, ...]] = [
        (
            *(encodable(own.name), found.sides.names[own.cue.side], len(own.cue.rows), own.cue.association),
            *(own.removed.gain, own.inserted.gain, own.used == "yes"),
        )
        for own in found.reliance
    ]
    rows += [(pattern.name, None, 0, *[math.nan] * 3, False) for pattern in found.corpus.index.unmatched]
    columns = ["pattern", "class", "texts", "association", "removed", "inserted", "used"]
    return pd.DataFrame(rows, columns=columns).astype({"used": bool})


def slices(found: Inquiry) -> pd.DataFrame:
    rows = [(encodable(own.name), own.texts, own.error_rate, own.real) for own in found.slices]
    return pd.DataFrame(rows, columns=["pattern", "texts", "error_rate", "real"]).astype({"real": bool})


def changes(found: Inquiry) -> pd.DataFrame:
    patterns = found.changes.patterns if found.changes else []
    rows = [(encodable(own.name), own.before.gain, own.after.gain) for own in patterns]
    return pd.DataFrame(rows, columns=["pattern", "before", "after"])


def confusion(found: Inquiry) -> pd.DataFrame:
    counts, sides = mistakes.confusion(found.corpus), found.sides
    cells = np.argwhere(counts * (sides.rivals | np.eye(len(counts), dtype=bool)))
    rows = [(sides.names[label], sides.names[predicted], counts[label, predicted]) for label, predicted in cells]
    return pd.DataFrame(rows, columns=["label", "predicted", "texts"])


def culprits(found: Inquiry) -> pd.DataFrame:
    names = found.sides.names
    rows = [
        (names[kind.label], names[kind.predicted], encodable(word), *figures)
        for kind, (words, _) in zip(found.kinds, found.culprits, strict=False)
        for word, *figures in words
    ]
    return pd.DataFrame(rows, columns=["label", "predicted", *mistakes.Culprit._fields])


def wrong(found: Inquiry) -> pd.DataFrame:
    corpus, names = found.corpus, found.sides.names
    each = [(row, kind) for kind in found.kinds for row in kind.rows]
    rows = [
        (
            *(corpus.numbers[row], names[kind.label], names[kind.predicted]),
            *(corpus.answers.values[row, kind.predicted], _joined(corpus.texts[row])),
        )
        for row, kind in sorted(each, key=lambda pair: -corpus.answers.logits[pair[0], pair[1].predicted])
    ]
    return pd.DataFrame(rows, columns=["row", "label", "predicted", "probability", "text"])


def disagreements(found: Inquiry) -> pd.DataFrame:
    corpus, changed = found.corpus, found.changes
    assert changed
    outcome = dict.fromkeys(changed.mended, "mended") | dict.fromkeys(changed.added, "added")
    rows = [
        (
            corpus.numbers[row],
            *(named(found, answers.decided[row]) for answers in (changed.before, corpus.answers)),
            None if corpus.labels is None or not corpus.known[row] else named(found, corpus.labels[row]),
            *(outcome.get(row), _joined(corpus.texts[row])),
        )
        for row in changed.disagreeing
    ]
    return pd.DataFrame(rows, columns=["row", "before", "after", "label", "mistake", "text"])


def named(found: Inquiry, on: Masks) -> str:
    """The sides that a text is on. Of independent labels, only those that it has."""
    sides = found.sides
    shown = on if sides.regression else on & (sides.signs > 0)
    return ", ".join(sides.names[side] for side in np.flatnonzero(shown)) or "no label"


def _joined(text: Text) -> str:
    return encodable(" ‖ ".join(segments(text)))
