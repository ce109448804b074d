"""The work on one text. It is the same in this process and on a worker."""

import hashlib
import json
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from whyword.errors import LimitError, TextError, WhywordError, describe_error
from whyword.evaluation.store.manifest import Manifest
from whyword.evaluation.store.records import (
    Entry,
    Explained,
    Failure,
    Head,
    Measures,
    Record,
    Repeat,
    pack,
    pack_curve,
    pack_units,
)
from whyword.explainers.contract import Explainer, Method, Scores, max_queries, run_method, to_plain
from whyword.explainers.imported import Imported
from whyword.metrics.catalogue import judge_metric
from whyword.metrics.deletion import AREA_STEPS
from whyword.metrics.measuring import drop_bounds, max_measuring_queries, measure_curves, switching_count
from whyword.metrics.similarity import identity, rank_correlation
from whyword.models.contract import Model
from whyword.querying.probe import Probe
from whyword.querying.queries import WordTable
from whyword.querying.settings import ProbeSettings
from whyword.text.units import Text, split_spans


class Task(NamedTuple):
    key: str
    text: Text
    # Whether to explain the text twice, for identity and stability.
    repeat: bool
    known: Entry


@dataclass(frozen=True)
class Job:
    manifest: Manifest
    methods: Sequence[Explainer]
    settings: ProbeSettings
    table: WordTable = field(default_factory=dict)

    def signature(self, repeat: bool) -> str:
        """What is asked for a text. One that was finished under the same signature needs no work."""
        manifest, names = self.manifest, sorted(method.name for method in self.methods)
        asked = [names, manifest.named(), manifest.k, manifest.naopc, repeat, *sorted(manifest.judges)]
        return hashlib.sha256(json.dumps(asked).encode()).hexdigest()[:8]

    def repeated(self) -> set[str]:
        """The methods that explain the first texts twice."""
        return {method.name for method in self.methods if not isinstance(method, Imported)} & {*self.manifest.named()}

    def most_queries(self, text: Text, repeat: bool) -> int:
        """For a model that reads strings, without asking it."""
        manifest, budget = self.manifest, self.settings.budget
        units = len(split_spans(text, "words" if self.settings.units == "tokens" else self.settings.units))
        explaining = sum(max_queries(method, units, budget) for method in self.methods) * (1 + repeat)
        judging = len(manifest.judges) * len(self.methods) * min(units, AREA_STEPS)
        return explaining + judging + max_measuring_queries(units, len(self.methods), manifest.k, manifest.naopc)

    def records(self, model: Model, task: Task) -> Iterator[Record]:
        """The records that the text still lacks, each as soon as it is ready. A fault costs only this text."""
        try:
            yield from map(task.known.add, self._missing(model, task))
        except LimitError:
            raise
        except Exception as error:
            yield Failure(
                task.key, describe_error(error), isinstance(error, WhywordError) and not isinstance(error, TextError)
            )

    def _missing(self, model: Model, task: Task) -> Iterator[Record]:
        known, reading = task.known, self.settings.read(model, task.text)
        for own in (method for method in self.methods if isinstance(method, Method)):
            own.check_size(len(reading.units), self.settings.budget)
        # The metrics' probe, which all methods share. Each explanation has one of its own.
        target = known.head.target if known.head else self.settings.target
        shared = Probe(model, reading, replace(self.settings, target=target, scale="probability"))
        settings = replace(self.settings, target=shared.target)
        if known.head is None:
            units = len(shared), pack_units(reading.units), list(reading.unseen)
            predicted = shared.predicted if model.decide else None
            yield Head(task.key, *units, shared.prediction.tolist(), shared.target, predicted)
        for method in self.methods if len(shared) else ():
            if method.name not in known.explanations:
                started = time.perf_counter()
                probe = Probe(model, reading, settings, self.table)
                scores = run_method(method, probe, settings.seed)
                yield _explained(task.key, method.name, scores, probe.queries, time.perf_counter() - started)
            if task.repeat and method.name in self.repeated() - known.repeats.keys():
                again = run_method(method, Probe(model, reading, settings, {}), settings.seed, stream=1)
                both = known.scores[method.name], again.values
                stability = rank_correlation(*both)
                yield Repeat(task.key, method.name, identity(*both), None if math.isnan(stability) else stability)
        yield self._measures(shared, task)

    def _measures(self, probe: Probe, task: Task) -> Measures:
        """One record for all methods, so that a resumed run asks the same batches as an unbroken one."""
        manifest, known, removal = self.manifest, task.known, self.manifest.fixed.second_removal
        others = {judge_metric(name): probe.under(name) for name in manifest.judges}
        others |= {"second": probe.under(removal)} if removal else {}
        curves = measure_curves(probe, others, known.scores, known.curves, manifest.k, manifest.naopc)
        unswitched = [] if probe.regression else [method for method in known.scores if method not in known.switches]
        return Measures(
            task.key,
            asked=(manifest.k, manifest.naopc),
            curves={method: {name: pack_curve(own[name]) for name in own} for method, own in curves.items()},
            switches={method: switching_count(probe, known.scores[method]) for method in unswitched},
            bounds=drop_bounds(probe) if manifest.naopc and len(probe) and not known.bounds else None,
            covers=self.signature(task.repeat),
        )


def _explained(key: str, method: str, scores: Scores, queries: int, seconds: float) -> Explained:
    seconds = round(seconds - scores.details.get("table_seconds", 0), 6)
    errors = None if scores.errors is None else pack(scores.errors)
    rest = list(scores.phrases), to_plain(dict(scores.details)), to_plain(list(scores.notes))
    return Explained(key, method, pack(scores.values), queries, seconds, errors, *rest)  # type: ignore[arg-type]
