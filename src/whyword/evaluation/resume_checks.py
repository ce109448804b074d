"""Detects changes that a manifest cannot show, such as an edited function, before a run is continued."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from whyword.errors import TextError, WhywordError
from whyword.evaluation.job import Job
from whyword.evaluation.store.identity import mismatch_error
from whyword.evaluation.store.items import Item, quote_text
from whyword.evaluation.store.journal import Journal
from whyword.evaluation.store.records import Entry
from whyword.explainers.imported import Imported
from whyword.metrics.deletion import AREA_STEPS
from whyword.models.contract import Model
from whyword.querying.orders import ranking, without_first
from whyword.querying.probe import Probe
from whyword.text.units import Text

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


def check_same_outputs(model: Model, job: Job, items: Sequence[Item], journal: Journal) -> None:
    """Ask again for a few recorded results. That shows a changed function, tokenizer or splitter."""
    texts = {item.key: item.text for item in items}
    errors = []
    any_checked = False
    for key in _sample_keys(journal, texts):
        entry = journal.entry(key)
        if entry.text_record is None:
            continue
        try:
            difference = _find_difference(model, job, texts[key], entry)
        except TextError as error:
            errors.append(error)
            continue
        if difference:
            raise mismatch_error(f"{difference} for the text {quote_text(texts[key])}")
        any_checked = True
    if errors and not any_checked:
        raise WhywordError(f"Cannot check that this is the run's model: it fails on recorded texts. {errors[0]}")


def _sample_keys(journal: Journal, texts: Mapping[str, Text]) -> list[str]:
    """Pick a few evenly spaced texts and the longest one, preferring texts that are finished."""
    keys = list(journal.finished_signatures) or journal.recorded_keys()
    # Only a long text can show that the length limit has changed.
    longest = sorted(keys, key=lambda key: len(str(texts[key])))[-1:]
    return list(dict.fromkeys(keys[:: len(keys) // _SAMPLED_TEXTS + 1] + longest))


def _find_difference(model: Model, job: Job, text: Text, entry: Entry) -> str | None:
    """Describe how the model's answers now differ from the text's records, or return None if they agree."""
    recorded = entry.text_record
    assert recorded is not None
    parsed = job.settings.read(model, text)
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


def check_same_imports(job: Job, items: Sequence[Item], journal: Journal) -> None:
    """Refuse imported scores that differ from those recorded for the same text."""
    for method in job.methods:
        if not isinstance(method, Imported):
            continue
        scored_items = [item for item in items if item.text in method.scores]
        entries = journal.entries(item.key for item in scored_items)
        for item, entry in zip(scored_items, entries, strict=True):
            recorded = entry.scores.get(method.name)
            if recorded is not None and not np.array_equal(recorded, method.spread(item.text, entry.units())):
                raise mismatch_error(f"{method.name}'s scores for the text {quote_text(item.text)}")
