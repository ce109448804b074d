"""Choosing the fastest path through a transformer that agrees with the plain model."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
import torch

from whyword.arrays import Floats
from whyword.errors import WhywordError
from whyword.models import trial
from whyword.models.fast.bert import fused
from whyword.models.fast.contract import Family
from whyword.models.fast.mixed import mixed
from whyword.models.fast.products import has_bfloat16
from whyword.models.parsing import Row
from whyword.models.tokens.model import TokenModel
from whyword.text.units import Text

# Under the name that a run records. The fastest comes first.
FAMILIES: dict[str, Family] = {"fused": fused, "mixed": mixed}
# The largest error in a logit that each precision may show, as a share of the largest logit or of 1.
_TOLERANCE = {"float32": 1e-4, "bfloat16": 0.03}


def settle_batches(model: TokenModel, rows: Sequence[Row]) -> None:
    """Batch only rows that give what they give alone."""
    # The last row again in another order, so that two have one length.
    ids, types = rows[-1]
    rows = [*rows, np.stack([np.r_[ids[:1], ids[-2:0:-1], ids[1:][-1:]], types])]
    alone = np.vstack([model.run([row]) for row in rows])
    if not _agrees(model, rows, alone, "float32"):
        # Some architectures let padding leak into their outputs, and some let rows leak into each other.
        model.mixes_lengths = False
        model.batch_size = model.batch_size if _agrees(model, rows, alone, "float32") else 1


def _agrees(model: TokenModel, rows: Sequence[Row], plain: Floats, used: str) -> bool:
    # A kernel that this hardware or this model lacks raises.
    with suppress(WhywordError):
        return bool(abs(model.run(rows) - plain).max() <= _TOLERANCE[used] * max(abs(plain).max(), 1))
    return False


def tune(model: TokenModel, precision: str, held: Mapping[Text, Floats]) -> None:
    """Try the paths from the fastest down, and settle on the first that reproduces the plain logits.

    `held` has those logits for some texts. A zero-shot model's judge has none.
    """
    known = dict(held) or {text: model.run(model.encode([text]))[0] for text in trial.TEXTS[:2]}
    # Not every model reads pairs.
    with suppress(WhywordError):
        known[trial.PAIR] = model.run(model.encode([trial.PAIR]))[0]
    rows, plain = model.encode(list(known)), np.array(list(known.values()))
    fast = precision == "auto" and has_bfloat16(torch.device(model.device))
    plain_forward = model.forward
    for path, family in FAMILIES.items():
        if path != "fused":
            # The fused path shows below that its batches hold. Any other runs the network's own.
            settle_batches(model, [model.trial_row(), rows[0]])
        for used in ("bfloat16", "float32") if fast else ("float32",):
            with suppress(RuntimeError, AttributeError):
                if forward := family(model.network, plain_forward, getattr(torch, used)):
                    model.forward = forward
                    if _agrees(model, rows, plain, used):
                        model.path, model.precision = path, used
                        model.rounding = 0 if used == "float32" else float(abs(model.run(rows) - plain).max())
                        return
            model.forward = plain_forward
