"""Checks that a continued run is the same one, where its manifest cannot tell."""

from collections.abc import Sequence

import numpy as np

from whyword.errors import ModelError
from whyword.evaluation.job import Job
from whyword.explainers.imported import Imported
from whyword.models.contract import Model
from whyword.store.identity import mixing
from whyword.store.items import Item
from whyword.store.journal import Journal

_CHECKED_TEXTS = 5
# How far an output may move on other hardware, and still count as the same model's.
_SAME_OUTPUT = {"bfloat16": 0.02, "float32": 1e-4, "as given": 1e-5}


def check_same_outputs(model: Model, job: Job, items: Sequence[Item], journal: Journal) -> None:
    """Ask again for a few recorded results. That shows a changed function, tokenizer or splitter."""
    texts = {item.key: item.text for item in items}
    started = [key for key in journal.started() if key in texts]
    # The longest too, since only that may show another length limit.
    chosen = started[:: len(started) // _CHECKED_TEXTS + 1] + sorted(started, key=lambda key: len(str(texts[key])))[-1:]
    for key in dict.fromkeys(chosen):
        if (head := journal.entry(key).head) is None:
            continue
        try:
            outputs = model.predict([texts[key]])[0]
        except ModelError:
            continue
        tolerance = _SAME_OUTPUT[model.precision]
        if not np.allclose(outputs, head.outputs, rtol=tolerance, atol=tolerance):
            differs = f"the model's outputs ({np.round(head.outputs, 5)} there, {outputs.round(5)} now)"
        elif model.read(texts[key], job.settings.units).units != journal.entry(key).units():
            differs = "units"
        else:
            continue
        raise mixing(f"{differs} for the text {str(texts[key])[:40]!r}")


def check_same_imports(job: Job, items: Sequence[Item], journal: Journal) -> None:
    for method in (method for method in job.methods if isinstance(method, Imported)):
        given = [item for item in items if item.text in method.scores]
        for item, entry in zip(given, journal.entries(item.key for item in given), strict=True):
            recorded = entry.scores.get(method.name)
            if recorded is not None and not np.array_equal(recorded, method.spread(item.text, entry.units())):
                raise mixing(f"{method.name}'s scores for the text {str(item.text)[:40]!r}")
