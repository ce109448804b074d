"""Computes the records that a run still lacks, in this process or on workers. Only this process writes them."""

from contextlib import closing
from itertools import islice
from typing import Any

from whyword.display.progress import progress_bar
from whyword.errors import GIVE_UP_AFTER, WhywordError
from whyword.evaluation.job import Job, Task
from whyword.evaluation.store.folder import StoredRun
from whyword.evaluation.store.records import FailureRecord, MeasuresRecord
from whyword.models.contract import Model
from whyword.text.units import is_blank


def run_pending_texts(
    model: Model, job: Job, stored: StoredRun, workers: int | None, client: Any, progress: bool
) -> None:
    """Compute the records that the run lacks, and append each to its journal as it arrives."""
    journal = stored.journal
    texts = {item.key: item.text for item in stored.items if not is_blank(item.text)}
    repeat_keys = set(islice(texts, job.manifest.repeats))
    pending_keys = [key for key in texts if journal.finished_signatures.get(key) != job.signature(key in repeat_keys)]
    if not pending_keys:
        return
    if progress and model.prompted:
        model.announce(sum(job.max_queries(texts[key], key in repeat_keys) for key in pending_keys))
    tasks = (Task(key, texts[key], key in repeat_keys, journal.entry(key)) for key in pending_keys)
    if workers or client is not None:
        from whyword.evaluation.cluster import compute_on_workers

        records = compute_on_workers(model, job, tasks, workers, client)
    else:
        records = (record for task in tasks for record in job.compute_records(model, task))

    failure_count = 0
    # A resumed run starts with the texts that failed before, which says nothing about the model.
    any_text_finished = bool(journal.finished_signatures)
    bar = progress_bar("Explaining", len(texts), done=len(texts) - len(pending_keys), shown=progress)
    with closing(records), bar as advance:
        for record in records:
            journal.append(record)
            any_text_finished |= isinstance(record, MeasuresRecord)
            if isinstance(record, MeasuresRecord | FailureRecord):
                advance(1)
            if isinstance(record, FailureRecord) and not any_text_finished:
                failure_count += 1
                if record.setup:
                    raise WhywordError(record.error)
                if failure_count >= min(GIVE_UP_AFTER, len(pending_keys)):
                    raise WhywordError(f"The first {failure_count} text(s) all failed. {record.error}")
