"""Any transformer's usual forward pass, with `FrozenLinear` in place of its linear layers."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from whyword.models.fast.products import FrozenLinear
from whyword.models.tokens.borrowing import is_linear, is_unpatched, weight_matrix

Inputs = TypeVar("Inputs")


def build_frozen_forward(
    network: nn.Module, plain: Callable[[Inputs], Tensor], dtype: torch.dtype
) -> Callable[[Inputs], Tensor] | None:
    """`plain`, with the network's linear layers swapped for the time of each call. None if that would gain nothing."""
    layers = {layer for layer in network.modules() if is_linear(layer) and is_unpatched(layer)}
    stacks = [module for module in network.modules() if isinstance(module, nn.ModuleList)]
    in_blocks = layers & {layer for stack in stacks for layer in stack.modules()}
    if not in_blocks:
        return None
    # Only the repeated blocks are rounded. Rounding the head would scramble small scores.
    products = {layer: _build_replacement(layer, dtype if layer in in_blocks else torch.float32) for layer in layers}

    def forward(inputs: Inputs) -> Tensor:
        # A layer in half precision has a forward set on the instance already, which must come back.
        earlier_forwards = {layer: vars(layer).get("forward") for layer in layers}
        for layer, product in products.items():
            vars(layer)["forward"] = product
        try:
            return plain(inputs)
        finally:
            for layer, earlier in earlier_forwards.items():
                del vars(layer)["forward"]
                if earlier:
                    vars(layer)["forward"] = earlier

    return forward


def _build_replacement(layer: Any, dtype: torch.dtype) -> Callable[[Tensor], Tensor]:
    """The linear layer as a function that multiplies in `dtype`, and gives float32."""
    product = FrozenLinear(weight_matrix(layer), layer.bias, dtype)
    # With gradients it is a copy, since some models change a product in place, which its gradient cannot follow.
    return lambda x: product(x).to(torch.float32, copy=torch.is_grad_enabled())
