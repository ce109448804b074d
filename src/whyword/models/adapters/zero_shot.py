"""Zero-shot classification: an entailment (NLI) model reads the text beside one hypothesis per class."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import softmax

from whyword.arrays import Floats
from whyword.errors import WhywordError
from whyword.models.adapters.function import FunctionModel
from whyword.models.adapters.transformer import TransformerModel
from whyword.models.contract import OnlyGates, digest
from whyword.models.options import LoadOptions
from whyword.models.outputs import Margin, Target
from whyword.models.parsing import ParsedText
from whyword.text.units import Span, Text, check_single_texts


class ZeroShotModel(FunctionModel):
    """Scores classes as transformers' zero-shot pipeline does. `template` turns a class into its hypothesis."""

    def __init__(self, nli_model: TransformerModel, classes: Sequence[str], template: str, multilabel: bool) -> None:
        is_entailment = [name.lower().startswith("entail") for name in nli_model.classes]
        if not any(is_entailment):
            raise WhywordError(f"A zero-shot model needs an entailment class, but has: {', '.join(nli_model.classes)}.")
        kind = "multilabel_logits" if multilabel or len(classes) == 1 else "logits"
        super().__init__(self._class_logits, f"{nli_model.name} (zero-shot)", LoadOptions(), kind, classes)
        self.precision, self.rounding = nli_model.precision, nli_model.rounding
        self.path, self.device = nli_model.path, nli_model.device
        self._nli_model = nli_model
        self._entailment_column = is_entailment.index(True)
        self._hypotheses = [template.format(name) for name in classes]
        self.internals = OnlyGates(nli_model, self._gates)  # type: ignore[assignment]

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

    def find_unseen(self, text: Text) -> Sequence[Span]:
        check_single_texts("A zero-shot model", [text])
        pairs = [self._nli_model.tokenize((str(text), hypothesis)) for hypothesis in self._hypotheses]
        cuts = [cut for pair in pairs for cut in pair.unseen if cut.segment == 0]
        # A longer hypothesis leaves less room for the text, so the longest cut counts.
        return sorted(cuts, key=lambda cut: cut.start - cut.end)[:1]

    def fingerprint(self) -> str:
        return digest(self._nli_model.fingerprint(), self._hypotheses)

    def _gates(self, parsed: ParsedText, gates: Floats, target: Target, with_slopes: bool) -> tuple[Floats, Floats]:
        """Put the same gates on the text beside each hypothesis that the target's logit depends on."""

        def gate_class(column: int) -> tuple[Floats, Floats]:
            pair = self._nli_model.read((str(parsed.text), self._hypotheses[column]), "tokens")
            return self._nli_model.internals.gates(
                parsed.with_tokens_of(pair, {}), gates, lambda logits: self._to_class_logit(logits.cpu()), with_slopes
            )

        if isinstance(target, Margin):
            own, rival = map(gate_class, target)
            return own[0] - rival[0], own[1] - rival[1]
        if self.outputs.multilabel:
            return gate_class(target)
        logits, slopes = map(np.array, zip(*map(gate_class, range(len(self.classes))), strict=True))
        # The target's logit is its entailment less the log-sum-exp of the others'. The chain rule gives its slope.
        derivatives = np.insert(-softmax(np.delete(logits, target, axis=0), axis=0), target, 1, axis=0)
        return self.outputs.logit(logits.T, target), (derivatives[..., None] * slopes).sum(axis=0)
