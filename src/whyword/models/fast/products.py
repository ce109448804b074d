"""Matrix products with frozen weights, laid out once for the hardware, and any transformer's forward pass on them."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from whyword.models.tokens.borrowing import MAY_ROUND_FORWARD, is_linear, is_unpatched, weight_matrix

# oneDNN compiles and keeps a kernel per shape, so row counts are rounded up to a multiple of this.
ROW_MULTIPLE = 16
# The number of rows that oneDNN is told to expect when it packs a weight. Any other number works too.
_TYPICAL_ROWS = 1024
# The compute capability of Ampere, NVIDIA's first with bfloat16.
_FIRST_BFLOAT16_CAPABILITY = 8
# What oneDNN applies after a product, as (operation, scalars, algorithm).
_THEN_GELU = ("gelu", (), "none")
_THEN_NOTHING = ("none", (), "")
Inputs = TypeVar("Inputs")


def has_bfloat16(device: torch.device) -> bool:
    """Whether bfloat16 runs in hardware. Emulated, it is slower than float32."""
    if device.type == "cuda":
        major, _ = torch.cuda.get_device_capability(device)
        return major >= _FIRST_BFLOAT16_CAPABILITY
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


class FrozenLinear:
    """`x @ weight.T + bias` in `dtype`, optionally followed by GELU, with gradients for `x` only.

    With gradients, only the backward pass runs in `dtype`, unless `rounding_forward` allows both. On its way from the
    baseline a model can change so steeply that a forward pass in bfloat16 keeps Integrated Gradients' gap above 0.01 at
    any number of points.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None, dtype: torch.dtype, gelu: bool = False) -> None:
        self._original = weight, bias
        self._dtype = dtype
        self._gelu = gelu
        self._bias = None if bias is None else bias.to(dtype)
        # A weight in half precision is not copied: such a model may only just fit in memory.
        copies_weight = weight.dtype == torch.float32
        self._weight = weight.to(dtype) if copies_weight else weight
        self._is_packed = weight.is_cpu and torch.backends.mkldnn.is_available() and copies_weight
        if self._is_packed:
            self._weight = torch.ops.mkldnn._reorder_linear_weight(self._weight.contiguous(), _TYPICAL_ROWS)

    def __call__(self, x: Tensor) -> Tensor:
        if not torch.is_grad_enabled():
            return self.multiply(x, self._gelu)
        product: Tensor = _DifferentiableProduct.apply(x, self)  # type: ignore[no-untyped-call]
        return functional.gelu(product) if self._gelu else product

    def multiply(self, x: Tensor, gelu: bool = False) -> Tensor:
        """The product itself, for use outside autograd."""
        x = x.to(self._dtype)
        if not self._is_packed:
            product = functional.linear(x, self._weight.to(self._dtype), self._bias)
            return functional.gelu(product) if gelu else product
        activation = _THEN_GELU if gelu else _THEN_NOTHING
        fused: Tensor = torch.ops.mkldnn._linear_pointwise(x.contiguous(), self._weight, self._bias, *activation)
        return fused

    @cached_property
    def in_float32(self) -> "FrozenLinear":
        if self._dtype == torch.float32:
            return self
        weight, bias = self._original
        return FrozenLinear(weight, bias, torch.float32)

    @cached_property
    def transposed(self) -> "FrozenLinear":
        weight, _ = self._original
        return FrozenLinear(weight.T, None, self._dtype)


class _DifferentiableProduct(torch.autograd.Function):
    """A product that gives float32, and whose backward pass runs in the product's dtype."""

    @staticmethod
    def forward(context: Any, x: Tensor, product: FrozenLinear) -> Tensor:
        context.product = product
        multiplier = product if MAY_ROUND_FORWARD.get() else product.in_float32
        return multiplier.multiply(x).float()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.product.transposed.multiply(gradient).float(), None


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
