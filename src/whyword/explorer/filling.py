"""Predicting the data's rows in the background."""

import threading
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from whyword.errors import GIVE_UP_AFTER, LimitError, WhywordError, describe_error
from whyword.explorer.answers import Decision, decide
from whyword.explorer.messages import View
from whyword.explorer.rows import Rows
from whyword.explorer.scheduler import Dropped, Job, Scheduler, Urgency
from whyword.models.contract import Model
from whyword.querying.querier import Querier

# Each block has a querier of its own, so that memory stays flat. A slow model still shows progress every few seconds.
_BLOCK_ROWS = 100


class Filler:
    """Predicts the rows that the page shows first, and then the others in their order."""

    def __init__(self, rows: Rows, models: Sequence[Model], scheduler: Scheduler) -> None:
        self.shown: Sequence[int] = ()
        self._rows = rows
        self._models = models
        self._scheduler = scheduler
        self._is_running = False
        self._first_failure = ""
        self._notes: list[str] = []

    def start(self) -> None:
        self._is_running = True
        threading.Thread(target=self._fill, name="filler", daemon=True).start()

    def progress(self) -> View:
        notes = list(self._notes)
        if failed_count := self._rows.failed_count:
            notes.append(f"Rows without an answer: {failed_count:,}. {self._first_failure}")
        return {"done": int(self._rows.is_asked.sum()), "isRunning": self._is_running, "notes": notes}

    def predict(self, indices: Sequence[int], models: Sequence[Model]) -> bool:
        """Record the predictions of those rows that have none, and tell whether any text was answered."""
        indices = [index for index in indices if not self._rows.is_asked[index]]
        decisions_by_model = [self._decide(model, indices) for model in models]
        self._rows.record(indices, decisions_by_model)
        return all(any(decisions) for decisions in decisions_by_model)

    def _decide(self, model: Model, indices: Sequence[int]) -> list[Decision | None]:
        querier = Querier(model)
        try:
            decisions = decide(querier, [self._rows.texts[index] for index in indices]) if indices else []
        except LimitError:
            raise
        except WhywordError as error:
            self._first_failure = self._first_failure or str(error)
            return [None] * len(indices)
        self._first_failure = self._first_failure or next(iter(querier.failures), "")
        return decisions

    def _fill(self) -> None:
        try:
            with suppress(Dropped):
                self._predict_all()
                self._notes += self._rows.label_warnings()
        except Exception as error:
            self._notes.append(f"The predictions stopped. {describe_error(error)}")
        finally:
            self._is_running = False

    def _predict_all(self) -> None:
        models = [self._scheduler.model_for(Job(Urgency.BACKGROUND), model) for model in self._models]
        failed_blocks = 0
        while block := self._next_block():
            failed_blocks = 0 if self.predict(block, models) else failed_blocks + 1
            if failed_blocks == GIVE_UP_AFTER:
                raise WhywordError("The model fails on row after row.")

    def _next_block(self) -> list[int]:
        shown = [index for index in self.shown if not self._rows.is_asked[index]]
        return shown or np.flatnonzero(~self._rows.is_asked)[:_BLOCK_ROWS].tolist()
