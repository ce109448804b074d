"""Zero-shot classification: an entailment model reads the text beside one hypothesis per class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import softmax

from whyword.arrays import Floats
from whyword.errors import WhywordError
from whyword.models.adapters.function import FunctionModel
from whyword.models.adapters.transformer import TransformerModel
from whyword.models.contract import Capability, digest
from whyword.models.outputs import Outputs
from whyword.models.parsing import ParsedText, read_visible
from whyword.models.tokens.internals import Objective
from whyword.text.units import Splitter, Text


class ZeroShotModel(FunctionModel):
    def __init__(self, judge: TransformerModel, classes: Sequence[str], template: str, multilabel: bool) -> None:
        entailment = [name.lower().startswith("entail") for name in judge.classes]
        if not any(entailment):
            raise WhywordError(f"A zero-shot model needs an entailment class, but has: {', '.join(judge.classes)}.")
        outputs = Outputs("multilabel_logits" if multilabel or len(classes) == 1 else "logits")
        super().__init__(self._entailment, f"{judge.name} (zero-shot)", outputs, classes, None)
        self.precision, self.path, self.device = judge.precision, judge.path, judge.device
        self._judge = judge
        self.rounding = judge.rounding
        self._column = entailment.index(True)
        self._hypotheses = [template.format(name) for name in classes]
        self.internals = _Gates(judge, self._hypotheses, self._class_logit, outputs)  # type: ignore[assignment]

    def _entailment(self, texts: list[str]) -> Floats:
        pairs = [(text, hypothesis) for text in texts for hypothesis in self._hypotheses]
        raw = self._judge.run(self._judge.encode(pairs)).reshape(len(texts), len(self._hypotheses), -1)
        return np.asarray(self._class_logit(raw))

    def _class_logit(self, raw: Any) -> Any:
        contradiction = raw[..., -1 if self._column == 0 else 0] if self.outputs.multilabel else 0
        return raw[..., self._column] - contradiction

    def check_unchanged(self) -> None:
        self._judge.check_unchanged()

    def _read(self, text: Text, units: str | Splitter, breaks: bool) -> ParsedText:
        if not isinstance(text, str):
            raise WhywordError("A zero-shot model reads single texts, but got a pair.")
        with self._judge.turn:
            cuts = [cut for hypothesis in self._hypotheses for cut in self._judge.tokenize((text, hypothesis)).unseen]
        return read_visible(text, [cut for cut in cuts if cut.segment == 0 and cut == min(cuts)][:1], units, breaks)

    def fingerprint(self) -> str:
        return digest(self._judge.fingerprint(), self._hypotheses)


@dataclass(frozen=True)
class _Gates:
    """The one thing that can be asked inside. The same gates stand on the text beside each hypothesis."""

    judge: TransformerModel
    hypotheses: list[str]
    class_logit: Objective
    outputs: Outputs

    def has(self, capability: Capability) -> bool:
        return capability is Capability.GATES and self.judge.has(capability)

    def gates(self, reading: ParsedText, gates: Floats, target: int, sloped: bool = True) -> tuple[Floats, Floats]:
        owner_at = np.full(len(reading.text) + 1, -1)
        for unit, spans in enumerate(reading.units):
            for span in spans:
                owner_at[span.start : span.end] = unit
        logits, slopes = [], []
        for hypothesis in self.hypotheses[target : target + 1] if self.outputs.multilabel else self.hypotheses:
            pair = self.judge.read((str(reading.text), hypothesis), "tokens")
            owners = [owner_at[span.start] if span.segment == 0 else -1 for span, *_ in pair.units]
            own = replace(reading, owners=np.array([*owners, -1])[pair.owners])
            found = self.judge.internals.gated(pair.row, own.by_token(gates, 1), self._on_the_cpu, sloped)
            logits.append(found[0])
            slopes.append(own.by_unit(found[1]))
        if self.outputs.multilabel:
            return logits[0], slopes[0]
        # The target's logit is its own entailment, less the log-sum of the others'.
        raw = np.column_stack(logits)
        shares = np.insert(-softmax(np.delete(raw, target, axis=1), axis=1), target, 1, axis=1)
        return self.outputs.logit(raw, target), np.einsum("rc,cru->ru", shares, np.array(slopes))

    def _on_the_cpu(self, returned: Any) -> Any:
        return self.class_logit(returned.cpu())
