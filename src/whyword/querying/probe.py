"""The probe as explainers and metrics see it. Ours have nothing that a user's own lacks."""

import copy
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from whyword.arrays import Floats, Masks
from whyword.errors import TextError, WhywordError, check_choice
from whyword.models.contract import Capability, Internals, Model
from whyword.models.parsing import ParsedText
from whyword.querying.queries import Queries, WordTable, fill
from whyword.querying.settings import ProbeSettings
from whyword.text.units import Text, from_segments, segments


class Probe:
    """One model bound to one text. An explainer receives it; only whyword builds it.

    `keep` is a boolean array with shape (rows, units), true where a unit stays. No row is sent twice.
    `words` and `spans` describe the units, `target` is the column explained, `whole` is its output on the
    whole text, `budget` is the most rows to spend, and `queries` counts those spent.
    """

    def __init__(
        self, model: Model, reading: ParsedText, settings: ProbeSettings, table: WordTable | None = None
    ) -> None:
        self._model, self._reading, self._settings, self._table = model, reading, settings, table
        self._queries = Queries(model, reading)
        self.text, self.words, self.spans, self.units = reading.text, reading.words, reading.units, settings.units
        self.budget, self.rules = int(settings.budget), settings.rules
        self.regression, self.multilabel = model.outputs.regression, model.outputs.multilabel
        self.scale = "logit" if self.regression else settings.scale
        # Alone in its batch, so that the prediction is the same for every method.
        self._whole = self._masked(np.ones(len(self), bool))
        self.classes = model.classes
        self.prediction: Floats = model.outputs.values(self._whole)[0]
        # The share of a prompted model's probability that its classes' answers hold.
        self.coverage = float(np.exp(self._whole).sum()) if model.prompted else None
        self._decided = self._queries.decided(np.ones((1, len(self)), bool), settings.removing)[0]
        self.predicted: list[int] = np.flatnonzero(self._decided).tolist()
        likeliest = max(self.predicted or range(len(self.classes)), key=self._whole[0].__getitem__)
        self.target = likeliest if settings.target is None else model.column(settings.target)
        self.whole = float(self._scaled(self._whole)[0])

    def __len__(self) -> int:
        return len(self.spans)

    @property
    def queries(self) -> int:
        return self._queries.count

    @queries.setter
    def queries(self, count: int) -> None:
        self._queries.count = count

    @property
    def notes(self) -> list[str]:
        """Caveats on the model's answers so far. They become the explanation's."""
        notes = self._queries.caveats()
        if (self._decided != self._model.outputs.decided(self._whole)[0]).any():
            predicted = ", ".join(self.classes[column] for column in self.predicted) or "no label"
            notes.append(
                f"The model predicts {predicted} by a rule of its own, such as a threshold, not by its scores."
            )
        if self._queries.only_labels():
            notes.append(
                "The model gave only 0 and 1, so a word scores nothing unless it flips the class. If those are "
                "labels, return probabilities instead."
            )
        if self._queries.swamped(self.target):
            notes.append(
                f"Few words move the logit by much more than its noise of {self._model.rounding:.2g}, so the order of "
                f"the others is chance. The cause: {self._model.noise}."
            )
        return notes

    def __call__(self, keep: ArrayLike) -> Floats:
        """The target's output for each mask: its probability or, if the user chose that scale, its logit."""
        return self._scaled(self._masked(keep))

    def outputs(self, keep: ArrayLike) -> Floats:
        """Every class's probability for each mask, with shape (rows, classes)."""
        return self._model.outputs.values(self._masked(keep))

    def logits(self, keep: ArrayLike) -> Floats:
        """The target's logit (or a regression's value) for each mask, whatever the scale. It may be infinite."""
        return self._model.outputs.logit(self._masked(keep), self.target)

    def switched(self, keep: ArrayLike) -> Masks:
        """Whether each mask changes the prediction."""
        changed = self._queries.decided(self._checked(keep), self._settings.removing) != self._decided
        return np.asarray(changed[:, self.target] if self.multilabel else changed.any(axis=1))

    def cost(self, keep: ArrayLike) -> int:
        """The most queries that these masks would add."""
        return self._queries.unasked(self._checked(keep), self._settings.removing)

    def predict(self, texts: Sequence[Text]) -> Floats:
        """Every class's probability for texts that no mask describes. Each is a query."""
        return self._model.outputs.values(self._queries.direct(self._model.encode(texts)))

    def under(self, removal: str) -> "Probe":
        """This probe with another removal. Its queries count here too."""
        settings, other = replace(self._settings, removal=removal), copy.copy(self)
        settings.check(self._model)
        other._settings = settings  # noqa: SLF001
        return other

    def alone(self) -> tuple[Floats, dict[str, float]]:
        """Each word's output as a text of its own, minus that of the empty text.

        A run keeps these for all its texts. They are then no queries, and the second result is their cost.
        """
        places = [*zip(self.words, (unit[0].segment for unit in self.spans), strict=True), ("", 0)]
        parts = range(len(segments(self.text)))
        texts = [from_segments([word if part == segment else "" for part in parts]) for word, segment in places]
        if self._table is None:
            cost, raw = {}, self._queries.direct(self._model.alone(texts))
        else:
            cost, raw = fill(self._table, self._model, texts), np.array([self._table[text] for text in texts])
        outputs = self._scaled(raw)
        return outputs[:-1] - outputs[-1], cost

    def gradients(self, alphas: ArrayLike) -> tuple[Floats, Floats]:
        """The target's output at points from the baseline (0) to the text (1), and each unit's slope there.

        The slopes have shape (points, units), and a row sums to the output's derivative. A point is a query.
        """
        points = np.atleast_1d(np.asarray(alphas, dtype=np.float64))
        logits, slopes = self._inside(Capability.GRADIENTS, len(points)).path(self._reading, points, self.target)
        if self.scale == "logit":
            return logits, slopes
        return expit(logits), slopes * (expit(logits) * expit(-logits))[:, None]

    def has(self, capability: str) -> bool:
        """Whether the model has "gradients", "gates", "attention", "tokens", "classes" or "fixed_length"."""
        check_choice("capability", capability, [known.name.lower() for known in Capability])
        return self._model.has(Capability[capability.upper()])

    def gates(self, gates: ArrayLike, *, slopes: bool = True) -> tuple[Floats, Floats]:
        """The target's logit with a gate from 0 to 1 on the attention toward each unit, and its slope along each gate.

        `gates` has shape (rows, units), and a row is a query. Without `slopes`, they are zeros and cost nothing.
        """
        rows = np.atleast_2d(np.asarray(gates, dtype=np.float64))
        if rows.shape[1:] != (len(self),) or not ((rows >= 0) & (rows <= 1)).all():
            raise WhywordError(f"Gates lie from 0 to 1, with shape (rows, {len(self)}), but got shape {rows.shape}.")
        return self._inside(Capability.GATES, len(rows)).gates(self._reading, rows, self.target, slopes)

    def saliency(self) -> tuple[Floats, Floats]:
        """For each unit, the norm of the logit's gradient at its embeddings, and that gradient times them."""
        return self._inside(Capability.GRADIENTS, 1).saliency(self._reading, self.target)

    def attention(self) -> Floats:
        """For each unit, the last layer's attention from the position that the head reads, averaged over heads."""
        return self._inside(Capability.ATTENTION, 1).attention(self._reading)

    def _inside(self, capability: Capability, queries: int) -> Internals:
        if self._model.internals is None or not self._model.has(capability):
            raise WhywordError(f"This method needs {capability.value}.")
        self.queries += queries
        return self._model.internals

    def _scaled(self, raw: Floats) -> Floats:
        if self.scale != "logit":
            return self._model.outputs.values(raw)[:, self.target]
        logits = self._model.outputs.logit(raw, self.target)
        if not np.isfinite(logits).all():
            raise TextError('A probability of exactly 0 or 1 has no logit. Use scale="probability".')
        return logits

    def _masked(self, keep: ArrayLike) -> Floats:
        return self._queries.masked(self._checked(keep), self._settings.removing)

    def _checked(self, keep: ArrayLike) -> Masks:
        masks = np.atleast_2d(np.asarray(keep))
        if masks.shape[1:] != (len(self),) or (masks.dtype != bool and not np.isin(masks, (0, 1)).all()):
            raise WhywordError(
                f"A probe takes true and false with shape (rows, {len(self)}), "
                f"but got {masks.dtype} with shape {masks.shape}."
            )
        return masks.astype(bool, copy=False)
