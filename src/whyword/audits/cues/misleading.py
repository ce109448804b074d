"""Moving all of a model's shortcuts at once, so that every one of them points away from the truth."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from whyword.arrays import Ints, Masks
from whyword.audits.cues.cue import Cue
from whyword.audits.cues.trials import CueTester
from whyword.audits.data import AuditData
from whyword.patterns.editing import without_overlaps
from whyword.text.edits import Edit, apply_edits
from whyword.text.units import Text

# So that a rare shortcut is moved too.
ALWAYS_PUT_IN = 3


class Misled(NamedTuple):
    """For the texts tried: the edits, what the model then decided, and whether it was wrong before and after."""

    indices: Ints
    texts: list[Text]
    edits: list[list[Edit]]
    decided: Masks
    was_wrong: Masks
    is_wrong: Masks


def misleading_edits(tester: CueTester, shortcuts: Sequence[Cue], index: int, text: Text) -> list[Edit]:
    """Undo the shortcuts toward the text's true outcome, and put in some toward its nearest rival."""
    truth = tester.data.truth[index]
    attempts = [tester.plan_attempt(cue, "removal", index, text) for cue in shortcuts if truth[cue.outcome]]
    for cue in _to_put_in(tester.data, shortcuts, index):
        if not cue.pattern.is_in(text):
            attempts.append(tester.plan_attempt(cue, "insertion", index, text))
    return without_overlaps([edit for attempt in attempts if attempt for edit in attempt.change.edits])


def _to_put_in(data: AuditData, shortcuts: Sequence[Cue], index: int) -> list[Cue]:
    """The worst few toward the rival, and all that one real text of the rival holds.

    A real model has dozens, and a text with all of them would be no text that anybody writes.
    """
    rivals = sorted({cue.outcome for cue in shortcuts if not data.truth[index, cue.outcome]})
    if not rivals:
        return []
    rival = max(rivals, key=lambda outcome: data.predictions.logits[index, outcome])
    toward_rival = [cue for cue in shortcuts if cue.outcome == rival]
    donors = np.flatnonzero(data.truth[:, rival])
    donor = donors[index % len(donors)] if len(donors) else -1
    return [cue for place, cue in enumerate(toward_rival) if place < ALWAYS_PUT_IN or donor in cue.holders]


def mislead(tester: CueTester, shortcuts: Sequence[Cue], indices: Ints, texts: Sequence[Text]) -> Misled:
    """`shortcuts` come the worst first. `texts` are the audited texts at `indices`, or their beginnings."""
    data = tester.data
    edits = [
        misleading_edits(tester, shortcuts, index, text) for index, text in zip(indices.tolist(), texts, strict=True)
    ]
    before = tester.predictor.predict([data.as_asked(index, text) for index, text in zip(indices, texts, strict=True)])
    after = tester.predictor.predict(list(map(apply_edits, texts, edits)))
    answered = ~(before.failed | after.failed)
    return Misled(
        indices[answered],
        list(compress(texts, answered)),
        list(compress(edits, answered)),
        after.decided[answered],
        data.mistakes_of(before, indices)[answered],
        data.mistakes_of(after, indices)[answered],
    )
