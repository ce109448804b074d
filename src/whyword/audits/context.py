"""What a check is, and what it is given."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whyword.arrays import Ints
from whyword.audits.data import AuditData
from whyword.audits.features.search import FeatureSearch, search_features
from whyword.audits.features.sources import column_sources, live_sources
from whyword.audits.grouping import Grouping, Unusable, group_by
from whyword.audits.live.sample import LiveSample
from whyword.audits.recorder import CaseRecorder
from whyword.audits.records import CheckResult
from whyword.audits.request import AuditRequest, TrainingSet
from whyword.querying.budget import Budget
from whyword.querying.predictor import Predictor


@dataclass(frozen=True, eq=False)
class AuditContext:
    """What every check is given: the user's request, the texts with their predictions, and the model to query."""

    request: AuditRequest
    data: AuditData
    predictor: Predictor
    # For the model that this one is held against, if there is one.
    earlier_predictor: Predictor | None
    live: LiveSample | None = None

    @property
    def budget(self) -> Budget:
        """The running check's portion of the budget."""
        return self.predictor.querier.budget

    def rng(self, purpose: str) -> np.random.Generator:
        """Return a random generator seeded by `purpose`, so that a new check changes no other check's draws."""
        return np.random.default_rng([self.request.seed, zlib.crc32(purpose.encode())])

    @cached_property
    def labelled_order(self) -> Ints:
        """The distinct texts whose truth is known, in one random order, from whose start checks take their samples."""
        return self.rng("samples").permutation(np.flatnonzero(self.data.counts_in_tests))

    @cached_property
    def recorder(self) -> CaseRecorder:
        """Collects the texts and answers of the checks, which `check` replays on a later model."""
        return CaseRecorder(self.data, self.predictor, self.request.labels or ())

    @property
    def training(self) -> TrainingSet:
        assert self.request.training is not None
        return self.request.training

    @cached_property
    def groupings(self) -> tuple[dict[str, Grouping], dict[str, str]]:
        """Return two dicts by column name: how each usable column groups the texts, and why each other cannot."""
        groupings = {}
        passed_over = {}
        for name, values in self.request.columns.items():
            try:
                groupings[name] = group_by(name, [values[place] for place in self.data.given_places.tolist()])
            except Unusable as reason:
                passed_over[name] = str(reason)
        if self.request.source and self.request.source.has_private_columns:
            groupings = {name: grouping.hiding_values(self._place_of) for name, grouping in groupings.items()}
        return groupings, passed_over

    def _place_of(self, index: int) -> str:
        """Name a text by its line in the user's file, or else by its row."""
        lines = self.request.source and self.request.source.lines
        return f"line {lines[self.data.given_places[index]]:,}" if lines else f"row {self.data.file_rows[index]:,}"

    @cached_property
    def search(self) -> FeatureSearch:
        """The features that the model was tested on. The first check to ask pays for the tests."""
        are_named = bool(self.request.source and not self.request.source.has_private_columns)
        sources = column_sources(self.groupings[0], self.data, are_named)
        sources += live_sources(self.live.records.texts, self.data) if self.live else []
        return search_features(self.request, self.data, self.predictor, self.rng("features"), sources)


@dataclass(frozen=True)
class Check:
    """One kind of fault to look for.

    `tables` names the files that it writes, and `budget_weight` is its claim on the budget against the other checks'.
    One that `runs_first` must not read `search`. It comes before that search, which can use all that it leaves.
    """

    run: Callable[[AuditContext], CheckResult]
    tables: tuple[str, ...] = ()
    budget_weight: float = 0
    runs_first: bool = False
    applies: Callable[[AuditRequest], bool] = lambda request: True


def has_labels(request: AuditRequest) -> bool:
    return request.labels is not None


def has_live(request: AuditRequest) -> bool:
    return request.live is not None


def has_training_set(request: AuditRequest) -> bool:
    return request.training is not None
