"""Using a caller's network without changing it."""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from whyword.errors import WhywordError

Network = TypeVar("Network", bound=nn.Module)


def choose_device(device: str | None) -> torch.device:
    try:
        chosen = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        return torch.empty(0, device=chosen).device
    except (RuntimeError, AssertionError) as error:
        cause = str(error).splitlines()[0]
        raise WhywordError(f"The device {device!r} cannot be used ({cause}). Try cpu or cuda.") from None


def borrow(network: Network, device: str | None) -> Network:
    """A private copy in float32 and eval mode. It shares the weights' memory where it can."""
    weights = list(network.parameters())
    if not weights:
        raise WhywordError(f"The module {type(network).__name__} has no weights.")
    place = choose_device(device) if device else weights[0].device
    shared: dict[int, Any] = {id(weight): nn.Parameter(weight.detach(), requires_grad=False) for weight in weights}
    own = copy.deepcopy(network, shared).to(place, torch.float32).eval()
    for layer in own.modules():
        if isinstance(layer, nn.RNNBase):
            # cuDNN refuses a backward pass in eval mode. Without dropout, train mode is the same function.
            layer.dropout = 0.0
            layer.train().flatten_parameters()
    return own


@contextmanager
def replacing(layers: Sequence[nn.Module], replace: Callable[[Tensor], Tensor]) -> Iterator[None]:
    """Pass the layers' outputs through `replace`, while the network still reads its ordinary ids."""
    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(layer.register_forward_hook(lambda _layer, _ids, output: replace(output)))
        yield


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
