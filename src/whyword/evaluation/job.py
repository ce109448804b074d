"""The work on one text. It is the same in this process and on a worker."""

import hashlib
import json
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from whyword.errors import WhywordError
from whyword.explainers.contract import Explainer, apply
from whyword.explainers.imported import Imported
from whyword.metrics.measuring import drop_bounds, measure_curves, switching_count
from whyword.metrics.similarity import identity, rank_correlation
from whyword.models.contract import Model
from whyword.models.reading import Reading
from whyword.probe.front import Probe, WordTable
from whyword.store.manifest import Manifest
from whyword.store.records import Entry, Record, pack, pack_curve, pack_units
from whyword.text.units import Splitter, Text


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
    units: str | Splitter
    budget: int
    table: WordTable = field(default_factory=dict)

    def signature(self, repeat: bool) -> str:
        """What is asked for a text. One that was finished under the same signature needs no work."""
        manifest = self.manifest
        asked = [
            sorted(method.name for method in self.methods),
            manifest.named(),
            manifest.k,
            manifest.naopc,
            repeat,
        ]
        return hashlib.sha256(json.dumps(asked).encode()).hexdigest()[:8]

    def records(self, model: Model, task: Task) -> Iterator[Record]:
        """The records that the text still lacks, each as soon as it is ready. A fault costs only this text."""
        try:
            for record in self._missing(model, task):
                yield task.known.add({"text": task.key, **record})
        except WhywordError as error:
            yield {"text": task.key, "kind": "failure", "error": str(error)}

    def _missing(self, model: Model, task: Task) -> Iterator[Record]:
        known, fixed = task.known, self.manifest.fixed
        reading = model.read(task.text, self.units)
        target = known.head["target"] if known.head else fixed["target"]
        # The metrics' probe, which all methods share. Each explanation has one of its own.
        shared = Probe(model, reading, target=target, removal=fixed["removal"])
        if known.head is None:
            yield {
                "kind": "text",
                "size": len(shared),
                "spans": pack_units(reading.units),
                "unseen": reading.unseen,
                "outputs": model.outputs.values(shared._whole)[0].tolist(),
                "target": shared.target,
            }
        for method in self.methods if len(shared) else ():
            if method.name not in known.explanations:
                yield self._explanation(method, model, reading, shared.target)
            repeated = task.repeat and method.name in self.manifest.named() and not isinstance(method, Imported)
            if repeated and method.name not in known.repeats:
                again = apply(method, self._probe(model, reading, shared.target, {}), fixed["seed"], stream=1)
                yield {
                    "kind": "repeat",
                    "method": method.name,
                    "identity": identity(known.scores[method.name], again.values),
                    "stability": _or_none(rank_correlation(known.scores[method.name], again.values)),
                }
        yield self._measures(shared, known) | {"covers": self.signature(task.repeat)}

    def _probe(self, model: Model, reading: Reading, target: int, table: WordTable) -> Probe:
        removal, scale = self.manifest.fixed["removal"], self.manifest.fixed["scale"]
        return Probe(model, reading, target=target, removal=removal, scale=scale, budget=self.budget, table=table)

    def _explanation(self, method: Explainer, model: Model, reading: Reading, target: int) -> Record:
        started = time.perf_counter()
        probe = self._probe(model, reading, target, self.table)
        scores = apply(method, probe, self.manifest.fixed["seed"])
        seconds = time.perf_counter() - started - scores.details.get("table_seconds", 0)
        optional = {
            "errors": None if scores.errors is None else pack(scores.errors),
            "phrases": scores.phrases,
            "details": dict(scores.details),
            "notes": scores.notes,
        }
        return {
            "kind": "explanation",
            "method": method.name,
            "scores": pack(scores.values),
            "queries": probe.queries,
            "seconds": round(seconds, 6),
            **{name: value for name, value in optional.items() if value},
        }

    def _measures(self, probe: Probe, known: Entry) -> Record:
        """One record for all methods, so that a resumed run asks the same batches as an unbroken one."""
        model, manifest = probe._model, self.manifest
        second = None
        if removal := manifest.fixed["second_removal"]:
            second = Probe(model, probe._reading, target=probe.target, removal=removal)
        curves = measure_curves(probe, second, known.scores, known.curves, manifest.k, manifest.naopc)
        return {
            "kind": "measures",
            "asked": [manifest.k, manifest.naopc],
            "curves": {
                method: {name: pack_curve(curve) for name, curve in own.items()} for method, own in curves.items()
            },
            "switches": {
                method: switching_count(probe, scores)
                for method, scores in known.scores.items()
                if method not in known.switches and not model.outputs.regression
            },
            "bounds": drop_bounds(probe) if manifest.naopc and len(probe) and not known.bounds else None,
        }


def _or_none(value: float) -> float | None:
    return None if math.isnan(value) else value
