"""Repairing a file, which streams past, and writing the table and the page of its changes beside the result."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from whyword import storage
from whyword.audits.store import files_of_audit
from whyword.data.rewriting import DataFile, SourceRow
from whyword.display.escaping import escape_formula
from whyword.display.progress import progress_bar
from whyword.errors import WhywordError, check_count, quoted_list
from whyword.repairs.faults import mark_live_texts, read_faults
from whyword.repairs.plan import Plan
from whyword.repairs.summary import COLUMNS, Change, Summary, TrainingRow
from whyword.text.units import Text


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
    """With `split`, the rows of the other splits stay as they are."""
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
        mark_live_texts(audit)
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
