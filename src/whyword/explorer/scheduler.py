"""One thread that makes every call to the models, the most urgent job's first."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, TypeVar

Result = TypeVar("Result")

# On closing, a call that is under way gets this long to end. A model that hangs must not keep the program alive.
_CLOSING_SECONDS = 3


class Urgency(IntEnum):
    """The most urgent comes first."""

    PREDICTION = 0
    FIRST_COLOURS = 1
    BUTTON = 2
    BETTER_COLOURS = 3
    BACKGROUND = 4


class Dropped(BaseException):
    """Nobody waits for this job any more. It is no `Exception`, which the library would blame on the model."""


@dataclass(eq=False)
class Job:
    """Work that runs on a thread of its own, and hands its calls to the scheduler one at a time."""

    urgency: Urgency
    is_dropped: bool = False
    pending: tuple[Callable[[], Any], Future[Any]] | None = None


class Scheduler:
    """Serves only the most urgent open job, so that no other job's batch gets in between two of its calls.

    A user's function is thus never called from two threads.
    """

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._jobs: list[Job] = []
        self._is_closed = False
        self._thread = threading.Thread(target=self._serve, name="model", daemon=True)
        self._thread.start()

    @contextmanager
    def running(self, job: Job) -> Iterator[Job]:
        """Meanwhile, less urgent jobs wait."""
        with self._changed:
            self._jobs = sorted([*self._jobs, job], key=lambda open_job: open_job.urgency)
        try:
            yield job
        finally:
            self.drop(job)

    def call(self, job: Job, function: Callable[[], Result]) -> Result:
        """Run the function on the models' thread when it is this job's turn, or raise `Dropped`."""
        outcome: Future[Result] = Future()
        with self._changed:
            if not job.is_dropped:
                job.pending = (function, outcome)
                self._changed.notify_all()
            self._changed.wait_for(lambda: outcome.done() or job.is_dropped or self._is_closed)
        if not outcome.done():
            raise Dropped
        return outcome.result()

    def drop(self, job: Job) -> None:
        """The job gets no further call."""
        with self._changed:
            job.is_dropped = True
            self._jobs = [other for other in self._jobs if other is not job]
            self._changed.notify_all()

    def close(self) -> None:
        """Drop every job, and any that is still to come."""
        with self._changed:
            was_closed, self._is_closed = self._is_closed, True
            self._changed.notify_all()
        if not was_closed:
            self._thread.join(_CLOSING_SECONDS)

    def _serve(self) -> None:
        while pending := self._next_call():
            function, outcome = pending
            try:
                outcome.set_result(function())
            except Exception as error:
                outcome.set_exception(error)
            except BaseException as error:
                # Such as sys.exit() in a user's function, which would end this thread.
                outcome.set_exception(RuntimeError(f"The model raised {error!r}."))
            with self._changed:
                self._changed.notify_all()

    def _next_call(self) -> tuple[Callable[[], Any], Future[Any]] | None:
        with self._changed:
            self._changed.wait_for(lambda: self._is_closed or (self._jobs and self._jobs[0].pending))
            if self._is_closed:
                return None
            job = self._jobs[0]
            pending, job.pending = job.pending, None
            return pending
