"""How a model is probed. These travel together, from the user's call to each probe."""

from dataclasses import dataclass

from whyword.errors import WhywordError, check_choice, check_count
from whyword.models.contract import Capability, Model
from whyword.models.reading import Reading
from whyword.probe.removals import REMOVALS, removals_of
from whyword.text.units import UNITS, Splitter, Text

DEFAULT_BUDGET = 500
MAX_BUDGET = 100_000
RULES = 2


@dataclass(frozen=True, kw_only=True)
class Settings:
    units: str | Splitter = "words"
    removal: str = "delete"
    scale: str = "probability"
    target: str | int | None = None
    budget: int = DEFAULT_BUDGET
    seed: int = 0
    # Only a run that was started under earlier rules has another value. docs/formats.md lists them.
    rules: int = RULES

    def __post_init__(self) -> None:
        if not callable(self.units):
            check_choice("units", self.units, UNITS)
        check_choice("removal", self.removal, REMOVALS)
        check_choice("scale", self.scale, ("probability", "logit"))
        check_count("budget", self.budget, 2, MAX_BUDGET)
        check_count("seed", self.seed, 0)

    def read(self, model: Model, text: Text) -> Reading:
        return model.read(text, self.units, breaks=self.rules > 1)

    def check(self, model: Model) -> None:
        if self.removal not in (known := removals_of(model)):
            raise WhywordError(f"This model has no {self.removal} token. Choose a removal from: {', '.join(known)}.")
        if self.units == "tokens" and not model.has(Capability.TOKENS):
            raise WhywordError("This model shows no tokens. Choose units from: words, types, sentences.")
