"""Zero-shot classification: an entailment (NLI) model reads the text beside one hypothesis per class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import softmax

from whyword.arrays import Floats, Ints
from whyword.errors import WhywordError
from whyword.models.adapters.function import FunctionModel
from whyword.models.adapters.transformer import TransformerModel
from whyword.models.contract import Capability, digest
from whyword.models.outputs import Margin, Outputs, Target
from whyword.models.parsing import NO_UNIT, ParsedText, parse_visible
from whyword.models.tokens.internals import Objective
from whyword.text.units import Splitter, Text


class ZeroShotModel(FunctionModel):
    """Scores classes as transformers' zero-shot pipeline does. `template` turns a class into its hypothesis."""

    def __init__(self, nli_model: TransformerModel, classes: Sequence[str], template: str, multilabel: bool) -> None:
        is_entailment = [name.lower().startswith("entail") for name in nli_model.classes]
        if not any(is_entailment):
            raise WhywordError(f"A zero-shot model needs an entailment class, but has: {', '.join(nli_model.classes)}.")
        outputs = Outputs("multilabel_logits" if multilabel or len(classes) == 1 else "logits")
        super().__init__(self._class_logits, f"{nli_model.name} (zero-shot)", outputs, classes, None)
        self.precision = nli_model.precision
        self.path = nli_model.path
        self.device = nli_model.device
        self.rounding = nli_model.rounding
        self._nli_model = nli_model
        self._entailment_column = is_entailment.index(True)
        self._hypotheses = [template.format(name) for name in classes]
        self.internals = _Gates(nli_model, self._hypotheses, self._to_class_logit, outputs)  # type: ignore[assignment]

    def _class_logits(self, texts: list[str]) -> Floats:
        pairs = [(text, hypothesis) for text in texts for hypothesis in self._hypotheses]
        nli_logits = self._nli_model.run(self._nli_model.encode(pairs))
        by_text_and_class = nli_logits.reshape(len(texts), len(self._hypotheses), -1)
        return np.asarray(self._to_class_logit(by_text_and_class))

    def _to_class_logit(self, nli_logits: Any) -> Any:
        """The entailment logit, less that of contradiction for independent labels. Takes an array or a tensor."""
        entailment = nli_logits[..., self._entailment_column]
        if not self.outputs.multilabel:
            return entailment
        contradiction_column = -1 if self._entailment_column == 0 else 0
        return entailment - nli_logits[..., contradiction_column]

    def check_unchanged(self) -> None:
        self._nli_model.check_unchanged()

    def _read(self, text: Text, units: str | Splitter) -> ParsedText:
        if not isinstance(text, str):
            raise WhywordError("A zero-shot model reads single texts, but got a pair.")
        with self._nli_model.lock:
            cuts = [
                cut for hypothesis in self._hypotheses for cut in self._nli_model.tokenize((text, hypothesis)).unseen
            ]
        # A longer hypothesis leaves less room for the text, so the longest cut counts.
        text_cuts = [cut for cut in cuts if cut.segment == 0]
        unseen = [max(text_cuts, key=lambda cut: cut.end - cut.start)] if text_cuts else []
        return parse_visible(text, unseen, units)

    def fingerprint(self) -> str:
        return digest(self._nli_model.fingerprint(), self._hypotheses)


@dataclass(frozen=True)
class _Gates:
    """A zero-shot model's internals, which are only gates. The same gates stand on the text beside each hypothesis."""

    nli_model: TransformerModel
    hypotheses: list[str]
    to_class_logit: Objective
    outputs: Outputs

    def has(self, capability: Capability) -> bool:
        return capability is Capability.GATES and self.nli_model.has(capability)

    def gates(
        self, parsed: ParsedText, gates: Floats, target: Target, with_slopes: bool = True
    ) -> tuple[Floats, Floats]:
        """The target's logit for each row of gates, and its slope along each gate."""
        if isinstance(target, Margin):
            own, rival = (
                self._run_hypothesis(parsed, self.hypotheses[column], gates, with_slopes) for column in target
            )
            return own[0] - rival[0], own[1] - rival[1]
        if self.outputs.multilabel:
            return self._run_hypothesis(parsed, self.hypotheses[target], gates, with_slopes)
        results = [self._run_hypothesis(parsed, hypothesis, gates, with_slopes) for hypothesis in self.hypotheses]
        class_logits = np.column_stack([logits for logits, _ in results])
        class_slopes = np.array([slopes for _, slopes in results])
        # The target's logit is its entailment less the log-sum-exp of the others'. The chain rule gives its slope.
        rival_shares = softmax(np.delete(class_logits, target, axis=1), axis=1)
        derivatives = np.insert(-rival_shares, target, 1, axis=1)
        # r: a row of gates, c: a class, u: a unit.
        return self.outputs.logit(class_logits, target), np.einsum("rc,cru->ru", derivatives, class_slopes)

    def _run_hypothesis(
        self, parsed: ParsedText, hypothesis: str, gates: Floats, with_slopes: bool
    ) -> tuple[Floats, Floats]:
        """One class's logit for each row of gates, and its slope along each gate."""
        pair = self.nli_model.read((str(parsed.text), hypothesis), "tokens")
        aligned = replace(parsed, token_units=_unit_of_each_token(parsed, pair))
        token_gates = aligned.spread_to_tokens(gates, 1)
        logits, token_slopes = self.nli_model.internals.gates_by_token(
            pair.row, token_gates, lambda nli_logits: self.to_class_logit(nli_logits.cpu()), with_slopes
        )
        return logits, aligned.sum_by_unit(token_slopes)


def _unit_of_each_token(parsed: ParsedText, pair: ParsedText) -> Ints:
    """For each token of the pair (text, hypothesis), the unit of `parsed` in which it starts."""
    unit_of_character = np.full(len(parsed.text) + 1, NO_UNIT)
    for unit, spans in enumerate(parsed.units):
        for span in spans:
            unit_of_character[span.start : span.end] = unit
    first_spans = [spans[0] for spans in pair.units]
    units = [unit_of_character[span.start] if span.segment == 0 else NO_UNIT for span in first_spans]
    # Special tokens have the index -1, and so take the entry that is added last.
    token_units: Ints = np.array([*units, NO_UNIT])[pair.token_units]
    return token_units
