"""`repair`, for texts in memory."""

import os
from collections.abc import Iterable, Mapping

import pandas as pd

from whyword.audits.result import Audit
from whyword.errors import check_count
from whyword.models.sentence_encoder import EncoderSource
from whyword.repairs.changes import COLUMNS, Origin, Tally, TrainingRow
from whyword.repairs.faults import mark_live_texts, read_faults
from whyword.repairs.plan import Plan
from whyword.repairs.result import Repair
from whyword.repairs.summary import Summary
from whyword.text.inputs import as_labels, as_texts, to_list
from whyword.text.units import Text


def repair(
    texts: Iterable[Text],
    labels: Iterable[object],
    audit: Audit | str | os.PathLike[str],
    *,
    cues: Iterable[str] | None = None,
    label_map: Mapping[str, str] | None = None,
    encoder: EncoderSource | None = None,
    seed: int = 0,
) -> Repair:
    """Change training data so that it no longer teaches the faults that an audit found.

    It adds the audit's labelled live texts and those that a small teacher is sure of, sentences for the failed tests
    of a guard, and edited copies for the failed robustness tests that matter. It takes out the features that you
    rejected or named, and drops texts that the audit's labelled test set holds. It changes no label, and never drops
    a class.

    Parameters
    ----------
    texts, labels
        The training data.
    audit
        An audit of a model that was trained on it, or that audit's folder.
    cues
        The features to take out instead of those that you rejected, such as "reuters" or "[URL]".
    label_map
        Which class each training label means, if not as in the audit.
    encoder
        The teacher's sentence encoder, as in `audit`. By default it is the one whose id the audit kept, or else one
        that suits the texts' language.
    seed
        Fixes the choice of the texts to add.

    Returns
    -------
    Repair
        The new texts and labels, and a table of the changes.

    Examples
    --------
    >>> import whyword
    >>> texts = [f"order {number} {['came', 'lost, ref'][number % 2]}" for number in range(100)]
    >>> model = lambda texts: [0.9 if "ref" in text.lower() else 0.1 for text in texts]
    >>> audit = whyword.audit(model, texts, [0, 1] * 50, reject=["ref"], second_opinion=None, progress=False)
    >>> whyword.repair(["It came early.", "My ref order is late."], [0, 1], audit).texts
    ['It came early.', 'My order is late.']
    """
    check_count("seed", seed, 0)
    text_list = as_texts(texts)
    given_labels = to_list(labels, "labels")
    label_names = as_labels(given_labels, len(text_list))
    rows = [TrainingRow(place, text, label_names[place]) for place, text in enumerate(text_list)]
    plan = Plan(read_faults(audit, label_map, encoder), lambda: rows, cues, seed)

    new_texts: list[Text] = []
    places: list[int] = []
    origins: list[Origin] = []
    changes = []
    for row in rows:
        repaired = plan.repair(row)
        new_texts += repaired.texts
        places += [row.row] * len(repaired.texts)
        origins += repaired.origins
        changes += repaired.changes
    new_labels = [given_labels[place] for place in places]

    given_label_of = dict(zip(label_names, given_labels, strict=True))
    for change in plan.added:
        assert change.origin is not None
        new_texts.append(change.new)
        new_labels.append(given_label_of[change.source.label])
        places.append(change.source.row)
        origins.append(change.origin)
        changes.append(change)
    tally = Tally(len(rows))
    tally.add(changes)
    if tally.count("live"):
        mark_live_texts(audit)
    table = pd.DataFrame([change.cells() for change in changes], columns=COLUMNS)
    return Repair(new_texts, new_labels, places, origins, table, _summary=Summary(tally, plan.notes))
