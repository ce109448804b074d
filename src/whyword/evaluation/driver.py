"""Doing the work that a run lacks, here or on workers. Only this process writes."""

from contextlib import closing
from itertools import islice
from typing import Any

from whyword.display.progress import progress_bar
from whyword.errors import GIVE_UP_AFTER, WhywordError
from whyword.evaluation.job import Job, Task
from whyword.evaluation.store.folder import StoredRun
from whyword.evaluation.store.records import Failure, Measures
from whyword.models.contract import Model
from whyword.text.units import is_blank


def drive(model: Model, job: Job, stored: StoredRun, workers: int | None, client: Any, progress: bool) -> None:
    journal = stored.journal
    texts = {item.key: item.text for item in stored.items if not is_blank(item.text)}
    repeated = set(islice(texts, job.manifest.repeats))
    signatures = {repeat: job.signature(repeat) for repeat in (False, True)}
    # A text in which the model sees no unit has no repeats.
    lacking = {key for key in repeated if job.repeated() - journal.repeated[key] and journal.entry(key).scores}
    pending = [key for key in texts if journal.finished.get(key) != signatures[key in repeated] or key in lacking]
    if not pending:
        return
    if progress and model.prompted:
        model.announce(sum(job.most_queries(texts[key], key in repeated) for key in pending))
    tasks = (Task(key, texts[key], key in repeated, journal.entry(key)) for key in pending)
    if client is not None or (workers or 1) > 1:
        from whyword.evaluation.cluster import spread

        records = spread(model, job, tasks, workers, client)
    else:
        records = (record for task in tasks for record in job.records(model, task))

    failures = 0
    # A resumed run starts with the texts that failed before, which says nothing about the model.
    has_worked = bool(journal.finished)
    bar = progress_bar("Explaining", len(texts), done=len(texts) - len(pending), shown=progress)
    with closing(records), bar as advance:
        for record in records:
            journal.append(record)
            has_worked |= isinstance(record, Measures)
            failures += isinstance(record, Failure)
            if isinstance(record, Failure) and not has_worked:
                if record.setup:
                    raise WhywordError(record.error)
                if failures >= min(GIVE_UP_AFTER, len(pending)):
                    raise WhywordError(f"The first {failures} text(s) all failed. {record.error}")
            if isinstance(record, Measures | Failure):
                advance(1)
