"""The model's outputs for one text with some of its units removed, and the warnings that these call for."""

from collections import defaultdict

import numpy as np

from whyword.arrays import Floats, Masks
from whyword.models.contract import Capability
from whyword.models.outputs import Target, describe_threshold
from whyword.models.parsing import ParsedText
from whyword.querying.querier import Querier
from whyword.querying.settings import ProbeSettings

# Rows are built only so many characters and rows at a time, so that memory does not grow with the budget.
_CHUNK_CHARACTERS = 1_000_000
_CHUNK_ROWS = 8192

# Scores are mostly rounding if this share of the rows moves the logit by less than a few times the model's noise.
_MOST_ROWS = 0.9
_TIMES_NOISE = 3
# A logit that moves by less has not moved: another batch can do that much in float32.
_LEAST_MOVE = 1e-5
# A model shows a cut only if it tells this many versions of the text apart, which a few keywords do not,
_LEAST_DISTINCT_OUTPUTS = 32
# and if it reads at least so many units, and ignores at least so many at the end.
_LEAST_READ_UNITS = 32
_LEAST_IGNORED_UNITS = 10


class MaskedOutputs:
    """Turns masks into rows for a querier. It remembers each mask, since building a row can cost more than asking."""

    def __init__(self, querier: Querier, parsed: ParsedText) -> None:
        self._querier = querier
        self._parsed = parsed
        self._outputs: dict[str, dict[bytes, Floats]] = defaultdict(dict)
        characters = sum(span.end - span.start + 1 for unit in parsed.units for span in unit)
        self._chunk_size = min(_CHUNK_CHARACTERS // (characters + 1) + 1, _CHUNK_ROWS)

    def outputs(self, keep: Masks, settings: ProbeSettings) -> Floats:
        """Raw outputs with shape (masks, classes)."""
        model = self._querier.model
        cached = self._outputs[settings.removal]
        keys = _mask_keys(keep)
        index_of_new = {key: index for index, key in enumerate(keys) if key not in cached}
        new = np.array(list(index_of_new.values()), int)
        # Sorted, so that each chunk holds rows of like length.
        new = new[np.argsort(keep.sum(axis=1)[new], kind="stable")]
        for start in range(0, len(new), self._chunk_size):
            chunk = new[start : start + self._chunk_size]
            raw = self._querier.outputs(settings.rows(model, self._parsed, keep[chunk]))
            cached.update(zip((keys[index] for index in chunk), raw, strict=True))
        return np.array([cached[key] for key in keys]).reshape(-1, len(model.classes))

    def decisions(self, keep: Masks, settings: ProbeSettings) -> Masks:
        """The classes that the model gives each mask."""
        model = self._querier.model
        decided = model.decisions(model.outputs.values(self.outputs(keep, settings)))
        if model.decide is None:
            return decided
        for start in range(0, len(keep), self._chunk_size):
            chunk = slice(start, start + self._chunk_size)
            decided[chunk] = self._querier.decisions(settings.rows(model, self._parsed, keep[chunk]))
        return decided

    def count_new(self, keep: Masks, settings: ProbeSettings) -> int:
        """How many different masks among these have not been asked."""
        return len(set(_mask_keys(keep)) - self._outputs[settings.removal].keys())

    def notes(self, whole_raw: Floats, whole_decided: Masks, target: Target) -> list[str]:
        """Warnings on the answers so far, given the whole text's and the explained column. They cost no query."""
        querier, model, words = self._querier, self._querier.model, self._parsed.words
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
        if model.rounding:
            whole_logit, *logits = model.outputs.logit(querier.all_outputs(), target)
            if len(logits) > 1 and np.quantile(abs(logits - whole_logit), _MOST_ROWS) < _TIMES_NOISE * model.rounding:
                notes.append(
                    f"Few words move the logit by much more than its noise of {model.rounding:.2g}, so the order of "
                    f"the others is arbitrary. The cause: {model.noise}."
                )
        if _LEAST_READ_UNITS <= (unit := self._hidden_cut(whole_raw, target)) <= len(words) - _LEAST_IGNORED_UNITS:
            notes.append(
                f"Removing words from number {unit + 1:,} ({words[unit][:30]!r}) on did not move the model, so "
                "it may cut long texts, and scores near the end may mean nothing. A function hides its length "
                "limit: pass the model itself, such as (sentence_encoder, head), or shorten the text."
            )
        return notes

    def _hidden_cut(self, whole_raw: Floats, target: Target) -> int:
        """Detect a function that truncates texts: return the first unit of an ending without effect, or else -1."""
        model, size = self._querier.model, len(self._parsed.units)
        # A tokenizer shows its limit, and a vectorizer has none.
        shows_limit = self._parsed.unseen or model.has(Capability.TOKENS) or model.prompted or model.path != "function"
        if shows_limit or not size or model.vocabulary():
            return -1
        keys, raw = zip(*(entry for cached in self._outputs.values() for entry in cached.items()), strict=True)
        # The mask of the whole text removes nothing, which the added 0 puts past the last unit.
        masks = (np.unpackbits(np.frombuffer(key + b"\0", np.uint8)) for key in keys)
        first_removed = np.array([keep.argmin() for keep in masks])
        logits = model.outputs.logit(np.array(raw), target)[first_removed < size]
        first_removed = first_removed[first_removed < size]

        moved = ~np.isclose(logits, model.outputs.logit(whole_raw, target), rtol=0, atol=_LEAST_MOVE)
        if len(np.unique(np.round(logits[moved] / _LEAST_MOVE))) < _LEAST_DISTINCT_OUTPUTS:
            return -1
        is_in_end = first_removed > first_removed[moved].max()
        if not is_in_end.any() or moved[~is_in_end].mean() < _MOST_ROWS:
            return -1
        return int(first_removed[is_in_end].min())


def _mask_keys(keep: Masks) -> list[bytes]:
    return [packed.tobytes() for packed in np.packbits(keep, axis=1)]
