"""The probe, through which built-in methods, users' methods and metrics all query a model about one text."""

import copy
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from whyword.arrays import Floats, Masks
from whyword.errors import TextError, WhywordError, check_choice
from whyword.models.contract import Capability, Internals, Model
from whyword.models.outputs import Margin, Target
from whyword.models.parsing import ParsedText
from whyword.options import RemovalName
from whyword.querying.masks import MaskedOutputs
from whyword.querying.querier import Budget, Querier
from whyword.querying.settings import ProbeSettings
from whyword.text.units import Text, lone_word

CapabilityName = Literal["classes", "gradients", "gates", "attention", "tokens", "fixed_length"]
# The raw output on each one-word text, which all texts of a run share.
WordTable = dict[Text, Floats]


class Probe:
    """One model bound to one text. An explainer receives it; only whyword builds it.

    Ask for many rows at once. No row is sent to the model twice.

    Attributes
    ----------
    text, words, spans
        The text, its units as strings, and the places where each unit stands.
    classes, prediction, predicted
        The model's classes, their outputs on the whole text, and the columns of those that it decides for.
    target, whole
        The column that is explained, and its output on the whole text.
    budget, queries
        The most rows to spend, and the rows spent so far.
    units, scale, regression, multilabel
        The settings of this explanation, and the model's kind of output.
    coverage
        For a prompted model, the share of its probability that the classes' answers hold.

    Examples
    --------
    >>> import numpy as np, whyword
    >>> def leave_one_out(probe, rng):
    ...     return probe.whole - probe(~np.eye(len(probe), dtype=bool))
    >>> model = lambda texts: [0.9 if "good" in text else 0.4 for text in texts]
    >>> whyword.explain(model, "a good lamp", method=leave_one_out).scores.round(2).tolist()
    [0.0, 0.5, 0.0]
    """

    def __init__(
        self,
        model: Model,
        parsed: ParsedText,
        settings: ProbeSettings,
        table: WordTable | None = None,
        charge_to: Budget | None = None,
        predicted_by: Querier | None = None,
    ) -> None:
        self._model = model
        self._parsed = parsed
        self._settings = settings
        self._word_table = table
        # Each probe has its own querier, since in bfloat16 another text in a batch can move a probability.
        self._querier = Querier(model, Budget(int(settings.budget), parent=charge_to))
        if predicted_by:
            self._querier.take_outputs_of(predicted_by)
        self._masked = MaskedOutputs(self._querier, parsed)
        # For built-in methods: it turns probabilities into classes, by the model's threshold if it has one.
        self.decisions = model.decisions

        self.text = parsed.text
        self.words = parsed.words
        self.spans = parsed.units
        self.units = settings.units
        self.budget = int(settings.budget)
        self.regression = model.outputs.regression
        self.multilabel = model.outputs.multilabel
        self.scale = "logit" if self.regression else settings.scale

        # Alone in its batch, so that the prediction is the same for every method.
        keep_all = np.ones((1, len(self)), bool)
        self._whole_raw = self._raw_outputs(keep_all)
        self._querier.check_answered(self.text)
        self._whole_decided = self._masked.decisions(keep_all, settings)[0]
        self.classes = model.classes
        self.prediction: Floats = model.outputs.values(self._whole_raw)[0]
        self.coverage = float(np.exp(self._whole_raw).sum()) if model.prompted and not model.labels_only else None
        self.predicted: list[int] = np.flatnonzero(self._whole_decided).tolist()
        likeliest = max(self.predicted or range(len(self.classes)), key=lambda column: self._whole_raw[0, column])
        self.target = likeliest if settings.target is None else model.column(settings.target)
        self._explained: Target = self.target
        self.whole = float(self._on_scale(self._whole_raw)[0])

    def __len__(self) -> int:
        return len(self.spans)

    @property
    def queries(self) -> int:
        """The rows spent so far."""
        return self._querier.budget.spent

    @property
    def notes(self) -> list[str]:
        """Caveats on the model's answers so far. They become the explanation's."""
        return self._masked.notes(self._whole_raw, self._whole_decided, self._explained)

    def __call__(self, keep: ArrayLike) -> Floats:
        """Ask for the target's output when only some units remain.

        Parameters
        ----------
        keep : array of bool with shape (rows, units)
            True where a unit stays.

        Returns
        -------
        numpy.ndarray
            For each row, the target's probability or, if the user chose that scale, its logit.

        Examples
        --------
        >>> import whyword
        >>> model = lambda texts: [0.9 if "good" in text else 0.4 for text in texts]
        >>> each_alone = lambda probe, rng: probe([[True, False], [False, True]])
        >>> whyword.explain(model, "good lamp", method=each_alone).scores.round(1).tolist()
        [0.9, 0.4]
        """
        return self._on_scale(self._raw_outputs(keep))

    def outputs(self, keep: ArrayLike) -> Floats:
        """Ask for every class's output when only some units remain.

        Parameters
        ----------
        keep : array of bool with shape (rows, units)
            True where a unit stays.

        Returns
        -------
        numpy.ndarray
            Probabilities, or a regression's values, with shape (rows, classes).

        Examples
        --------
        >>> import whyword
        >>> model = lambda texts: [0.9 if "good" in text else 0.4 for text in texts]
        >>> first_class_alone = lambda probe, rng: probe.outputs([[True, False], [False, True]])[:, 0]
        >>> whyword.explain(model, "good lamp", method=first_class_alone).scores.round(1).tolist()
        [0.1, 0.6]
        """
        return self._values(self._raw_outputs(keep))

    def logits(self, keep: ArrayLike) -> Floats:
        """Ask for the target's logit, whatever the scale.

        Parameters
        ----------
        keep : array of bool with shape (rows, units)
            True where a unit stays.

        Returns
        -------
        numpy.ndarray
            For each row, the logit or a regression's value. It may be infinite.

        Examples
        --------
        >>> import whyword
        >>> model = lambda texts: [0.9 if "good" in text else 0.4 for text in texts]
        >>> logit_alone = lambda probe, rng: probe.logits([[True, False], [False, True]])
        >>> whyword.explain(model, "good lamp", method=logit_alone).scores.round(1).tolist()
        [2.2, -0.4]
        """
        return self._model.outputs.logit(self._raw_outputs(keep), self._explained)

    def switched(self, keep: ArrayLike) -> Masks:
        """Ask whether the prediction changes when only some units remain.

        Parameters
        ----------
        keep : array of bool with shape (rows, units)
            True where a unit stays.

        Returns
        -------
        numpy.ndarray of bool
            For each row, whether the model decides otherwise than on the whole text.

        Examples
        --------
        >>> import whyword
        >>> model = lambda texts: [0.9 if "good" in text else 0.4 for text in texts]
        >>> is_needed = lambda probe, rng: probe.switched([[False, True], [True, False]])
        >>> whyword.explain(model, "good lamp", method=is_needed).scores.round(1).tolist()
        [1.0, 0.0]
        """
        changed = self.decided(keep) != np.isin(np.arange(len(self.classes)), self.predicted)
        return np.asarray(changed[:, self.target] if self.multilabel else changed.any(axis=1))

    def decided(self, keep: ArrayLike) -> Masks:
        """Ask which classes the model gives when only some units remain, by its threshold if it has one.

        Parameters
        ----------
        keep : array of bool with shape (rows, units)
            True where a unit stays.

        Returns
        -------
        numpy.ndarray of bool
            True where a row gets a class, with shape (rows, classes).

        Examples
        --------
        >>> import whyword
        >>> model = lambda texts: [0.9 if "good" in text else 0.4 for text in texts]
        >>> suffices = lambda probe, rng: probe.decided([[True, False], [False, True]])[:, probe.target]
        >>> whyword.explain(model, "good lamp", method=suffices).scores.round(1).tolist()
        [1.0, 0.0]
        """
        return self._masked.decisions(self._as_masks(keep), self._settings)

    def cost(self, keep: ArrayLike) -> int:
        """Count what some masks would cost, without asking the model.

        Parameters
        ----------
        keep : array of bool with shape (rows, units)
            True where a unit stays.

        Returns
        -------
        int
            The most queries that they would add. A mask that has been answered is free.

        Examples
        --------
        >>> import whyword
        >>> model = lambda texts: [0.9 if "good" in text else 0.4 for text in texts]
        >>> def method(probe, rng):
        ...     print(probe.cost([[True, True], [False, True]]))
        ...     return [0] * len(probe)
        >>> _ = whyword.explain(model, "good lamp", method=method)
        1
        """
        return self._masked.count_new(self._as_masks(keep), self._settings)

    def predict(self, texts: Sequence[Text]) -> Floats:
        """Ask about texts that no mask describes. Each is a query.

        Parameters
        ----------
        texts : sequence of str or of (str, str)
            Any texts.

        Returns
        -------
        numpy.ndarray
            Probabilities, or a regression's values, with shape (texts, classes).

        Examples
        --------
        >>> import whyword
        >>> model = lambda texts: [0.9 if "good" in text else 0.4 for text in texts]
        >>> after_very = lambda probe, rng: probe.predict([f"very {word}" for word in probe.words])[:, 1]
        >>> whyword.explain(model, "good lamp", method=after_very).scores.round(1).tolist()
        [0.9, 0.4]
        """
        return self._values(self._querier.outputs(self._model.encode(texts)))

    def under(self, removal: RemovalName) -> "Probe":
        """Probe the same text with another removal.

        Parameters
        ----------
        removal : {"delete", "mask", "unk", "pad", "infill"}
            What it means to remove a unit, as in `explain`.

        Returns
        -------
        Probe
            Its queries count in this probe too.

        Examples
        --------
        >>> import whyword
        >>> model = lambda texts: [0.9 if "good" in text else 0.4 for text in texts]
        >>> each_deleted = lambda probe, rng: probe.under("delete")([[False, True], [True, False]])
        >>> whyword.explain(model, "good lamp", method=each_deleted).scores.round(1).tolist()
        [0.4, 0.9]
        """
        settings = replace(self._settings, removal=removal)
        settings.check(self._model)
        twin = copy.copy(self)
        twin._settings = settings  # noqa: SLF001
        return twin

    def alone(self) -> tuple[Floats, dict[str, float]]:
        """Each word's output as a text by itself, minus that of the empty text.

        A run keeps these for all its texts. They are then no queries, and the second result is their cost.
        """
        texts = [lone_word(word, unit[0].segment, self.text) for word, unit in zip(self.words, self.spans, strict=True)]
        texts.append(lone_word("", 0, self.text))
        if (table := self._word_table) is None:
            cost = {}
            outputs = self._on_scale(self._querier.outputs(self._model.alone(texts)))
        else:
            cost = _fill_word_table(table, self._model, texts)
            outputs = self._on_scale(np.array([table[text] for text in texts]))
        return outputs[:-1] - outputs[-1], cost

    def gradients(self, alphas: ArrayLike) -> tuple[Floats, Floats]:
        """Take gradients along the path from the baseline to the text.

        Parameters
        ----------
        alphas : array of shape (points,)
            Points from the baseline (0) to the text (1). Each is a query.

        Returns
        -------
        outputs : array of shape (points,)
            The target's output at each point.
        slopes : array of shape (points, units)
            Each unit's slope there. A row sums to the output's derivative.

        Examples
        --------
        >>> import torch, whyword
        >>> class Sum(torch.nn.Module):
        ...     def __init__(self):
        ...         super().__init__()
        ...         self.words = torch.nn.Embedding.from_pretrained(torch.tensor([[0.0, 0], [0, 2], [0, 1]]))
        ...     def forward(self, ids):
        ...         return self.words(ids).sum(dim=1)
        >>> tokenize = lambda text: [1 if word == "good" else 2 for word in text.split()]
        >>> model = whyword.load((Sum(), tokenize), outputs="logits")
        >>> slopes_halfway = lambda probe, rng: probe.gradients([0.5])[1][0]
        >>> whyword.explain(model, "good lamp", method=slopes_halfway, scale="logit").scores.tolist()
        [2.0, 1.0]
        """
        points = np.atleast_1d(np.asarray(alphas, dtype=np.float64))
        logits, slopes = self._internals(Capability.GRADIENTS, len(points)).path(self._parsed, points, self._explained)
        if self.scale == "logit":
            return logits, slopes
        sigmoid_slope = expit(logits) * expit(-logits)
        return expit(logits), slopes * sigmoid_slope[:, None]

    def has(self, capability: CapabilityName) -> bool:
        """Ask what the model offers beyond its outputs.

        Parameters
        ----------
        capability : {"gradients", "gates", "attention", "tokens", "classes", "fixed_length"}
            What a method needs.

        Returns
        -------
        bool
            Whether the model has it.

        Examples
        --------
        >>> import whyword
        >>> model = lambda texts: [0.9 if "good" in text else 0.4 for text in texts]
        >>> def method(probe, rng):
        ...     print(probe.has("classes"), probe.has("gradients"))
        ...     return [0] * len(probe)
        >>> _ = whyword.explain(model, "good lamp", method=method)
        True False
        """
        check_choice("capability", capability, [member.name.lower() for member in Capability])
        return self._model.has(Capability[capability.upper()])

    def gates(self, gates: ArrayLike, *, slopes: bool = True) -> tuple[Floats, Floats]:
        """Ask for the target's logit with a gate on the attention toward each unit. It needs a transformer.

        Parameters
        ----------
        gates : array of shape (rows, units)
            From 0, which hides a unit, to 1, which leaves it as it is. Each row is a query.
        slopes : bool, default True
            Whether to compute the slopes. Without, they are zeros and cost nothing.

        Returns
        -------
        logits : array of shape (rows,)
            The target's logit for each row.
        slopes : array of shape (rows, units)
            Its slope along each gate.

        Examples
        --------
        >>> import transformers, whyword
        >>> tokenizer = transformers.BertTokenizer({"[PAD]": 0, "[UNK]": 1, "good": 2, "lamp": 3})
        >>> config = transformers.BertConfig(vocab_size=8, hidden_size=12, num_hidden_layers=1, intermediate_size=8)
        >>> model = whyword.load((transformers.BertForSequenceClassification(config), tokenizer))
        >>> slopes_half_open = lambda probe, rng: probe.gates([[0.5] * len(probe)])[1][0]
        >>> whyword.explain(model, "good lamp", method=slopes_half_open).scores.shape
        (2,)
        """
        rows = np.atleast_2d(np.asarray(gates, dtype=np.float64))
        if rows.shape[1:] != (len(self),) or not ((rows >= 0) & (rows <= 1)).all():
            raise WhywordError(f"Gates lie from 0 to 1, with shape (rows, {len(self)}), but got shape {rows.shape}.")
        return self._internals(Capability.GATES, len(rows)).gates(self._parsed, rows, self._explained, slopes)

    def saliency(self) -> tuple[Floats, Floats]:
        """For each unit, the norm of the logit's gradient at its embeddings, and that gradient times them."""
        return self._internals(Capability.GRADIENTS, 1).saliency(self._parsed, self._explained)

    def attention(self) -> Floats:
        """For each unit, the last layer's attention from the position that the head reads, averaged over heads."""
        return self._internals(Capability.ATTENTION, 1).attention(self._parsed)

    def _internals(self, capability: Capability, queries: int) -> Internals:
        """Return the access to the network's gradients and attention, and count the work as `queries` queries."""
        if self._model.internals is None or not self._model.has(capability):
            raise WhywordError(f"This method needs {capability.value}.")
        self._querier.budget.spend(queries)
        return self._model.internals

    def _values(self, raw: Floats) -> Floats:
        return self._model.outputs.values(raw)

    def _on_scale(self, raw: Floats) -> Floats:
        if self.scale != "logit":
            return self._values(raw)[:, self.target]
        logits = self._model.outputs.logit(raw, self._explained)
        if not np.isfinite(logits).all():
            raise TextError('A probability of exactly 0 or 1 has no logit. Use scale="probability".')
        return logits

    def _raw_outputs(self, keep: ArrayLike) -> Floats:
        return self._masked.outputs(self._as_masks(keep), self._settings)

    def _as_masks(self, keep: ArrayLike) -> Masks:
        masks = np.atleast_2d(np.asarray(keep))
        is_boolean = masks.dtype == bool or np.isin(masks, (0, 1)).all()
        if masks.shape[1:] != (len(self),) or not is_boolean:
            raise WhywordError(
                f"A probe takes true and false with shape (rows, {len(self)}), "
                f"but got {masks.dtype} with shape {masks.shape}."
            )
        return masks.astype(bool, copy=False)


