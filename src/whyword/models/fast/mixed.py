"""Any transformer's own forward pass, with the products of its repeated blocks in bfloat16."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from whyword.models.fast.contract import Forward
from whyword.models.fast.products import Product
from whyword.models.tokens.model import Batch
from whyword.models.tokens.widening import is_ordinary, is_product, matrix_of


def mixed(network: nn.Module, plain: Forward, dtype: torch.dtype) -> Forward | None:
    # The head is left out, since rounding it would scramble small scores.
    stacks = [stack for stack in network.modules() if isinstance(stack, nn.ModuleList)]
    layers = {layer for stack in stacks for layer in stack.modules() if is_product(layer) and is_ordinary(layer)}
    if dtype == torch.float32 or not layers:
        return None
    products = {layer: _rounded(layer, dtype) for layer in layers}

    def forward(batch: Batch) -> Tensor:
        before = {layer: vars(layer).get("forward") for layer in products}
        for layer, product in products.items():
            vars(layer)["forward"] = product
        try:
            return plain(batch)
        finally:
            for layer, own in before.items():
                del vars(layer)["forward"]
                vars(layer).update({"forward": own} if own else {})

    return forward


def _rounded(layer: Any, dtype: torch.dtype) -> Callable[[Tensor], Tensor]:
    product = Product(matrix_of(layer), layer.bias, dtype)
    # A copy, since some models change a product in place, which its gradient cannot follow.
    return lambda x: product(x).to(torch.float32, copy=True)
