"""Running a caller's network in exact float32, without changing it or torch's global settings."""

import copy
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from whyword.errors import WhywordError, describe_error
from whyword.models.trial import WRAP_ADVICE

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


@contextmanager
def building_networks() -> Iterator[None]:
    """Keep the caller's random state, and leave inference mode, since gradients cannot pass tensors made in it."""
    try:
        with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
            yield
    except WhywordError:
        raise
    except Exception as error:
        raise WhywordError(f"Cannot load this model ({describe_error(error)[:200]}). {WRAP_ADVICE}") from error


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
    _compute_in_float32(private_copy)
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
        raise WhywordError(
            "whyword runs a model on one device, but device_map has spread or offloaded this one. Load it without "
            "device_map. If it is too large for that, wrap it in a function, or use whyword.Prompted(server=...)."
        )


@contextmanager
def exact_float32(device: str) -> Iterator[None]:
    """Suspend autocast and the global settings that round float32, which cuDNN does by default."""
    device_type = torch.device(device).type
    backends: Any = torch.backends
    products, layers = (backends.cuda, backends.cudnn) if device_type == "cuda" else (backends.mkldnn, backends.mkldnn)
    operations = [products.matmul, layers.conv, layers.rnn]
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


def _compute_in_float32(network: nn.Module) -> None:
    """Convert the network in place. Large weights stay in half precision, and are upcast one at a time when used."""
    tables = [layer for layer in network.modules() if isinstance(layer, nn.Embedding)]
    non_positional = [table for table in tables if "Position" not in type(table).__name__]
    word_table = max(non_positional or tables, key=lambda table: table.weight.numel(), default=None)
    # Tied weights belong to several layers. Buffers are listed under none.
    layers_by_weight: dict[int, list[nn.Module]] = defaultdict(list)
    for layer in network.modules():
        for parameter in layer.parameters(recurse=False):
            layers_by_weight[id(parameter)].append(layer)

    def can_upcast_on_use(layer: nn.Module, weight: Tensor) -> bool:
        embeds_words = isinstance(layer, nn.Embedding) and word_table is not None and weight is word_table.weight
        return (embeds_words or (is_linear(layer) and weight.ndim == 2)) and is_unpatched(layer)

    for weight in (*network.parameters(), *network.buffers()):
        layers = layers_by_weight[id(weight)]
        is_half = weight.dtype in (torch.float16, torch.bfloat16)
        if is_half and layers and all(can_upcast_on_use(layer, weight) for layer in layers):
            for layer in layers:
                vars(layer)["forward"] = partial(_forward_upcasting, layer)
        elif weight.is_floating_point():
            weight.data = weight.data.float()


def _forward_upcasting(layer: Any, inputs: Tensor, *args: Any) -> Any:
    """The forward method of a linear or an embedding layer whose weight is in half precision."""
    if is_linear(layer):
        product = _UpcastingMatmul.apply(inputs.float(), weight_matrix(layer))  # type: ignore[no-untyped-call]
        return product if layer.bias is None else product.add(layer.bias)
    # Only the rows asked for are upcast. The layer's own forward runs on those, since it may scale them.
    distinct_ids, small_ids = inputs.unique(return_inverse=True)
    small_table = copy.copy(layer)
    small_table._parameters = {"weight": layer.weight[distinct_ids].float()}
    small_table.padding_idx = None
    return type(layer).forward(small_table, small_ids, *args)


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
    is_patched = forward is not None and getattr(forward, "func", None) is not _forward_upcasting
    return not (is_patched or layer._forward_hooks or layer._forward_pre_hooks)
