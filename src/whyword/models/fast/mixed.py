"""Any transformer's own forward pass, with the products of its repeated blocks in bfloat16."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from whyword.models.fast.contract import Forward
from whyword.models.fast.products import Product
from whyword.models.tokens.model import Batch


def mixed(network: nn.Module, plain: Forward, dtype: torch.dtype) -> Forward | None:
    # The head is left out, since rounding it would scramble small scores.
    stacks = [stack for stack in network.modules() if isinstance(stack, nn.ModuleList)]
    layers = {layer for stack in stacks for layer in stack.modules() if type(layer) in (nn.Linear, Conv1D)}
    if dtype == torch.float32 or not layers:
        return None
    products = {layer: _rounded(layer, dtype) for layer in layers}

    def forward(batch: Batch) -> Tensor:
        for layer, product in products.items():
            vars(layer)["forward"] = product
        try:
            return plain(batch)
        finally:
            for layer in products:
                del vars(layer)["forward"]

    return forward


def _rounded(layer: Any, dtype: torch.dtype) -> Callable[[Tensor], Tensor]:
    product = Product(layer.weight.T if isinstance(layer, Conv1D) else layer.weight, layer.bias, dtype)
    return lambda x: product(x).float()
