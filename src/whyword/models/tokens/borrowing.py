"""Running a caller's network in exact float32, without changing it or torch's global settings."""

import copy
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from whyword.errors import WhywordError
from whyword.models.tokens.widening import compute_in_float32

Network = TypeVar("Network", bound=nn.Module)

# Whether a forward pass that gradients will follow may run in the model's own precision, and not in float32.
MAY_ROUND_FORWARD = ContextVar("may_round_forward", default=False)


def choose_device(device: str | None) -> torch.device:
    """The named device, once a tensor could be put on it. By default a GPU, if there is one."""
    try:
        name = device or ("cuda" if torch.cuda.is_available() else "cpu")
        return torch.empty(0, device=torch.device(name)).device
    except (RuntimeError, AssertionError) as error:
        cause = str(error).splitlines()[0]
        raise WhywordError(f"The device {device!r} cannot be used ({cause}). Try cpu or cuda.") from None


def copy_sharing_weights(network: Network) -> Network:
    """Copy a network's layers and put the copy in eval mode. The weights' memory is shared."""
    # deepcopy's memo: by an object's id, what to use instead of a copy.
    memo: dict[int, Any] = {}
    for layer in network.modules():
        for attribute in vars(layer).values():
            # Pruning and weight norms leave computed tensors on a layer, which cannot be copied.
            if isinstance(attribute, Tensor):
                memo[id(attribute)] = attribute.detach()
    for weight in network.parameters():
        memo[id(weight)] = nn.Parameter(weight.detach(), requires_grad=False)
    private_copy = copy.deepcopy(network, memo)
    drop_hub_kernels(private_copy)
    return private_copy.eval()


def drop_hub_kernels(network: nn.Module) -> None:
    """Keep a model of transformers to torch's own operations.

    Otherwise, on a GPU, `train()` and `eval()` download kernels and run them. Those for inference may pass no gradient.
    """
    for layer in network.modules():
        reset_kernels = getattr(layer, "reset_kernels", None)
        if reset_kernels is not None and layer.use_kernels:
            reset_kernels()


def borrow(network: Network, device: str | None) -> Network:
    """Make a private copy of the network that computes in float32, sharing the weights' memory where possible."""
    weights = list(network.parameters())
    if not weights:
        raise WhywordError(f"The module {type(network).__name__} has no weights.")
    target = choose_device(device) if device else weights[0].device
    _check_can_move(network, target)
    private_copy = copy_sharing_weights(network).to(target)
    compute_in_float32(private_copy)
    for layer in private_copy.modules():
        if isinstance(layer, nn.RNNBase):
            # cuDNN refuses a backward pass in eval mode. Without dropout, train mode is the same function.
            layer.dropout = 0.0
            layer.train().flatten_parameters()
    return private_copy


def _check_can_move(network: nn.Module, target: torch.device) -> None:
    """Refuse a network whose weights are not in memory, or which accelerate's hooks tie to other devices."""
    devices = {weight.device for weight in network.parameters()}
    is_offloaded = any(device.type == "meta" for device in devices)
    is_dispatched = any(hasattr(layer, "_hf_hook") for layer in network.modules())
    if is_offloaded or (is_dispatched and devices != {target}):
        places = sorted("offloaded" if device.type == "meta" else str(device) for device in devices)
        raise WhywordError(
            f"whyword runs a model on one device, but device_map has placed this one's weights ({', '.join(places)}). "
            "Load it without device_map. If it is too large for that, pass a function from a list of texts to "
            "probabilities, or serve it and use whyword.Prompted(server=...)."
        )


def describe_layers(network: nn.Module) -> list[Any]:
    """Each layer's type and string settings, to see whether running the network changes it."""
    return [
        (type(layer), [item for item in vars(layer).items() if isinstance(item[1], str)]) for layer in network.modules()
    ]


@contextmanager
def exact_float32(device: str) -> Iterator[None]:
    """Suspend autocast and the global settings that round float32, which cuDNN does by default."""
    device_type = torch.device(device).type
    backends: Any = torch.backends
    if device_type == "cuda":
        operations = [backends.cuda.matmul, backends.cudnn.conv, backends.cudnn.rnn]
    else:
        operations = [backends.mkldnn.matmul, backends.mkldnn.conv, backends.mkldnn.rnn]
    overrides: list[tuple[Any, str, Any]] = [(backends.cudnn, "deterministic", True)]
    overrides += [(op, "fp32_precision", "ieee") for op in operations if op.fp32_precision not in ("ieee", "none")]
    with torch.autocast(device_type, enabled=False), ExitStack() as restore:
        for settings, name, value in overrides:
            restore.callback(setattr, settings, name, getattr(settings, name))
            setattr(settings, name, value)
        yield


@contextmanager
def rounding_forward() -> Iterator[None]:
    """Let forward passes use lower precision. That suits gradients that only rank words, and need not add up."""
    token = MAY_ROUND_FORWARD.set(True)
    try:
        yield
    finally:
        MAY_ROUND_FORWARD.reset(token)


def attention_kernels(device: str | torch.device, repeatable_gradients: bool) -> AbstractContextManager[None]:
    """Limit which attention kernels a GPU may use.

    cuDNN's compiles anew for each shape, so it is never used. The other fast ones sum gradients in any order.
    """
    if torch.device(device).type != "cuda":
        return nullcontext()
    if repeatable_gradients:
        return sdpa_kernel([SDPBackend.MATH])
    return sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH])
