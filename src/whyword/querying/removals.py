"""What it means to remove a unit: how each removal builds the model's input."""

from typing import NamedTuple

import numpy as np

from whyword.arrays import Masks
from whyword.models.contract import Model
from whyword.models.parsing import ParsedText, Row
from whyword.querying.infilling import infill

# These cost nothing but the model's time. A run's second removal is the first other one that suits its model.
REMOVALS = ("delete", "mask", "unk", "pad")
INFILL = "infill"


class Removal(NamedTuple):
    """A way to remove units. Only "infill" uses the masked model and the seed."""

    name: str
    masked_model: str
    seed: int

    def rows(self, model: Model, parsed: ParsedText, keep: Masks) -> list[Row]:
        """Build the model's input for each mask."""
        if self.name == INFILL:
            return model.encode(infill(parsed, keep, self.masked_model, self.seed, model.device))
        if self.name == "delete" and not parsed.drops_ids:
            return model.encode(parsed.deleter(keep))
        kept_tokens = parsed.spread_to_tokens(keep, True)
        if self.name == "delete":
            return [parsed.row.compress(mask, axis=1) for mask in kept_tokens]
        ids = parsed.row[0]
        # "pad" leaves a hole, which gets no attention. It is stored as the id's complement, so that the id is not lost.
        replacement = ~ids if self.name == "pad" else model.special[self.name]
        rows = np.tile(parsed.row, (len(keep), 1, 1))
        rows[:, 0] = np.where(kept_tokens, ids, replacement)
        return list(rows)


def removals_of(model: Model) -> list[str]:
    """The removals that the model supports: deletion, and each one whose special token it has."""
    return [name for name in REMOVALS if name == "delete" or name in model.special]
