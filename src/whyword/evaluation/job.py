"""The work on one text, which is the same in this process and on a worker."""

import hashlib
import json
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, cast

from whyword.errors import LimitError, TextError, WhywordError, describe_error
from whyword.evaluation.store import records
from whyword.evaluation.store.folder import RunManifest
from whyword.evaluation.store.records import Entry, Record, pack_array
from whyword.explainers.contract import Budgeted, Explainer, max_queries, run_method, to_json_data
from whyword.explainers.imported import Imported
from whyword.metrics.agreement import rank_correlation, share_of_differing_scores
from whyword.metrics.catalogue import judge_metric_name
from whyword.metrics.deletion import AREA_STEPS
from whyword.metrics.measuring import drop_bounds, max_measuring_queries, measure_curves, switching_count
from whyword.models.contract import Model
from whyword.options import RemovalName
from whyword.querying.probe import Probe, WordTable
from whyword.querying.settings import ProbeSettings
from whyword.text.units import Text, split_spans

# Stored runs hold signatures of this length.
_SIGNATURE_DIGITS = 8
# Times are stored to the microsecond.
_SECONDS_DECIMALS = 6


class Task(NamedTuple):
    """One text to work on."""

    key: str
    text: Text
    # Whether to explain the text twice, for identity and stability.
    repeat: bool
    # What is recorded about the text so far. It grows as the work goes on.
    entry: Entry


@dataclass(frozen=True)
class Job:
    """What one call of `evaluate` asks for every text."""

    manifest: RunManifest
    methods: Sequence[Explainer]
    settings: ProbeSettings
    # The model's outputs on single words, which all texts share.
    word_table: WordTable = field(default_factory=dict)

    def signature(self, repeat: bool) -> str:
        """A digest of what is asked for a text. One that was finished under the same signature needs no work."""
        manifest = self.manifest
        method_names = sorted(method.name for method in self.methods)
        request = [method_names, manifest.named_methods(), manifest.k, manifest.naopc, repeat, *sorted(manifest.judges)]
        return hashlib.sha256(json.dumps(request).encode()).hexdigest()[:_SIGNATURE_DIGITS]

    def max_queries(self, text: Text, repeat: bool) -> int:
        """The most queries that the text can cost a model that reads strings. The model is not asked."""
        manifest = self.manifest
        units = "words" if self.settings.units == "tokens" else self.settings.units
        unit_count = len(split_spans(text, units))
        explaining = sum(max_queries(method, unit_count, self.settings.budget) for method in self.methods)
        if repeat:
            explaining *= 2
        judging = len(manifest.judges) * len(self.methods) * min(unit_count, AREA_STEPS)
        measuring = max_measuring_queries(unit_count, len(self.methods), manifest.k, manifest.naopc)
        return explaining + judging + measuring

    def compute_records(self, model: Model, task: Task) -> Iterator[Record]:
        """The records that the text still lacks, each as soon as it is ready. A fault costs only this text."""
        try:
            for record in self._compute_missing_records(model, task):
                # The later steps read the earlier records from the entry.
                task.entry.add(record)
                yield record
        except LimitError:
            raise
        except Exception as error:
            is_setup_fault = isinstance(error, WhywordError) and not isinstance(error, TextError)
            yield records.FailureRecord(task.key, describe_error(error), setup=is_setup_fault)

    def _compute_missing_records(self, model: Model, task: Task) -> Iterator[Record]:
        entry = task.entry
        parsed = self.settings.read(model, task.text)
        # All methods share the metrics' probe, while each explanation gets a new one.
        target = entry.text_record.target if entry.text_record else self.settings.target
        metrics_probe = Probe(model, parsed, replace(self.settings, target=target, scale="probability"))
        settings = replace(self.settings, target=metrics_probe.target)
        for method in self.methods:
            if isinstance(method, Budgeted):
                # This refuses a text that is too long for one method before any other has worked on it.
                method.budget_for(metrics_probe)
        if entry.text_record is None:
            yield records.TextRecord(
                task.key,
                size=len(metrics_probe),
                spans=records.pack_units(parsed.units),
                unseen=list(parsed.unseen),
                predicted=metrics_probe.predicted if model.decide or model.threshold else None,
                outputs=metrics_probe.prediction.tolist(),
                target=metrics_probe.target,
            )
        for method in self.methods if parsed.units else ():
            if method.name not in entry.explanations:
                start_time = time.perf_counter()
                yield self._explain(task, method, Probe(model, parsed, settings, self.word_table), start_time)
            can_repeat = self.manifest.methods[method.name].named and not isinstance(method, Imported)
            if task.repeat and can_repeat and method.name not in entry.repeats:
                yield self._explain_again(task, method, Probe(model, parsed, settings, table={}))
        yield self._measure(task, metrics_probe)

    def _explain(self, task: Task, method: Explainer, probe: Probe, start_time: float) -> Record:
        scores = run_method(method, probe, self.settings.seed)
        # The word table serves all texts, so the time to fill it is counted apart.
        seconds = time.perf_counter() - start_time - scores.details.get("table_seconds", 0)
        return records.ExplanationRecord(
            task.key,
            method=method.name,
            scores=pack_array(scores.values),
            queries=probe.queries,
            seconds=round(seconds, _SECONDS_DECIMALS),
            errors=None if scores.errors is None else pack_array(scores.errors),
            phrases=list(scores.phrases),
            details=to_json_data(dict(scores.details)),
            notes=to_json_data(list(scores.notes)),
        )

    def _explain_again(self, task: Task, method: Explainer, probe: Probe) -> Record:
        """Explain the text again with new random numbers, and compare the two explanations."""
        first_scores = task.entry.scores[method.name]
        second_scores = run_method(method, probe, self.settings.seed, stream=1).values
        identity = share_of_differing_scores(first_scores, second_scores)
        stability = rank_correlation(first_scores, second_scores)
        return records.RepeatRecord(task.key, method.name, identity, None if math.isnan(stability) else stability)

    def _measure(self, task: Task, probe: Probe) -> Record:
        """Measure all methods' deletion curves together, so that a resumed run sends the same batches."""
        manifest, entry = self.manifest, task.entry
        removals = {judge_metric_name(removal): removal for removal in manifest.judges}
        if manifest.fixed.second_removal:
            removals["second"] = manifest.fixed.second_removal
        judge_probes = {curve: probe.under(cast(RemovalName, removal)) for curve, removal in removals.items()}
        new_curves = measure_curves(probe, judge_probes, entry.scores, entry.curves, manifest.k, manifest.naopc)
        packed_curves = {
            method: {name: (list(curve), pack_array(list(curve.values()))) for name, curve in curves.items()}
            for method, curves in new_curves.items()
        }
        switches = {
            method: switching_count(probe, scores)
            for method, scores in entry.scores.items()
            if not probe.regression and method not in entry.switches
        }
        needs_bounds = manifest.naopc and len(probe) > 0 and not entry.bounds
        return records.MeasuresRecord(
            task.key,
            asked=(manifest.k, manifest.naopc),
            curves=packed_curves,
            switches=switches,
            bounds=drop_bounds(probe) if needs_bounds else None,
            covers=self.signature(task.repeat),
        )
