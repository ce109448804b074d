"""Matrix products with frozen weights, laid out once for the hardware."""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

# oneDNN compiles and keeps a kernel per shape, so row counts are rounded up to a multiple of this.
ROW_MULTIPLE = 16
_TYPICAL_ROWS = 1024


def has_bfloat16(device: torch.device) -> bool:
    """Whether bfloat16 runs in hardware. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


class Product:
    """`x @ weight.T + bias` in `dtype`, optionally followed by GELU, with gradients for `x` only.

    With gradients, only the backward pass runs in `dtype`. On its way from the baseline a model can change
    so steeply that a forward pass in bfloat16 keeps Integrated Gradients' gap above 0.01 at any number of points.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None, dtype: torch.dtype, gelu: bool = False) -> None:
        self._original = weight, bias
        self._dtype = dtype
        self._gelu = gelu
        self._bias = None if bias is None else bias.to(dtype)
        # A weight in half precision is not copied: such a model may only just fit in memory.
        shared = weight.dtype != torch.float32
        self._packs = weight.is_cpu and torch.backends.mkldnn.is_available() and not shared
        self._ready = weight if shared else weight.to(dtype).contiguous()
        if self._packs:
            self._ready = torch.ops.mkldnn._reorder_linear_weight(self._ready, _TYPICAL_ROWS)

    def __call__(self, x: Tensor) -> Tensor:
        if not torch.is_grad_enabled():
            return self.multiply(x, self._gelu)
        product: Tensor = _Differentiable.apply(x, self)  # type: ignore[no-untyped-call]
        return functional.gelu(product) if self._gelu else product

    def multiply(self, x: Tensor, gelu: bool = False) -> Tensor:
        x = x.to(self._dtype)
        if not self._packs:
            product = functional.linear(x, self._ready.to(self._dtype), self._bias)
            return functional.gelu(product) if gelu else product
        activation = ("gelu", (), "none") if gelu else ("none", (), "")
        fused: Tensor = torch.ops.mkldnn._linear_pointwise(x.contiguous(), self._ready, self._bias, *activation)
        return fused

    @cached_property
    def exact(self) -> "Product":
        return self if self._dtype == torch.float32 else Product(*self._original, torch.float32)

    @cached_property
    def transposed(self) -> "Product":
        return Product(self._original[0].T, None, self._dtype)


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, product: Product) -> Tensor:
        context.product = product
        return product.exact.multiply(x)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.product.transposed.multiply(gradient).float(), None