class MarginProbe(Probe):
    """A probe's text as if the model had only two classes, the target and `versus`. It shares the probe's queries.

    Its logit is the margin between the two, and their probabilities sum to 1.
    """

    _explained: Margin

    def __init__(self, probe: Probe, versus: str | int) -> None:
        vars(self).update(vars(probe))
        if self.regression:
            raise WhywordError("versus compares two classes, but this model is a regression. Leave it out.")
        self._explained = Margin(self.target, self._model.column(versus))
        if self._explained.versus == self.target:
            raise TextError(
                f"versus names {self.classes[self.target]!r}, which is the class that is explained. "
                "Name another class, or choose another target."
            )
        self.multilabel = False
        self.prediction = self._values(self._whole_raw)[0]
        self.predicted = np.flatnonzero(self.decided(np.ones(len(self), bool))[0]).tolist()
        self.whole = float(self._on_scale(self._whole_raw)[0])

    def decided(self, keep: ArrayLike) -> Masks:
        has_target, has_rival = super().decided(keep)[:, list(self._explained)].T
        # Where the model takes both classes or neither, the likelier of the two wins.
        wins = np.where(has_target != has_rival, has_target, self.logits(keep) > 0)
        return np.asarray(np.arange(len(self.classes)) == np.where(wins, *self._explained)[:, None])

    def _values(self, raw: Floats) -> Floats:
        margins = self._model.outputs.logit(raw, self._explained)
        values = np.zeros_like(raw)
        values[:, list(self._explained)] = expit(np.column_stack([margins, -margins]))
        return values


def _fill_word_table(table: WordTable, model: Model, texts: Sequence[Text]) -> dict[str, float]:
    """Add the texts that the table lacks, and say what that cost."""
    started = time.perf_counter()
    new_texts = [text for text in dict.fromkeys(texts) if text not in table]
    rows = model.alone(new_texts)
    querier = Querier(model)
    # A network rounds by its batch, so a word's value would depend on the text that first held it.
    batches = [rows] if model.path == "function" else [[row] for row in rows]
    table.update(zip(new_texts, [raw for batch in batches for raw in querier.outputs(batch)], strict=True))
    return {"table_queries": len(new_texts), "table_seconds": time.perf_counter() - started}
