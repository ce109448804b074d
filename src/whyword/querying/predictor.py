"""A querier's answers to whole texts, read as outcomes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from whyword.arrays import Floats, Ints, Masks
from whyword.errors import WhywordError, quoted_list
from whyword.models.contract import Model
from whyword.querying.outcomes import Outcomes
from whyword.querying.querier import Querier
from whyword.text.units import Span, Text

# A probability of exactly 0 or 1 has no logit. This one lies beyond any that float32 can tell from them.
_LARGEST_LOGIT = 30
# A regression has no logits. At this many to a standard deviation, its values spread as a classifier's logits do.
_LOGITS_PER_DEVIATION = 2
# A forward and a backward pass.
QUERIES_PER_GRADIENT = 2
# The column of a class that the model lacks. What it selects is overwritten.
_LACKING = -1


@dataclass(frozen=True, eq=False)
class Predictions:
    """A model's answers to many texts, each array but `failed` with shape (texts, outcomes).

    `values` are probabilities, or a regression's outputs. A text on which the model `failed` has NaN, and no outcome.
    """

    values: Floats
    logits: Floats
    decided: Masks
    failed: Masks

    def __getitem__(self, rows: Ints | Masks | slice) -> "Predictions":
        return Predictions(self.values[rows], self.logits[rows], self.decided[rows], self.failed[rows])


class Predictor:
    """Asks a model about whole texts, and orders its answers by `outcomes`, which may be another model's.

    A model that `is_earlier` may lack some of their classes. It never gives those.
    """

    def __init__(self, querier: Querier, outcomes: Outcomes, *, is_earlier: bool = False) -> None:
        self.querier = querier
        self.model = querier.model
        self.outcomes = outcomes
        self._columns = match_columns(self.model, outcomes, is_earlier=is_earlier)
        self._lacks = np.equal(self._columns, _LACKING)
        self.lacking_classes = list(compress(outcomes.classes, self._lacks))

    def predict(self, texts: Sequence[Text], advance: Callable[[int], None] = lambda count: None) -> Predictions:
        """Ask the model about the texts. `advance` is told of progress, and a text that fails is marked."""
        outcomes = self.outcomes
        outputs = self.model.outputs
        answers = self.querier.answer(texts, advance)
        with np.errstate(invalid="ignore"):
            values = np.where(self._lacks, 0, outputs.values(answers.raw)[:, self._columns])
            logits = np.where(self._lacks, -_LARGEST_LOGIT, self._logits(answers.raw))
        has_class = (
            values > outcomes.middle if outcomes.regression else answers.decided[:, self._columns] & ~self._lacks
        )

        values, logits = values[:, outcomes.columns], logits[:, outcomes.columns]
        opposite_values = 1 - values if outputs.multilabel else -values
        return Predictions(
            values=np.where(outcomes.opposite, opposite_values, values),
            logits=np.where(outcomes.opposite, -logits, logits),
            decided=outcomes.from_classes(has_class) & ~answers.failed[:, None],
            failed=answers.failed,
        )

    def token_effects(self, texts: Sequence[Text], outcomes: Sequence[int]) -> list[list[tuple[Span, float]]]:
        """For each text, what each token adds to the logit of its outcome. The model must have batched gates."""
        assert self.model.internals is not None
        self.querier.budget.spend(QUERIES_PER_GRADIENT * len(texts))
        classes = self.outcomes.columns[list(outcomes)]
        scales = np.where(self.outcomes.opposite[list(outcomes)], -1.0, 1.0)
        if self.outcomes.regression:
            scales *= _LOGITS_PER_DEVIATION / np.broadcast_to(self.outcomes.spread, len(self._columns))[classes]
        targets = [self._columns[column] for column in classes]
        effects = self.model.internals.token_effects(texts, targets) if texts else []
        return [[(span, scale * effect) for span, effect in row] for scale, row in zip(scales, effects, strict=True)]

    def _logits(self, raw: Floats) -> Floats:
        outputs = self.model.outputs
        if outputs.regression:
            return _LOGITS_PER_DEVIATION * (raw[:, self._columns] - self.outcomes.middle) / self.outcomes.spread
        logits = np.column_stack([outputs.logit(raw, column) for column in self._columns])
        if outputs.kind.endswith("logits"):
            return logits
        return logits.clip(-_LARGEST_LOGIT, _LARGEST_LOGIT)


def match_columns(model: Model, outcomes: Outcomes, *, is_earlier: bool = False) -> list[int]:
    """The model's column for each class, since two models may list the same classes in other orders."""
    has_opposites = model.outputs.regression or model.outputs.multilabel
    if (model.outputs.regression, has_opposites) != (outcomes.regression, outcomes.has_opposites):
        raise WhywordError("The two models cannot be compared: their kinds of output differ.")
    wanted = [name.casefold() for name in outcomes.classes]
    offered = [name.casefold() for name in model.classes]
    if wanted == offered or (outcomes.regression and len(wanted) == len(offered) == 1):
        return list(range(len(wanted)))
    if is_earlier and not outcomes.regression and set(offered) < set(wanted):
        return [offered.index(name) if name in offered else _LACKING for name in wanted]
    differing = [name for name in outcomes.classes if name.casefold() not in offered]
    # A further independent label changes no other's answer.
    if not model.outputs.multilabel:
        differing += [name for name in model.classes if name.casefold() not in wanted]
    if differing:
        raise WhywordError(
            f"The two models have other classes: only one of them has {quoted_list(differing)}. "
            "If they mean the same, give both the same names with classes (--classes)."
        )
    return [offered.index(name) for name in wanted]
