"""Moving all of a model's shortcuts at once, so that every one of them points away from the truth."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from whyword.arrays import Ints, Masks
from whyword.audits.cues.cue import Cue
from whyword.audits.cues.trials import CueTester
from whyword.patterns.editing import without_overlaps
from whyword.text.edits import Edit, apply_edits
from whyword.text.units import Text


class Misled(NamedTuple):
    """For the texts tried: the edits, and whether the model was wrong before and after them."""

    indices: Ints
    edits: list[list[Edit]]
    was_wrong: Masks
    is_wrong: Masks


def misleading_edits(tester: CueTester, shortcuts: Sequence[Cue], index: int, text: Text) -> list[Edit]:
    """Undo the shortcuts toward the text's true outcome, and put in those toward its nearest rival."""
    data = tester.data
    truth = data.truth[index]
    rivals = {cue.outcome for cue in shortcuts if not truth[cue.outcome]}
    nearest_rival = max(rivals, key=lambda outcome: data.predictions.logits[index, outcome], default=None)
    edits: list[Edit] = []
    for cue in shortcuts:
        attempt = None
        if truth[cue.outcome]:
            attempt = tester.attempt(cue, "removal", index, text)
        elif cue.outcome == nearest_rival and not cue.pattern.is_in(text):
            attempt = tester.attempt(cue, "insertion", index, text)
        if attempt:
            edits += attempt.change.edits
    return without_overlaps(edits)


def mislead(tester: CueTester, shortcuts: Sequence[Cue], indices: Ints, texts: Sequence[Text]) -> Misled:
    """`texts` are the audited texts at `indices`, or their beginnings."""
    data = tester.data
    edits = [
        misleading_edits(tester, shortcuts, index, text) for index, text in zip(indices.tolist(), texts, strict=True)
    ]
    before = tester.predictor.predict([data.as_asked(index, text) for index, text in zip(indices, texts, strict=True)])
    after = tester.predictor.predict(list(map(apply_edits, texts, edits)))
    answered = ~(before.failed | after.failed)
    return Misled(
        indices[answered],
        [edits[place] for place in np.flatnonzero(answered)],
        data.mistakes_of(before, indices)[answered],
        data.mistakes_of(after, indices)[answered],
    )
