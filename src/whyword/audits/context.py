"""What a check is, and what it is given."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whyword.audits.cues.study import CueStudy
from whyword.audits.data import AuditData
from whyword.audits.records import CheckResult
from whyword.audits.request import AuditRequest
from whyword.querying.budget import Budget
from whyword.querying.predictor import Predictor


@dataclass(frozen=True, eq=False)
class AuditContext:
    """The request, the texts with their predictions, and the way to the model."""

    request: AuditRequest
    data: AuditData
    predictor: Predictor
    # For the model that this one is held against, if there is one.
    earlier_predictor: Predictor | None

    @property
    def budget(self) -> Budget:
        """The running check's portion of the budget."""
        return self.predictor.querier.budget

    def rng(self, purpose: str) -> np.random.Generator:
        """A stream for each purpose, so that a new check changes no other's draws."""
        return np.random.default_rng([self.request.seed, zlib.crc32(purpose.encode())])

    @cached_property
    def cues(self) -> CueStudy:
        """The cues that the model was tested on. The first check to ask pays for the tests."""
        study = CueStudy(self.request, self.data, self.predictor, self.rng("cues"))
        study.run()
        return study


@dataclass(frozen=True)
class Check:
    """One kind of fault to look for.

    `tables` names the files that it writes, and `budget_weight` is its claim on the budget against the other checks'.
    """

    run: Callable[[AuditContext], CheckResult]
    tables: tuple[str, ...] = ()
    budget_weight: float = 0
    applies: Callable[[AuditRequest], bool] = lambda request: True


def has_labels(request: AuditRequest) -> bool:
    return request.labels is not None
