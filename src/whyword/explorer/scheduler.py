"""Lets several requests share the models, so that a prediction never waits for a whole explanation."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from typing import Any, cast

import numpy as np

from whyword.arrays import Floats
from whyword.models.contract import Model
from whyword.models.outputs import Target
from whyword.models.parsing import ParsedText, Row

# A prediction waits for one batch of each open job at most. This much is hardly noticed.
_BATCH_SECONDS = 0.08
_PAUSE_SECONDS = 0.3
# Requests that were sent for an outdated text are still paid for. This is one round at the usual concurrency.
_SERVER_ROWS = 8
# Besides `run`, these reach the user's code or the network.
_SCHEDULED_METHODS = frozenset({"read", "encode", "decide", "run_afresh", "has", "caveats"})


class Dropped(BaseException):
    """Nobody waits for this job any more. It is no `Exception`, which the library would blame on the model."""


class Urgency(IntEnum):
    BACKGROUND = 0
    REQUEST = 1
    PREDICTION = 2


@dataclass(eq=False)
class Job:
    """The work for one request of the page, or in the background."""

    urgency: Urgency = Urgency.REQUEST
    is_dropped: bool = False


class Scheduler:
    """Makes every call to the models on one thread. A job waits for more urgent ones, and takes turns with equals."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "model")
        self._changed = threading.Condition()
        self._jobs: set[Job] = set()
        self._is_closed = False

    @contextmanager
    def running(self, job: Job) -> Iterator[Job]:
        """Hold back less urgent jobs until this job ends, and background work a little longer, for the next request."""
        pause = Job(min(job.urgency, Urgency.REQUEST))
        with self._changed:
            self._jobs |= {job, pause}
        try:
            yield job
        finally:
            self.drop(job)
            threading.Timer(_PAUSE_SECONDS, self.drop, [pause]).start()

    def call(self, job: Job, function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """Run the function on the models' thread and return its result, unless the job has been dropped."""
        with self._changed:
            self._changed.wait_for(lambda: all(other.urgency <= job.urgency for other in self._jobs))
            if job.is_dropped or self._is_closed:
                raise Dropped
            outcome = self._thread.submit(function, *arguments, **options)
        try:
            return outcome.result()
        except SystemExit as error:
            raise RuntimeError(f"The model raised {error!r}.") from error

    def drop(self, job: Job) -> None:
        """Make the job's next call raise `Dropped`."""
        with self._changed:
            job.is_dropped = True
            self._jobs.discard(job)
            self._changed.notify_all()

    def close(self) -> None:
        """Drop every job, and any that is still to come."""
        with self._changed:
            self._is_closed = True
            self._thread.shutdown(wait=False)

    def model_for(self, job: Job, model: Model) -> Model:
        """Wrap the model, so that the library's calls to it are made on behalf of this job."""
        return cast(Model, _ScheduledModel(model, partial(self.call, job)))


@Model.register
class _ScheduledModel:
    """Stands in for a model, and cuts its work into short calls."""

    def __init__(self, model: Model, call: Callable[..., Any]) -> None:
        self._model = model
        self._call = call
        self._batch_size = 1
        self._quickest_call = math.inf
        self.internals = None if model.internals is None else _ScheduledInternals(model.internals, call)

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self._model, name)
        return partial(self._call, attribute) if name in _SCHEDULED_METHODS and attribute else attribute

    def run(self, rows: Sequence[Row]) -> Floats:
        if not len(rows):
            return self._model.run(rows)
        batches = []
        while len(rows):
            size = _SERVER_ROWS if self._model.path == "server" else self._batch_size
            batches.append(self._call(self._run_batch, rows[:size]))
            rows = rows[size:]
        return np.vstack(batches)

    def _run_batch(self, rows: Sequence[Row]) -> Floats:
        """Run the rows, and then double the batch size if that was quick, or halve it if it was slow."""
        started = time.perf_counter()
        raw = self._model.run(rows)
        seconds = time.perf_counter() - started
        self._quickest_call = min(self._quickest_call, seconds)
        # Where even the quickest call is slow, as over a network, smaller batches would only multiply that cost.
        is_quick = seconds <= max(_BATCH_SECONDS, 1.5 * self._quickest_call)
        self._batch_size = max(2 * len(rows), self._batch_size) if is_quick else math.ceil(len(rows) / 2)
        return raw


class _ScheduledInternals:
    """Stands in for a network's internals, and makes each forward and backward pass a call of its own."""

    def __init__(self, internals: Any, call: Callable[..., Any]) -> None:
        self._internals = internals
        self._call = call

    def __getattr__(self, name: str) -> Any:
        attribute = self._call(getattr, self._internals, name)
        return partial(self._call, attribute) if callable(attribute) else attribute

    def gates(
        self, parsed: ParsedText, gates: Floats, target: Target, with_slopes: bool = True
    ) -> tuple[Floats, Floats]:
        passes = [self._call(self._internals.gates, parsed, row[None], target, with_slopes) for row in gates]
        logits, slopes = zip(*passes, strict=True)
        return np.concatenate(logits), np.vstack(slopes)
