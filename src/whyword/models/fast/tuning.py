"""Choosing the fastest path through a transformer that agrees with the plain model."""

from contextlib import suppress

import numpy as np
import torch

from whyword.models.fast.bert import fused
from whyword.models.fast.contract import Family
from whyword.models.fast.mixed import mixed
from whyword.models.fast.products import has_bfloat16
from whyword.models.tokens.model import TokenModel
from whyword.text.units import Text

# Under the name that a run records. The first family that takes a network has it.
FAMILIES: dict[str, Family] = {"fused": fused, "mixed": mixed}
_TRIAL_TEXTS: list[Text] = [
    "Fine.",
    "It was neither good nor bad.",
    "The parcel came 3 days late, but the lamp inside is lovely and the seller answered at once.",
    ("Does it work?", "Only when it rains."),
]
# The largest error in a logit that each precision may show, as a share of the largest logit or of 1.
_TOLERANCE = {"float32": 1e-4, "bfloat16": 0.03}


def tune(model: TokenModel, precision: str) -> None:
    """Try the paths from the fastest down, and settle on the first that reproduces the plain logits."""
    rows = model.encode(_TRIAL_TEXTS)
    plain = np.vstack([model.run([row]) for row in rows])

    def agrees(used: str) -> bool:
        # A kernel that this hardware or this model lacks raises one of these.
        with suppress(RuntimeError, TypeError, AttributeError, ValueError):
            return bool(abs(model.run(rows) - plain).max() <= _TOLERANCE[used] * max(abs(plain).max(), 1))
        return False

    # Some architectures let padding leak into their outputs.
    model.mixes_lengths = model.mixes_lengths and agrees("float32")
    fast = precision == "auto" and has_bfloat16(torch.device(model.device))
    plain_forward = model.forward
    for path, family in FAMILIES.items():
        forward = None
        for used in ("bfloat16", "float32") if fast else ("float32",):
            with suppress(RuntimeError, AttributeError):
                if forward := family(model.network, plain_forward, getattr(torch, used)):
                    model.forward = forward
                    if agrees(used):
                        model.path, model.precision = path, used
                        return
        model.forward = plain_forward
        if forward:
            return
