"""Doing the work that a run lacks, here or on workers. Only this process writes."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from itertools import islice
from typing import Any

import numpy as np

from whyword.display.progress import progress_bar
from whyword.errors import GIVE_UP_AFTER, ModelError, WhywordError
from whyword.models.base import Model
from whyword.runs.items import Item
from whyword.runs.job import Job, Task
from whyword.runs.journal import Journal
from whyword.runs.records import Record
from whyword.text.units import is_blank

_CHECKED_TEXTS = 5
# How far an output may move on other hardware, and still count as the same model's.
_SAME_OUTPUT = {"bfloat16": 0.02, "float32": 1e-4, "as given": 1e-5}


def drive(
    model: Model,
    job: Job,
    items: Sequence[Item],
    journal: Journal,
    *,
    workers: int | None,
    client: Any,
    progress: bool,
) -> None:
    texts = {item.key: item.text for item in items if not is_blank(item.text)}
    repeated = set(islice(texts, job.manifest.repeats))
    signatures = {repeat: job.signature(repeat) for repeat in (False, True)}
    pending = [key for key in texts if journal.finished.get(key) != signatures[key in repeated]]
    if not pending:
        return
    tasks = (Task(key, texts[key], key in repeated, journal.entry(key)) for key in pending)
    if client is not None or (workers or 1) > 1:
        from whyword.runs.cluster import spread

        records = spread(model, job, tasks, workers, client)
    else:
        records = _serially(model, job, tasks)

    failures = 0
    # A resumed run starts with the texts that failed before, which says nothing about the model.
    has_worked = bool(journal.finished)
    bar = progress_bar("Explaining", len(texts), done=len(texts) - len(pending), shown=progress)
    with closing(records), bar as advance:
        for record in records:
            journal.append(record)
            has_worked |= record["kind"] == "measures"
            failures += record["kind"] == "failure"
            if not has_worked and failures >= min(GIVE_UP_AFTER, len(pending)):
                raise WhywordError(f"The first {failures} text(s) all failed. {record['error']}")
            if record["kind"] in ("measures", "failure"):
                advance(1)


def _serially(model: Model, job: Job, tasks: Iterable[Task]) -> Generator[Record, None, None]:
    for task in tasks:
        yield from job.records(model, task)


def check_same_outputs(model: Model, job: Job, items: Sequence[Item], journal: Journal) -> None:
    """Ask again for a few recorded results. That shows a changed function, tokenizer or splitter."""
    texts = {item.key: item.text for item in items}
    started = [key for key in journal.started() if key in texts]
    # The longest too, since only that may show another length limit.
    chosen = started[:: len(started) // _CHECKED_TEXTS + 1] + sorted(started, key=lambda key: len(texts[key]))[-1:]
    for key in dict.fromkeys(chosen):
        if (head := journal.entry(key).head) is None:
            continue
        try:
            outputs = model.predict([texts[key]])[0]
        except ModelError:
            continue
        tolerance = _SAME_OUTPUT[model.precision]
        if not np.allclose(outputs, head["outputs"], rtol=tolerance, atol=tolerance):
            differs = f"the model's outputs ({np.round(head['outputs'], 5)} there, {outputs.round(5)} now)"
        elif model.read(texts[key], job.units).units != journal.entry(key).units():
            differs = "units"
        else:
            continue
        raise WhywordError(
            f"This folder holds a run that differs in {differs} for the text {str(texts[key])[:40]!r}. "
            "Results are never mixed: choose another folder."
        )
