"""Extending a stored run by a new call, provided that the call gives the same results as those before it."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np
from msgspec import structs
from scipy.special import expit

from whyword.errors import TextError, WhywordError
from whyword.evaluation.job import Job
from whyword.evaluation.store.folder import FORMAT, RULES, Item, RunManifest, StoredRun
from whyword.evaluation.store.records import Entry
from whyword.explainers.imported import Imported
from whyword.metrics.deletion import AREA_STEPS
from whyword.models.contract import Model
from whyword.querying.orders import ranking, without_first
from whyword.querying.probe import Probe
from whyword.querying.settings import INFILL

# What gives other results today than under an earlier version of the rules: in every run, and by kind of method.
_CHANGED_IN_EVERY_RUN = {1: ["the splitting of texts at <br />", "the switching point"]}
_CHANGED_METHODS = {1: ["search"], 2: ["auto", "search", "xprob"], 3: ["auto"]}
# Only a few, since every resumed call pays for them.
_SAMPLED_TEXTS = 5
# By precision, how far an output may move on other hardware, and still count as the same model's.
_OUTPUT_TOLERANCE = {"bfloat16": 0.02, "float32": 1e-4, "as given": 1e-5}
# Outputs with words removed get this many times the tolerance. They are not asked in the same batches as before.
_CURVE_TOLERANCE_FACTOR = 10
# Near a probability of 0 or 1, only the logit shows how sure a model is. It may move this far.
_LOGIT_TOLERANCE = 0.05
# Beyond this, a probability in float32 no longer tells the logit.
_MAX_LOGIT = 12


def extend_run(earlier: StoredRun, model: Model, job: Job, items: Sequence[Item]) -> tuple[Job, StoredRun]:
    """The job and the run with what this call adds, or an error that names what it would change. Nothing is written."""
    # A method that has no result yet may still be changed or dropped.
    started = {name: facts for name, facts in earlier.manifest.methods.items() if name in earlier.journal.methods}
    manifest = extend_manifest(structs.replace(earlier.manifest, methods=started), job.manifest)
    # A judge that an earlier call added keeps its masked model.
    masked_model = manifest.judges.get(INFILL) or job.settings.masked_model
    job = replace(job, manifest=manifest, settings=replace(job.settings, masked_model=masked_model))
    stored = earlier._replace(manifest=manifest, items=_merge_items(earlier.items, items))
    _check_same_outputs(model, job, stored)
    _check_same_imports(job, stored)
    return job, stored


def extend_manifest(old: RunManifest, new: RunManifest) -> RunManifest:
    _check_same_algorithms(old)
    for name, old_value, new_value in _settings_to_compare(old, new):
        if old_value != new_value:
            # Two digests would tell the reader nothing, and they cover more than the weights.
            if name == "model weights":
                raise _mismatch_error(f"{name} (or length limit, adapter, template or prompt)")
            raise _mismatch_error(f"{name} ({old_value!r} there, {new_value!r} now)")

    methods = {name: structs.replace(facts, current=False) for name, facts in old.methods.items()}
    for name, facts in new.methods.items():
        # A method stays named or shown if either call made it so.
        first = old.methods.get(name, facts)
        methods[name] = structs.replace(facts, named=facts.named or first.named, hidden=facts.hidden and first.hidden)
    return structs.replace(
        old,
        fixed=new.fixed,
        methods=methods,
        k=sorted({*old.k, *new.k}),
        naopc=old.naopc or new.naopc,
        repeats=max(old.repeats, new.repeats),
        judges=old.judges | new.judges,
        verdict_metric=new.verdict_metric,
        format=FORMAT,
    )


def _mismatch_error(difference: str, item: Item | None = None) -> WhywordError:
    place = f" for the text {str(item.text)[:40]!r}" if item else ""
    return WhywordError(
        f"This folder holds a run that differs in {difference}{place}. Results are never mixed: "
        "restore the setting, or choose another folder."
    )


def _check_same_algorithms(old: RunManifest) -> None:
    """Refuse to continue a run that holds results which this version would compute differently."""
    rules = old.fixed.rules
    changed = [name for name, method in old.methods.items() if method.kind in _CHANGED_METHODS.get(rules, [])]
    changed += _CHANGED_IN_EVERY_RUN.get(rules, [])
    if changed or rules > RULES:
        raise WhywordError(
            f"This run cannot continue, because whyword {old.versions['whyword']} started it and this version differs "
            f"in: {', '.join(changed or ['its methods'])}. Its results still open with `whyword report` or `load_run`. "
            "Evaluate into a new folder, or continue it with that version."
        )


def _settings_to_compare(old: RunManifest, new: RunManifest) -> Iterator[tuple[str, Any, Any]]:
    """The name, the old value and the new value of each setting that decides a run's results."""
    for field in ("precision", "outputs", "classes", "threshold", "weights"):
        yield f"model {field}", getattr(old.model, field), getattr(new.model, field)
    for field, old_value in structs.asdict(structs.replace(old.fixed, rules=new.fixed.rules)).items():
        yield field, old_value, getattr(new.fixed, field)
    for judge in old.judges.keys() & new.judges.keys():
        yield f"the masked model of the judge {judge}", old.judges[judge], new.judges[judge]
    for name, before in old.methods.items():
        after = new.methods.get(name, before)
        yield f"the kind of method called {name}", before.kind, after.kind
        for field in before.settings | after.settings:
            yield f"{name}'s {field}", before.settings.get(field), after.settings.get(field)
        for field, new_digest in zip_longest(before.inner, after.inner.values()):
            yield f"what {name}'s {field or 'settings'} holds", before.inner.get(field), new_digest


