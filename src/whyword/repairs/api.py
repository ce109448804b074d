"""`repair`, for texts in memory."""

import os
from collections.abc import Iterable

import pandas as pd

from whyword.audits.result import Audit
from whyword.errors import check_count
from whyword.repairs.changes import COLUMNS, Tally
from whyword.repairs.faults import read_faults
from whyword.repairs.plan import Plan, TrainingRow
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
    seed: int = 0,
) -> Repair:
    """Change training data so that it no longer teaches the faults that an audit found.

    It takes out the features that you rejected or named, adds edited copies for failed robustness tests, and drops
    texts that the audit's labelled test set holds. It changes no label, and never drops a class.

    Parameters
    ----------
    texts, labels
        The training data.
    audit
        An audit of a model that was trained on it, or that audit's folder.
    cues
        The features to take out instead of those that you rejected, such as "reuters" or "[URL]".
    seed
        Fixes all that is random.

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
    plan = Plan(read_faults(audit), rows, cues, seed)

    new_texts: list[Text] = []
    origins: list[int] = []
    table_rows = []
    tally = Tally()
    for row in rows:
        repaired = plan.repair(row)
        new_texts += repaired.texts
        origins += [row.row] * len(repaired.texts)
        table_rows += [cells for change in repaired.changes for cells in change.table_rows()]
        tally.add_row(repaired.changes)
    new_labels = [given_labels[origin] for origin in origins]
    changes = pd.DataFrame(table_rows, columns=COLUMNS)
    return Repair(new_texts, new_labels, origins, changes, _summary=Summary(tally, plan.notes))
