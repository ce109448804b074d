"""The settings that every probe of an explanation or a run shares, and what each removal does to a text."""

from dataclasses import dataclass
from typing import get_args

import numpy as np

from whyword.arrays import Masks
from whyword.errors import WhywordError, check_choice, check_count
from whyword.models.contract import Capability, Model
from whyword.models.defaults import MASKED_MODEL
from whyword.models.parsing import ParsedText, Row
from whyword.options import Scale
from whyword.querying.infilling import infill
from whyword.text.units import UNITS, Splitter, Text

# The queries for one explanation by a sampling method, and the limit that keeps its masks in memory.
DEFAULT_BUDGET = 500
MAX_BUDGET = 100_000
# These cost nothing but the model's time. A run's second removal is the first other one that suits its model.
REMOVALS = ("delete", "mask", "unk", "pad")
INFILL = "infill"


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

    def rows(self, model: Model, parsed: ParsedText, keep: Masks) -> list[Row]:
        """Build the model's input for each mask."""
        if self.removal == INFILL:
            return model.encode(infill(parsed, keep, self.masked_model, int(self.seed), model.device))
        if self.removal == "delete" and not parsed.drops_ids:
            return model.encode(parsed.deleter(keep))
        kept_tokens = parsed.spread_to_tokens(keep, True)
        if self.removal == "delete":
            return [parsed.row.compress(mask, axis=1) for mask in kept_tokens]
        ids = parsed.row[0]
        # "pad" leaves a hole, which gets no attention. It is stored as the id's complement, so that the id is not lost.
        replacement = ~ids if self.removal == "pad" else model.special[self.removal]
        rows = np.tile(parsed.row, (len(keep), 1, 1))
        rows[:, 0] = np.where(kept_tokens, ids, replacement)
        return list(rows)


def removals_of(model: Model) -> list[str]:
    """The removals that the model supports: deletion, and each one whose special token it has."""
    return [name for name in REMOVALS if name == "delete" or name in model.special]