def _merge_items(old_items: Sequence[Item], new_items: Sequence[Item]) -> list[Item]:
    """The old rows, then the new ones that they lack. A row may gain a label or a rationale, but not change one."""
    items = list(old_items)
    unmatched_rows = defaultdict(list)
    for row, item in enumerate(old_items):
        unmatched_rows[item.key].append(row)
    for item in new_items:
        if candidates := unmatched_rows[item.key]:
            # A repeated text can carry different labels, in any order.
            match = next((row for row in candidates if _agree(items[row], item)), None)
            if match is None:
                raise _mismatch_error("the label or the rationale", item)
            candidates.remove(match)
            given: dict[str, Any] = {name: value for name, value in item._asdict().items() if value is not None}
            items[match] = items[match]._replace(**given)
        else:
            items.append(item)
    return items


def _agree(old: Item, new: Item) -> bool:
    """Whether the fields that both rows have are equal. A stored tuple comes back as a list, so JSON is compared."""
    pairs = [(old.label, new.label), (old.rationale, new.rationale)]
    return all(first is None or second is None or json.dumps(first) == json.dumps(second) for first, second in pairs)


def _check_same_outputs(model: Model, job: Job, stored: StoredRun) -> None:
    """Ask again for a few recorded results. That shows a changed function, tokenizer or splitter."""
    items = {item.key: item for item in stored.items}
    keys = list(stored.journal.finished_signatures or stored.journal.offsets)
    # Only a long text can show that the length limit has changed.
    longest = sorted(keys, key=lambda key: len(str(items[key].text)))[-1:]
    entries = {key: stored.journal.entry(key) for key in keys[:: len(keys) // _SAMPLED_TEXTS + 1] + longest}
    answered = [key for key in entries if entries[key].text_record]
    errors = []
    for key in answered:
        try:
            if difference := _find_difference(model, job, items[key], entries[key]):
                raise _mismatch_error(difference, items[key])
        except TextError as error:
            errors.append(error)
    if errors and len(errors) == len(answered):
        raise WhywordError(f"Cannot check that this is the run's model: it fails on recorded texts. {errors[0]}")


def _find_difference(model: Model, job: Job, item: Item, entry: Entry) -> str | None:
    """Describe how the model's answers now differ from the text's records, or return None if they agree."""
    recorded = entry.text_record
    assert recorded is not None
    parsed = job.settings.read(model, item.text)
    probe = Probe(model, parsed, replace(job.settings, target=recorded.target, scale="probability"))
    server_rounding = model.rounding if model.path == "server" else 0
    tolerance = max(_OUTPUT_TOLERANCE[model.precision], server_rounding)

    if not np.allclose(probe.prediction, recorded.outputs, rtol=tolerance, atol=tolerance):
        return f"the model's outputs ({np.round(recorded.outputs, 5)} there, {probe.prediction.round(5)} now)"
    if probe.spans != entry.units():
        return "units"
    if recorded.predicted is not None and recorded.predicted != probe.predicted:
        return "the predicted class"
    # Two confident models can agree on whole texts, and differ only when words are removed.
    has_exact_outputs = model.precision != "bfloat16" and not model.rounding
    if entry.curves and has_exact_outputs and not _has_same_curve(probe, entry, _CURVE_TOLERANCE_FACTOR * tolerance):
        return "the model's outputs with words removed"
    return None


def _has_same_curve(probe: Probe, entry: Entry, tolerance: float) -> bool:
    """Whether removing the first method's top units still gives the recorded outputs."""
    method = next(iter(entry.curves))
    curve = entry.curves[method]["top"]
    counts = [count for count in curve if count <= AREA_STEPS]
    new_logits = probe.logits(without_first(ranking(entry.scores[method]), counts))
    old_logits = np.array([curve[count] for count in counts])

    to_outputs = np.asarray if probe.regression else expit
    same_outputs = np.allclose(to_outputs(new_logits), to_outputs(old_logits), rtol=tolerance, atol=tolerance)
    clipped_logits = np.clip([new_logits, old_logits], -_MAX_LOGIT, _MAX_LOGIT)
    largest_logit_change = np.ptp(clipped_logits, axis=0).max()
    return bool(same_outputs and largest_logit_change <= _LOGIT_TOLERANCE)


def _check_same_imports(job: Job, stored: StoredRun) -> None:
    """Refuse imported scores that differ from those recorded for the same text."""
    for method in job.methods:
        if isinstance(method, Imported):
            for item, entry in stored.rows():
                recorded = entry.scores.get(method.name) if item.text in method.scores else None
                if recorded is not None and not np.array_equal(recorded, method.spread(item.text, entry.units())):
                    raise _mismatch_error(f"{method.name}'s scores", item)
