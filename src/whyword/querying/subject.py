"""What a model says to whole texts, none asked twice, and all counted."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from whyword.arrays import Floats, Masks
from whyword.errors import WhywordError, blame, quoted_list
from whyword.models.contract import Model
from whyword.querying.sides import Sides
from whyword.text.edits import Edit, apply_edits
from whyword.text.units import Text

_CHUNK = 128
# A probability of exactly 0 or 1 has no logit.
_SUREST_LOGIT = 30


class Answers(NamedTuple):
    """Each with shape (texts, sides). `values` are probabilities, or a regression's outputs."""

    values: Floats
    logits: Floats
    decided: Masks


class Subject:
    def __init__(self, model: Model, sides: Sides) -> None:
        self.model, self.sides = model, sides
        self.queries = 0
        self._order = _matched(model, sides)
        self._known: dict[Text, tuple[Floats, Masks]] = {}

    def learn(self, texts: Sequence[Text], advance: Callable[[int], None] = lambda _: None) -> None:
        model = self.model
        new = sorted((text for text in dict.fromkeys(texts) if text not in self._known), key=len)
        advance(len(texts) - len(new))
        for start in range(0, len(new), _CHUNK):
            chunk = new[start : start + _CHUNK]
            rows = model.encode(chunk)
            raw = model.run(rows)
            with blame("The model"):
                decided = model.decide(rows) if model.decide else model.outputs.decided(raw)
            self._known.update(zip(chunk, zip(raw[:, self._order], decided[:, self._order], strict=True), strict=True))
            self.queries += len(chunk)
            advance(len(chunk))

    def ask(self, texts: Sequence[Text]) -> Answers:
        self.learn(texts)
        sides, outputs = self.sides, self.model.outputs
        shape = len(texts), len(sides.classes)
        raw = np.array([self._known[text][0] for text in texts], np.float64).reshape(shape)
        decided = np.array([self._known[text][1] for text in texts], bool).reshape(shape)
        if sides.regression:
            # Two to a standard deviation, so that its logits spread as a classifier's do.
            logits, decided = 2 * (raw - sides.middle) / sides.spread, raw > sides.middle
        else:
            logits = np.column_stack([outputs.logit(raw, column) for column in range(shape[1])])
            logits = logits if outputs.kind.endswith("logits") else logits.clip(-_SUREST_LOGIT, _SUREST_LOGIT)
        values = outputs.values(raw)[:, sides.columns] * sides.signs + (outputs.multilabel & (sides.signs < 0))
        return Answers(values, logits[:, sides.columns] * sides.signs, sides.of(decided))

    def caveats(self, texts: Sequence[Text]) -> list[str]:
        """The model's own, on texts that it has answered."""
        if not self.model.prompted:
            return []
        raw = np.array([self._known[text][0] for text in texts])[:, np.argsort(self._order)]
        return self.model.caveats(self.model.encode(texts), raw, len(texts))

    def seen(self, text: Text) -> Text:
        """The text without what lies past the model's length limit, which a removal would pull into view."""
        unseen = self.model.read(text, lambda part: [(0, len(part))] if part else []).unseen
        return apply_edits(text, [Edit(span.start, span.end, "", "", span.segment) for span in unseen])


def _matched(model: Model, sides: Sides) -> list[int]:
    """The model's column for each class, since two models may list the same classes in other orders."""
    ours, theirs = ([name.casefold() for name in names] for names in (sides.classes, model.classes))
    alike = (model.outputs.regression, model.outputs.regression or model.outputs.multilabel)
    if alike != (sides.regression, sides.paired):
        raise WhywordError("The two models cannot be compared: their kinds of output differ.")
    if ours == theirs or (sides.regression and len(ours) == len(theirs) == 1):
        return list(range(len(ours)))
    if sorted(ours) != sorted(theirs):
        raise WhywordError(
            f"The two models have other classes: {quoted_list(sides.classes)} against {quoted_list(model.classes)}. "
            "If they mean the same, give both the same names with classes (--classes)."
        )
    return [theirs.index(name) for name in ours]
