"""Checks that a continued run is the same one, where its manifest cannot tell."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from whyword.errors import TextError, WhywordError
from whyword.evaluation.job import Job
from whyword.evaluation.store.identity import mixing
from whyword.evaluation.store.items import Item
from whyword.evaluation.store.journal import Journal
from whyword.evaluation.store.records import Entry, Head
from whyword.explainers.imported import Imported
from whyword.metrics.deletion import AREA_STEPS
from whyword.models.contract import Model
from whyword.querying.orders import ranking, without_first
from whyword.querying.probe import Probe
from whyword.text.units import Text

_CHECKED_TEXTS = 5
# How far an output may move on other hardware, and still count as the same model's.
_SAME_OUTPUT = {"bfloat16": 0.02, "float32": 1e-4, "as given": 1e-5}
# Beyond this, a probability in float32 no longer tells the logit.
_SUREST_LOGIT = 12


def check_same_outputs(model: Model, job: Job, items: Sequence[Item], journal: Journal) -> None:
    """Ask again for a few recorded results. That shows a changed function, tokenizer or splitter."""
    texts = {item.key: item.text for item in items}
    started = [key for key in journal.started() if key in journal.finished] or journal.started()
    # The longest too, since only that may show another length limit.
    chosen = started[:: len(started) // _CHECKED_TEXTS + 1] + sorted(started, key=lambda key: len(str(texts[key])))[-1:]
    failures, checked = [], False
    for key in dict.fromkeys(chosen):
        if (entry := journal.entry(key)).head:
            try:
                differs = _difference(model, job, texts[key], entry.head, entry)
            except TextError as error:
                failures.append(error)
                continue
            if differs:
                raise mixing(f"{differs} for the text {str(texts[key])[:40]!r}")
            checked = True
    if failures and not checked:
        raise WhywordError(f"Cannot check that this is the run's model: it fails on recorded texts. {failures[0]}")


def _difference(model: Model, job: Job, text: Text, head: Head, entry: Entry) -> str | None:
    probe = Probe(model, job.settings.read(model, text), replace(job.settings, target=head.target, scale="probability"))
    tolerance = max(_SAME_OUTPUT[model.precision], model.rounding if model.path == "server" else 0)
    if not np.allclose(probe.prediction, head.outputs, rtol=tolerance, atol=tolerance):
        return f"the model's outputs ({np.round(head.outputs, 5)} there, {probe.prediction.round(5)} now)"
    if probe.spans != entry.units():
        return "units"
    if head.predicted not in (None, probe.predicted):
        return "the predicted class"
    if not entry.curves or model.precision == "bfloat16" or model.rounding:
        return None
    # Two sure models agree on whole texts. They part where words are missing, or in how sure they are.
    method, curves = next(iter(entry.curves.items()))
    counts = [count for count in curves["top"] if count <= AREA_STEPS]
    now = probe.logits(without_first(ranking(entry.scores[method]), counts))
    then = np.array([curves["top"][count] for count in counts])
    link = np.asarray if probe.regression else expit
    same = np.allclose(link(now), link(then), rtol=10 * tolerance, atol=10 * tolerance)
    as_sure = np.ptp(np.clip([now, then], -_SUREST_LOGIT, _SUREST_LOGIT), axis=0).max() <= 0.05
    return None if same and as_sure else "the model's outputs with words removed"


def check_same_imports(job: Job, items: Sequence[Item], journal: Journal) -> None:
    for method in (method for method in job.methods if isinstance(method, Imported)):
        given = [item for item in items if item.text in method.scores]
        for item, entry in zip(given, journal.entries(item.key for item in given), strict=True):
            recorded = entry.scores.get(method.name)
            if recorded is not None and not np.array_equal(recorded, method.spread(item.text, entry.units())):
                raise mixing(f"{method.name}'s scores for the text {str(item.text)[:40]!r}")
