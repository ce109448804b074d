"""Computing in float32 with weights that stay in half precision, and telling which layers may be replaced."""

import copy
from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

_HALF_PRECISIONS = (torch.float16, torch.bfloat16)


def compute_in_float32(network: nn.Module) -> None:
    """Convert the network in place. Large weights stay in half precision, and are upcast one at a time when used."""
    word_table = _find_word_table(network)
    # Tied weights belong to several layers. Buffers are listed under none.
    layers_by_weight: dict[int, list[nn.Module]] = defaultdict(list)
    for layer in network.modules():
        for parameter in layer.parameters(recurse=False):
            layers_by_weight[id(parameter)].append(layer)

    weights: list[Tensor] = [*network.parameters(), *network.buffers()]
    for weight in weights:
        layers = layers_by_weight[id(weight)]
        is_half = weight.dtype in _HALF_PRECISIONS
        if is_half and layers and all(_can_upcast_on_use(layer, weight, word_table) for layer in layers):
            for layer in layers:
                vars(layer)["forward"] = UpcastingForward(layer)
        elif weight.is_floating_point():
            weight.data = weight.data.float()


def _find_word_table(network: nn.Module) -> nn.Embedding | None:
    """The largest embedding layer, where possible one that is not for positions."""
    tables = [layer for layer in network.modules() if isinstance(layer, nn.Embedding)]
    non_positional = [table for table in tables if "Position" not in type(table).__name__]
    return max(non_positional or tables, key=lambda table: table.weight.numel(), default=None)


def _can_upcast_on_use(layer: nn.Module, weight: Tensor, word_table: nn.Embedding | None) -> bool:
    is_matrix = is_linear(layer) and weight.ndim == 2
    is_word_embedding = isinstance(layer, nn.Embedding) and word_table is not None and weight is word_table.weight
    return (is_matrix or is_word_embedding) and is_unpatched(layer)


class UpcastingForward:
    """The forward method of a linear or an embedding layer whose weight is in half precision."""

    def __init__(self, layer: Any) -> None:
        self._layer = layer

    def __call__(self, inputs: Tensor, *args: Any) -> Tensor:
        if is_linear(self._layer):
            return self._multiply(inputs)
        return self._embed(inputs, *args)

    def _multiply(self, inputs: Tensor) -> Tensor:
        layer = self._layer
        product: Tensor = _UpcastingMatmul.apply(inputs.float(), weight_matrix(layer))  # type: ignore[no-untyped-call]
        return product if layer.bias is None else product.add(layer.bias)

    def _embed(self, ids: Tensor, *args: Any) -> Tensor:
        """Upcast only the rows asked for, and run the layer's forward on those, since it may scale them."""
        distinct_ids, small_ids = ids.unique(return_inverse=True)
        small_table = copy.copy(self._layer)
        small_table._parameters = {"weight": self._layer.weight[distinct_ids].float()}
        small_table.padding_idx = None
        embedded: Tensor = type(self._layer).forward(small_table, small_ids, *args)
        return embedded


class _UpcastingMatmul(torch.autograd.Function):
    """`inputs @ weight.T`, which keeps no float32 copy of the weight for the backward pass."""

    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor) -> Tensor:
        context.weight = weight
        return inputs @ weight.float().T

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return gradient @ context.weight.float(), None


def is_linear(layer: nn.Module) -> bool:
    """Whether it is a linear layer: torch's, or GPT-2's Conv1D."""
    # By name, since Conv1D would take importing transformers.
    return type(layer) is nn.Linear or type(layer).__name__ == "Conv1D"


def weight_matrix(linear: Any) -> Tensor:
    """A linear layer's weight, with shape (outputs, inputs)."""
    weight: Tensor = linear.weight
    return weight if isinstance(linear, nn.Linear) else weight.T


def is_unpatched(layer: nn.Module) -> bool:
    """Whether nobody else has hooked into the layer or replaced its forward method."""
    forward = vars(layer).get("forward")
    is_patched = forward is not None and not isinstance(forward, UpcastingForward)
    return not (is_patched or layer._forward_hooks or layer._forward_pre_hooks)
