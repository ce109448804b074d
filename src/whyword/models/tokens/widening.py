"""Computing in float32 with weights that stay in half precision, and telling which layers may be stood in for."""

import copy
from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

_HALF = (torch.float16, torch.bfloat16)


def widen(network: nn.Module) -> None:
    """The large weights stay in half precision, and are widened one at a time as they are used."""
    tables = [layer for layer in network.modules() if isinstance(layer, nn.Embedding)]
    words = max(tables, key=lambda table: ("Position" not in type(table).__name__, table.weight.numel()), default=None)
    users: dict[int, list[Any]] = defaultdict(list)
    for layer in network.modules():
        for held in layer.parameters(recurse=False):
            users[id(held)].append(layer)
    weights: list[Tensor] = [*network.parameters(), *network.buffers()]
    for weight in weights:
        layers = users[id(weight)]
        wideable = [
            (is_product(own) and weight.ndim == 2) or (own in tables and words and weight is words.weight)
            for own in layers
        ]
        if weight.dtype in _HALF and layers and all(wideable) and all(map(is_ordinary, layers)):
            for layer in layers:
                vars(layer)["forward"] = Widened(layer)
        elif weight.is_floating_point():
            weight.data = weight.data.float()


class Widened:
    """The forward of a product or an embedding whose weight is in half precision."""

    def __init__(self, layer: Any) -> None:
        self._layer = layer

    def __call__(self, x: Tensor, *more: Any) -> Tensor:
        layer = self._layer
        if is_product(layer):
            product: Tensor = _Wide.apply(x.float(), matrix_of(layer))  # type: ignore[no-untyped-call]
            return product if layer.bias is None else product.add(layer.bias)
        # Only the rows asked for are widened, before the layer's own forward scales them.
        rows, small = x.unique(return_inverse=True), copy.copy(layer)
        small._parameters, small.padding_idx = {"weight": layer.weight[rows[0]].float()}, None
        found: Tensor = type(layer).forward(small, rows[1], *more)
        return found


class _Wide(torch.autograd.Function):
    """`x @ weight.T`, which keeps no widened weight for the backward pass."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor) -> Tensor:
        context.weight = weight
        return x @ weight.float().T

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return gradient @ context.weight.float(), None


def is_product(layer: nn.Module) -> bool:
    # By name, since GPT-2's Conv1D would take importing transformers.
    return type(layer) is nn.Linear or type(layer).__name__ == "Conv1D"


def matrix_of(product: Any) -> Tensor:
    """Its weight, with shape (outputs, inputs)."""
    weight: Tensor = product.weight
    return weight if isinstance(product, nn.Linear) else weight.T


def is_ordinary(layer: nn.Module) -> bool:
    """Whether nobody has hooked into the layer or replaced its forward."""
    patched = not isinstance(vars(layer).get("forward"), Widened | None)
    return not (patched or layer._forward_hooks or layer._forward_pre_hooks)
