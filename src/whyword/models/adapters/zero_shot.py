"""Zero-shot classification: an entailment model reads the text beside one hypothesis per class."""

from collections.abc import Sequence

import numpy as np

from whyword.arrays import Floats
from whyword.errors import WhywordError
from whyword.models.adapters.function import FunctionModel
from whyword.models.adapters.transformer import TransformerModel
from whyword.models.contract import digest
from whyword.models.outputs import Outputs
from whyword.models.reading import Reading, read_visible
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
        self._column = entailment.index(True)
        self._hypotheses = [template.format(name) for name in classes]

    def _entailment(self, texts: list[str]) -> Floats:
        pairs = [(text, hypothesis) for text in texts for hypothesis in self._hypotheses]
        raw = self._judge.run(self._judge.encode(pairs)).reshape(len(texts), len(self._hypotheses), -1)
        contradiction = raw[..., -1 if self._column == 0 else 0] if self.outputs.multilabel else 0
        return np.asarray(raw[..., self._column] - contradiction)

    def check_unchanged(self) -> None:
        self._judge.check_unchanged()

    def _read(self, text: Text, units: str | Splitter, breaks: bool) -> Reading:
        if not isinstance(text, str):
            raise WhywordError("A zero-shot model reads single texts, but got a pair.")
        with self._judge.turn:
            cuts = [cut for hypothesis in self._hypotheses for cut in self._judge.tokenize((text, hypothesis)).unseen]
        return read_visible(text, [cut for cut in cuts if cut.segment == 0 and cut == min(cuts)][:1], units, breaks)

    def fingerprint(self) -> str:
        return digest(self._judge.fingerprint(), self._hypotheses)
