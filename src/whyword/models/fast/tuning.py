"""Choosing the fastest path through a transformer that agrees with the plain model."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from whyword.models.adapters.transformer import TransformerModel
from whyword.models.fast.bert import Fused, can_fuse
from whyword.models.fast.products import Product, has_bfloat16
from whyword.text.units import Text

_TRIAL_TEXTS: list[Text] = [
    "Fine.",
    "It was neither good nor bad.",
    "The parcel came 3 days late, but the lamp inside is lovely and the seller answered at once.",
    ("Does it work?", "Only when it rains."),
]
# The largest error in a logit that each precision may show, as a share of the largest logit or of 1.
_TOLERANCE = {"float32": 1e-4, "bfloat16": 0.03}


def tune(model: TransformerModel, precision: str) -> None:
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
    if can_fuse(model.network):
        for used in ("bfloat16", "float32") if fast else ("float32",):
            with suppress(RuntimeError, AttributeError):
                model.fused = Fused(model.network, getattr(torch, used))
                if agrees(used):
                    model.path, model.precision = "fused", used
                    return
        model.fused = None
    elif fast:
        layers = _inner_products(model.network)
        with suppress(RuntimeError, AttributeError):
            for layer in layers:
                layer.forward = _in_bfloat16(layer)
            if layers and agrees("bfloat16"):
                model.path, model.precision = "mixed", "bfloat16"
                return
        for layer in layers:
            vars(layer).pop("forward", None)


def _inner_products(network: nn.Module) -> list[Any]:
    """The linear layers of the repeated blocks. Rounding the head too would scramble small scores."""
    stacks = [stack for stack in network.modules() if isinstance(stack, nn.ModuleList)]
    layers = (layer for stack in stacks for layer in stack.modules())
    return list(dict.fromkeys(layer for layer in layers if type(layer) in (nn.Linear, Conv1D)))


def _in_bfloat16(layer: Any) -> Callable[[Tensor], Tensor]:
    product = Product(layer.weight.T if isinstance(layer, Conv1D) else layer.weight, layer.bias, torch.bfloat16)
    return lambda x: product(x).float()
