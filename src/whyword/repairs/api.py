"""`repair`: of texts in memory, or of a file that streams past, with the table and the page of its changes."""

import csv
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from whyword import storage
from whyword.audits.live.labels import mark_added
from whyword.audits.result import Audit
from whyword.audits.store import files_of_audit
from whyword.data.rewriting import DataFile, SourceRow
from whyword.display.document import render_fragment
from whyword.display.escaping import escape_formula
from whyword.display.progress import progress_bar
from whyword.errors import WhywordError, check_count, quoted_list
from whyword.models.sentence_encoder import EncoderSource
from whyword.repairs.faults import read_faults
from whyword.repairs.plan import Plan
from whyword.repairs.summary import COLUMNS, Change, Summary, TrainingRow
from whyword.text.inputs import as_labels, as_texts, checked_container
from whyword.text.units import Text


@dataclass(frozen=True, repr=False, eq=False)
class Repair:
    """Training data that no longer teaches an audit's faults. Print it for what was changed, and what was left.

    Attributes
    ----------
    texts, labels : list
        What to train on. The order is kept, a copy follows its text, and other new texts come last. Each label is one
        of the objects that were given.
    rows : list of int
        For each text, the place of the one that it came from, from 0. It is -1 if it comes from no training text.
    origins : list of str
        For each text: "kept", "edited", "copy", "live", "model-labelled" or "model-written".
    changes : DataFrame
        A row for each text that was changed: `row`, `action` (edited, added or dropped), `reason`, the whole `old` and
        `new` text, `origin` and `label`.
    """

    texts: list[Any]
    labels: list[Any]
    rows: list[int]
    origins: list[str]
    changes: pd.DataFrame
    _summary: Summary = field(kw_only=True)

    @property
    def notes(self) -> list[str]:
        """What was left as it is, and why, and what else would help."""
        return [*self._summary.notes, *self._summary.warnings]

    def to_html(self) -> str:
        """A page on which to search the changes, which needs no network."""
        return self._summary.to_html()

    def _repr_html_(self) -> str:
        return render_fragment(self._summary.blocks())

    def __repr__(self) -> str:
        return str(self._summary)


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
    given_labels = list(checked_container(labels, "labels"))
    label_names = as_labels(given_labels, len(text_list))
    rows = [TrainingRow(place, text, label_names[place]) for place, text in enumerate(text_list)]
    faults = read_faults(audit, label_map, encoder)
    plan = Plan(faults, lambda: rows, cues, seed)

    versions = [*(version for row in rows for version in plan.repair(row)), *plan.added]
    changes = [version for version in versions if version.kind != "kept"]
    summary = Summary(len(rows))
    summary.add(changes)
    summary.notes = plan.notes
    if summary.count("live"):
        mark_added(faults.folder)

    written = [version for version in versions if version.kind != "dropped"]
    given_label_of = dict(zip(label_names, given_labels, strict=True))
    sources = [version.source for version in written]
    return Repair(
        texts=[version.new for version in written],
        labels=[given_labels[source.row] if source.row >= 0 else given_label_of[source.label] for source in sources],
        rows=[source.row for source in sources],
        origins=[version.kind for version in written],
        changes=pd.DataFrame([change.cells() for change in changes], columns=COLUMNS),
        _summary=summary,
    )


class RepairFiles(NamedTuple):
    data: Path
    table: Path
    page: Path


def files_for(out: Path) -> RepairFiles:
    out = out.expanduser()
    return RepairFiles(out, out.with_name(f"{out.name}.changes.csv"), out.with_name(f"{out.name}.changes.html"))


def repair_file(
    source: DataFile,
    audit: Path,
    files: RepairFiles,
    *,
    split: str | None = None,
    cues: Sequence[str] | None = None,
    label_map: Mapping[str, str] | None = None,
    encoder: str | None = None,
    seed: int = 0,
) -> Summary:
    """Write the repaired file, and the table and page of its changes. With `split`, other rows stay as they are."""
    check_count("--seed", seed, 0)
    faults = read_faults(audit, label_map, encoder)
    source.check_target(files.data)
    inputs = [source.path, *files_of_audit(audit.expanduser())]
    with storage.writing(files, inputs=inputs, owner="repair") as (data_draft, table_draft, page_draft):
        plan = Plan(faults, partial(_training_rows, source, split), cues, seed, source.fitted)
        summary = _rewrite(source, plan, split, data_draft, table_draft)
        summary.notes = [*plan.notes, *source.notes]
        subtitle = f"From {source.path.name} to {files.data.name}. Every change is listed in {files.table.name}."
        storage.fill(page_draft, summary.to_html(subtitle))
    if summary.count("live"):
        mark_added(faults.folder)
    return summary


def _rewrite(source: DataFile, plan: Plan, split: str | None, data_path: Path, table_path: Path) -> Summary:
    summary = Summary(plan.row_count)
    with (
        table_path.open("w", encoding="utf-8", newline="") as table_file,
        progress_bar("Repairing", plan.row_count) as advance,
    ):
        table = csv.writer(table_file)
        table.writerow([*COLUMNS, "line"])

        def record(changes: list[Change]) -> None:
            summary.add(changes)
            table.writerows(map(escape_formula, [*change.cells(), change.source.line]) for change in changes)

        def versions(row: SourceRow) -> list[Text]:
            if not row.is_in(split):
                return [row.text]
            repaired = plan.repair(_as_training_row(row), partial(source.can_hold, row))
            record([version for version in repaired if version.kind != "kept"])
            advance(1)
            return [version.new for version in repaired if version.kind != "dropped"]

        added = [change for change in plan.added if source.can_hold(None, change.new)]
        source.rewrite(data_path, versions, [(change.new, change.source.label) for change in added], split=split)
        record(added)
    return summary


def _as_training_row(row: SourceRow) -> TrainingRow:
    return TrainingRow(row.position, row.text, row.label, row.line)


def _training_rows(source: DataFile, split: str | None) -> Iterator[TrainingRow]:
    splits: dict[str | None, None] = {}
    is_split_seen = False
    for row in source.rows():
        splits.setdefault(row.split)
        if split is None and len(splits) > 1:
            raise WhywordError(
                f"{source.path} has several splits ({quoted_list(splits)}), and test texts must stay as they are. "
                "Name the one to repair with --split."
            )
        if row.is_in(split):
            is_split_seen = True
            yield _as_training_row(row)
    if not is_split_seen:
        names = f"Choose from: {quoted_list(splits)}." if any(splits) else "It has no column that names splits."
        raise WhywordError(f"No row of {source.path} is in --split {quoted_list([split])}. {names}")
