"""A model whose work is cut into short calls, between which it can be overtaken or dropped."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast

import numpy as np

from whyword.arrays import Floats
from whyword.explorer.scheduler import Job, Scheduler
from whyword.models.contract import Model
from whyword.models.parsing import ParsedText, Row

# A prediction waits for one batch at most. This much is hardly noticed.
_BATCH_SECONDS = 0.08
# Where even the quickest call is slow, as over a network, smaller batches would only multiply that cost.
_TIMES_THE_QUICKEST_CALL = 2
# One quick batch, perhaps from a cache, says little about a far larger one.
_MAX_GROWTH = 4
# Requests that were sent for an outdated text are still paid for. This is one round at the usual concurrency.
_MAX_SERVER_ROWS = 8
# Besides `run`, these reach the user's code or the network.
_SCHEDULED_METHODS = frozenset({"read", "encode", "decide", "run_afresh", "has", "caveats"})


class PacedModel:
    """A model, and how much it has been seen to answer in a short time."""

    def __init__(self, model: Model, scheduler: Scheduler) -> None:
        self.model = model
        self.scheduler = scheduler
        # In characters or tokens. The first batch is one row.
        self._batch_size = 0.0
        self._quickest_call = math.inf

    @property
    def is_paid(self) -> bool:
        return self.model.path == "server"

    def for_job(self, job: Job) -> Model:
        """The model, to be handed to the library on behalf of this job."""
        return cast(Model, _ScheduledModel(self, job))

    def run_first_batch(self, rows: Sequence[Row]) -> Floats:
        """The raw outputs of as many of the first rows as should take a short time."""
        sizes = np.cumsum([_size_of(row) for row in rows[: _MAX_SERVER_ROWS if self.is_paid else None]])
        count = max(int((sizes <= self._batch_size).sum()), 1)
        started = time.perf_counter()
        raw = self.model.run(rows[:count])
        seconds = time.perf_counter() - started

        self._quickest_call = min(self._quickest_call, seconds)
        allowed = max(_BATCH_SECONDS, _TIMES_THE_QUICKEST_CALL * self._quickest_call)
        fitting_size = sizes[count - 1] * allowed / max(seconds, allowed / _MAX_GROWTH)
        # A last small batch that was quick is no reason to shrink.
        self._batch_size = fitting_size if seconds > allowed else max(fitting_size, self._batch_size)
        if self.is_paid:
            # Its requests run side by side, and its cache makes timings meaningless.
            self._batch_size = math.inf
        return raw


@Model.register
class _ScheduledModel:
    """Stands in for the model, whose attributes it shows as they are at each moment."""

    def __init__(self, paced: PacedModel, job: Job) -> None:
        self._paced = paced
        self._call = partial(paced.scheduler.call, job)
        internals = paced.model.internals
        self.internals = None if internals is None else _ScheduledInternals(internals, self._call)

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self._paced.model, name)
        if attribute is None or name not in _SCHEDULED_METHODS:
            return attribute
        return lambda *arguments, **options: self._call(partial(attribute, *arguments, **options))

    def run(self, rows: Sequence[Row]) -> Floats:
        if not len(rows):
            return self._paced.model.run(rows)
        batches = []
        while len(rows):
            batches.append(self._call(partial(self._paced.run_first_batch, rows)))
            rows = rows[len(batches[-1]) :]
        return np.vstack(batches)


class _ScheduledInternals:
    """Each forward and backward pass is a call of its own."""

    def __init__(self, internals: Any, call: Callable[[Callable[[], Any]], Any]) -> None:
        self._internals = internals
        self._call = call

    def __getattr__(self, name: str) -> Any:
        attribute = self._call(partial(getattr, self._internals, name))
        if not callable(attribute):
            return attribute
        return lambda *arguments: self._call(partial(attribute, *arguments))

    def gates(self, parsed: ParsedText, gates: Floats, target: int, with_slopes: bool = True) -> tuple[Floats, Floats]:
        passes = [self._call(partial(self._internals.gates, parsed, row[None], target, with_slopes)) for row in gates]
        logits, slopes = zip(*passes, strict=True)
        return np.concatenate(logits), np.vstack(slopes)


def _size_of(row: Row) -> int:
    """Its tokens or characters, and one more, since an empty row takes time too."""
    if isinstance(row, np.ndarray):
        return int(row.shape[-1]) + 1
    return (sum(map(len, row)) if isinstance(row, tuple) else len(row)) + 1
