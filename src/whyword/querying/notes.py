"""Warnings about an explanation that follow from the answers already received, so they cost no query."""

import numpy as np

from whyword.arrays import Floats, Ints, Masks
from whyword.models.contract import Capability, Model
from whyword.models.outputs import Target
from whyword.models.parsing import ParsedText
from whyword.models.threshold import describe_threshold
from whyword.querying.masks import MaskedOutputs
from whyword.querying.querier import Querier

# Scores are mostly rounding if this share of the rows moves the logit by less than a few times the model's noise.
_MOST_ROWS = 0.9
_TIMES_THE_NOISE = 3
# A logit that moves by less has not moved: another batch can do that much in float32.
_LEAST_MOVE = 1e-5
# A model shows a cut only if it tells this many versions of the text apart, which a few keywords do not,
_LEAST_DISTINCT_OUTPUTS = 32
# and if it reads at least so many units, and ignores at least so many at the end.
_LEAST_READ_UNITS = 32
_LEAST_IGNORED_UNITS = 10


def describe_answers(
    querier: Querier, masked: MaskedOutputs, parsed: ParsedText, whole_raw: Floats, whole_decided: Masks, target: Target
) -> list[str]:
    """List the warnings that a probe's answers call for, given the whole text's outputs and the explained column."""
    model = querier.model
    notes = querier.caveats(originals=1)
    if (whole_decided != model.outputs.decided(whole_raw)[0]).any():
        predicted = ", ".join(model.classes[column] for column in np.flatnonzero(whole_decided)) or "no label"
        rule = describe_threshold(model.threshold) if model.threshold else "a rule of its own, such as a threshold"
        notes.append(f"The model predicts {predicted} by {rule}, not by its scores alone.")
    # A prompted model's caveats say so themselves.
    if querier.gives_only_labels() and not model.prompted:
        notes.append(
            "The model gave only 0 and 1, so a word scores nothing unless it flips the class. If those are "
            "labels, return probabilities instead. The method for labels is flips, which auto picks."
        )
    if model.rounding and _is_mostly_noise(model.outputs.logit(querier.all_outputs(), target), model.rounding):
        notes.append(
            f"Few words move the logit by much more than its noise of {model.rounding:.2g}, so the order of "
            f"the others is arbitrary. The cause: {model.noise}."
        )
    if not parsed.unseen and _may_hide_limit(model):
        first_removed, raw = masked.first_removed_units()
        (whole_logit,) = model.outputs.logit(whole_raw, target)
        unit = _start_of_ignored_end(first_removed, model.outputs.logit(raw, target), whole_logit)
        if _LEAST_READ_UNITS <= unit <= len(parsed.units) - _LEAST_IGNORED_UNITS:
            notes.append(
                f"Removing words from number {unit + 1:,} ({parsed.words[unit][:30]!r}) on did not move the model, so "
                "it may cut long texts, and scores near the end may mean nothing. A function hides its length "
                "limit: pass the model itself, such as (sentence_encoder, head), or shorten the text."
            )
    return notes


def _is_mostly_noise(logits: Floats, noise: float) -> bool:
    """Whether most logits lie within a few times the noise of the first one, which is the whole text's."""
    moves = abs(logits[1:] - logits[0])
    return len(moves) > 1 and bool(np.quantile(moves, _MOST_ROWS) < _TIMES_THE_NOISE * noise)


def _start_of_ignored_end(first_removed: Ints, logits: Floats, whole_logit: float) -> int:
    """Detect hidden truncation: return the first unit of an ending that has no effect on the model, or else -1."""
    moved = ~np.isclose(logits, whole_logit, rtol=0, atol=_LEAST_MOVE)
    if len(np.unique(np.round(logits[moved] / _LEAST_MOVE))) < _LEAST_DISTINCT_OUTPUTS:
        return -1
    is_in_end = first_removed > first_removed[moved].max()
    if not is_in_end.any() or moved[~is_in_end].mean() < _MOST_ROWS:
        return -1
    return int(first_removed[is_in_end].min())


def _may_hide_limit(model: Model) -> bool:
    """Whether the model may truncate texts unseen. A tokenizer shows its limit, and a vectorizer has none."""
    return not (model.has(Capability.TOKENS) or model.prompted or model.path != "function" or model.vocabulary())
