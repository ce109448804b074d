"""Mixed precision: any transformer's usual forward pass, with the products of its repeated blocks in bfloat16."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from whyword.models.fast.contract import Forward
from whyword.models.fast.products import FrozenLinear
from whyword.models.tokens.model import Batch
from whyword.models.tokens.widening import is_linear, is_unpatched, weight_matrix


def build_mixed_forward(network: nn.Module, plain: Forward, dtype: torch.dtype) -> Forward | None:
    """`plain`, with the blocks' linear layers swapped for the time of each call. None if that would gain nothing."""
    # Only the stacks of blocks. The head is left out, since rounding it would scramble small scores.
    stacks = [module for module in network.modules() if isinstance(module, nn.ModuleList)]
    layers = {layer for stack in stacks for layer in stack.modules() if is_linear(layer) and is_unpatched(layer)}
    if dtype == torch.float32 or not layers:
        return None
    replacements = {layer: _build_replacement(layer, dtype) for layer in layers}

    def forward(batch: Batch) -> Tensor:
        # A layer in half precision has a forward set on the instance already, which must come back.
        earlier_forwards = {layer: vars(layer).get("forward") for layer in replacements}
        for layer, replacement in replacements.items():
            vars(layer)["forward"] = replacement
        try:
            return plain(batch)
        finally:
            for layer, earlier in earlier_forwards.items():
                del vars(layer)["forward"]
                if earlier:
                    vars(layer)["forward"] = earlier

    return forward


def _build_replacement(layer: Any, dtype: torch.dtype) -> Callable[[Tensor], Tensor]:
    """The linear layer as a function that multiplies in `dtype`, and gives float32."""
    product = FrozenLinear(weight_matrix(layer), layer.bias, dtype)
    # A copy, since some models change a product in place, which its gradient cannot follow.
    return lambda x: product(x).to(torch.float32, copy=True)
