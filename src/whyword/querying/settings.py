"""The settings that every probe of an explanation or a run shares."""

from dataclasses import dataclass
from typing import get_args

from whyword.errors import WhywordError, check_choice, check_count
from whyword.models.contract import Capability, Model
from whyword.models.options import MASKED_MODEL
from whyword.models.parsing import ParsedText
from whyword.options import Scale
from whyword.querying.removals import INFILL, REMOVALS, Removal, removals_of
from whyword.text.units import UNITS, Splitter, Text

# The queries for one explanation by a sampling method, and the limit that keeps its masks in memory.
DEFAULT_BUDGET = 500
MAX_BUDGET = 100_000


@dataclass(frozen=True, kw_only=True)
class ProbeSettings:
    units: str | Splitter = "words"
    removal: str = "delete"
    scale: str = "probability"
    target: str | int | None = None
    budget: int = DEFAULT_BUDGET
    seed: int = 0
    masked_model: str = MASKED_MODEL

    def __post_init__(self) -> None:
        if not callable(self.units):
            check_choice("units", self.units, UNITS)
        check_choice("removal", self.removal, [*REMOVALS, INFILL])
        check_choice("scale", self.scale, get_args(Scale))
        check_count("budget", self.budget, 2, MAX_BUDGET)
        check_count("seed", self.seed, 0)

    @property
    def removing(self) -> Removal:
        return Removal(self.removal, self.masked_model, int(self.seed))

    def read(self, model: Model, text: Text) -> ParsedText:
        return model.read(text, self.units)

    def check(self, model: Model) -> None:
        """Refuse a removal or units that the model cannot serve."""
        possible = [*removals_of(model), INFILL]
        if self.removal not in possible:
            raise WhywordError(f"This model has no {self.removal} token. Choose a removal from: {', '.join(possible)}.")
        if self.removal == INFILL:
            from whyword.models.masked import load_masked_model

            # So that a wrong name is refused before any work, and fetching counts toward no method's time.
            load_masked_model(self.masked_model, model.device)
        if self.units == "tokens" and not model.has(Capability.TOKENS):
            raise WhywordError("This model shows no tokens. Choose units from: words, types, sentences.")
