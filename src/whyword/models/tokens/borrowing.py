"""Using a caller's network without changing it."""

import copy
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from whyword.errors import WhywordError
from whyword.models.tokens.widening import widen

Network = TypeVar("Network", bound=nn.Module)


def choose_device(device: str | None) -> torch.device:
    try:
        chosen = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        return torch.empty(0, device=chosen).device
    except (RuntimeError, AssertionError) as error:
        cause = str(error).splitlines()[0]
        raise WhywordError(f"The device {device!r} cannot be used ({cause}). Try cpu or cuda.") from None


def copy_of(network: Network) -> Network:
    """Its own layers, in eval mode, around the same weights in memory."""
    shared: dict[int, Any] = {id(own): nn.Parameter(own.detach(), requires_grad=False) for own in network.parameters()}
    # Pruning and weight norms leave computed tensors on a layer, which cannot be copied.
    loose = (value for layer in network.modules() for value in vars(layer).values() if isinstance(value, Tensor))
    return copy.deepcopy(network, {id(value): value.detach() for value in loose} | shared).eval()


def borrow(network: Network, device: str | None) -> Network:
    """A private copy that computes in float32. It shares the weights' memory where it can."""
    weights = list(network.parameters())
    if not weights:
        raise WhywordError(f"The module {type(network).__name__} has no weights.")
    own = copy_of(network).to(choose_device(device) if device else weights[0].device)
    widen(own)
    for layer in own.modules():
        if isinstance(layer, nn.RNNBase):
            # cuDNN refuses a backward pass in eval mode. Without dropout, train mode is the same function.
            layer.dropout = 0.0
            layer.train().flatten_parameters()
    return own


def shape_of(network: nn.Module) -> list[Any]:
    """Its layers and their plain settings, to see whether running the network changes it."""
    return [
        (type(layer), [item for item in vars(layer).items() if isinstance(item[1], str)]) for layer in network.modules()
    ]


@contextmanager
def exact_float32(device: str) -> Iterator[None]:
    """Suspend autocast and the global settings that round float32, which cuDNN does by default."""
    kind = torch.device(device).type
    backends: Any = torch.backends
    if kind == "cuda":
        operations = backends.cuda.matmul, backends.cudnn.conv, backends.cudnn.rnn
    else:
        operations = backends.mkldnn.matmul, backends.mkldnn.conv, backends.mkldnn.rnn
    rounding = [operation for operation in operations if operation.fp32_precision not in ("ieee", "none")]
    changes = [(backends.cudnn, "deterministic", True), *((each, "fp32_precision", "ieee") for each in rounding)]
    with torch.autocast(kind, enabled=False), ExitStack() as undo:
        for owner, name, value in changes:
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        yield


def attention_kernels(device: str | torch.device, repeatable_gradients: bool) -> AbstractContextManager[None]:
    """On a GPU, cuDNN's kernel compiles anew for each shape, and the other fast ones sum gradients in any order."""
    if torch.device(device).type != "cuda":
        return nullcontext()
    fast = [] if repeatable_gradients else [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION]
    return sdpa_kernel([*fast, SDPBackend.MATH])
