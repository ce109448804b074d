"""Computes the records that a run still lacks, in this process or on workers. Only this process writes them."""

from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import islice
from typing import Any, NamedTuple

from whyword.display.progress import progress_bar
from whyword.errors import GIVE_UP_AFTER, WhywordError
from whyword.evaluation.job import Job, Task
from whyword.evaluation.store.folder import StoredRun
from whyword.evaluation.store.records import FailureRecord, MeasuresRecord, Record
from whyword.models.contract import Model
from whyword.text.units import is_blank


class Execution(NamedTuple):
    """Where the work is done, and whether its progress is shown. None of this changes a result."""

    workers: int | None
    # A Dask client.
    client: Any
    progress: bool

    @property
    def uses_workers(self) -> bool:
        return self.client is not None or (self.workers or 1) > 1


def run_pending_texts(model: Model, job: Job, stored: StoredRun, execution: Execution) -> None:
    """Compute the records that the run lacks, and append each to its journal as it arrives."""
    journal = stored.journal
    texts = {item.key: item.text for item in stored.items if not is_blank(item.text)}
    repeat_keys = set(islice(texts, job.manifest.repeats))
    pending_keys = [key for key in texts if journal.finished_signatures.get(key) != job.signature(key in repeat_keys)]
    if not pending_keys:
        return
    if execution.progress and model.prompted:
        model.announce(sum(job.max_queries(texts[key], key in repeat_keys) for key in pending_keys))
    tasks = (Task(key, texts[key], key in repeat_keys, journal.entry(key)) for key in pending_keys)
    records = _compute_records(model, job, tasks, execution)

    failure_count = 0
    # A resumed run starts with the texts that failed before, which says nothing about the model.
    any_text_finished = bool(journal.finished_signatures)
    bar = progress_bar("Explaining", len(texts), done=len(texts) - len(pending_keys), shown=execution.progress)
    with closing(records), bar as advance:
        for record in records:
            journal.append(record)
            if isinstance(record, MeasuresRecord):
                any_text_finished = True
                advance(1)
            elif isinstance(record, FailureRecord):
                failure_count += 1
                if not any_text_finished:
                    _give_up_if_hopeless(record, failure_count, len(pending_keys))
                advance(1)


def _compute_records(
    model: Model, job: Job, tasks: Iterator[Task], execution: Execution
) -> Generator[Record, None, None]:
    if execution.uses_workers:
        from whyword.evaluation.cluster import compute_on_workers

        return compute_on_workers(model, job, tasks, execution.workers, execution.client)
    return (record for task in tasks for record in job.compute_records(model, task))


def _give_up_if_hopeless(failure: FailureRecord, failure_count: int, pending_count: int) -> None:
    """Stop a run that has finished no text yet, if its set-up is at fault or its first texts all failed."""
    if failure.setup:
        raise WhywordError(failure.error)
    if failure_count >= min(GIVE_UP_AFTER, pending_count):
        raise WhywordError(f"The first {failure_count} text(s) all failed. {failure.error}")
