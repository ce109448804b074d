"""Two GPUs that are not there, so that the code for GPUs runs on any machine.

Tensors stay in the CPU's memory, but report the device that they were sent to, and follow CUDA's rules on mixing
devices. That tests where tensors are put and which path is taken. It cannot test CUDA's kernels or their rounding.
"""

import math
from contextlib import contextmanager

import huggingface_hub.constants
import pytest
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

CPU = torch.device("cpu")
_GPU_COUNT = 2
# The compute capability of an A100, which has bfloat16.
_CAPABILITY = (8, 0)
# These take tensors from different devices on CUDA too, and move none of them.
_MIXING = {"copy_", "__set__", "_has_compatible_shallow_copy_type"}
# These take a packed sequence's lengths or batch sizes second. CUDA wants those on the CPU.
_PACKING = {"_pack_padded_sequence", "_pad_packed_sequence", "lstm", "gru"}
_LENGTHS_POSITION = 1


def device_of(tensor):
    # On the storage, so that views and parameters share it.
    return CPU if tensor.is_mkldnn else getattr(tensor.untyped_storage(), "pretended_device", CPU)


def _tensors_in(values):
    if isinstance(values, Tensor):
        return [values]
    if isinstance(values, dict):
        return _tensors_in(list(values.values()))
    if isinstance(values, tuple | list):
        return [tensor for value in values for tensor in _tensors_in(value)]
    return []


def _place(values, device):
    for tensor in _tensors_in(values):
        if not tensor.is_mkldnn:
            tensor.untyped_storage().pretended_device = device
    return values


def _with_index(name):
    device = torch.device(name)
    if device.type != "cuda":
        return device
    if (device.index or 0) >= _GPU_COUNT:
        raise RuntimeError("CUDA error: invalid device ordinal")
    return torch.device("cuda", device.index or 0)


class PretendedGpus(TorchFunctionMode):
    """Sees every call of torch in this thread. A result with more than `max_values` values does not fit a GPU."""

    max_values = math.inf

    def __init__(self):
        super().__init__()
        self.devices_used = set()

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        name = getattr(function, "__name__", "")
        if name == "__get__":
            return self._read_attribute(function, args[0])
        if name in ("to", "cpu", "cuda", "type_as"):
            return self._move(name, args[0], args[1:], kwargs)
        if name == "grad":
            gradients = function(*args, **kwargs)
            inputs = _tensors_in(args[1])
            return tuple(_place(slope.clone(), device_of(of)) for slope, of in zip(gradients, inputs, strict=True))
        if name in _MIXING or name == "_parse_to":
            return function(*args, **kwargs)
        if kwargs.get("device") is not None:
            return self._create(function, args, kwargs)
        return self._compute(name, function, args, kwargs)

    def _read_attribute(self, getter, tensor):
        device = device_of(tensor)
        if device == CPU:
            return getter(tensor)
        pretended = {"device": device, "is_cuda": True, "is_cpu": False}
        attribute = getattr(getter.__self__, "__name__", "")
        return pretended[attribute] if attribute in pretended else _place(getter(tensor), device)

    def _move(self, name, tensor, args, kwargs):
        origin = device_of(tensor)
        target = torch.device(name) if name in ("cpu", "cuda") else origin
        dtype = tensor.dtype
        for argument in (*args, *kwargs.values()):
            if isinstance(argument, Tensor):
                target, dtype = device_of(argument), argument.dtype
            elif isinstance(argument, torch.dtype):
                dtype = argument
            elif isinstance(argument, str | torch.device):
                target = argument
        target = _with_index(target)
        if target.type == "meta":
            return tensor.to(target, dtype)
        return _place(tensor.to(dtype, copy=target != origin or kwargs.get("copy", False)), target)

    def _create(self, function, args, kwargs):
        device = _with_index(kwargs["device"])
        if device.type != "cuda":
            return function(*args, **kwargs)
        created = function(*args, **kwargs | {"device": CPU})
        # as_tensor may return its argument, which stays where it is.
        if any(created is tensor for tensor in _tensors_in(args)):
            created = created.clone()
        return _place(created, device)

    def _compute(self, name, function, args, kwargs):
        operands = _tensors_in((args, kwargs))
        gpus = {device_of(tensor) for tensor in operands} - {CPU}
        if not gpus:
            return function(*args, **kwargs)
        if name in ("numpy", "__array__"):
            raise TypeError("can't convert cuda device type tensor to numpy. Use Tensor.cpu() first.")

        is_packed = name in _PACKING and isinstance(args[_LENGTHS_POSITION], Tensor)
        if is_packed:
            lengths = args[_LENGTHS_POSITION]
            if device_of(lengths) != CPU:
                raise RuntimeError("'lengths' argument should be a 1D CPU int64 tensor")
            operands = [tensor for tensor in operands if tensor is not lengths]
        elif name == "__getitem__":
            # Indices may come from the CPU.
            operands = [args[0]]
        elif name == "__setitem__":
            operands = _tensors_in((args[0], args[2]))
        # So may a tensor without axes.
        if len(gpus) > 1 or any(tensor.ndim and device_of(tensor) == CPU for tensor in operands):
            raise RuntimeError(f"Expected all tensors to be on the same device, in {name}")

        (gpu,) = gpus
        self.devices_used.add(str(gpu))
        result = function(*args, **kwargs)
        # A view takes no memory, and has its device already.
        if any(tensor.numel() > self.max_values and device_of(tensor) == CPU for tensor in _tensors_in(result)):
            raise torch.OutOfMemoryError("CUDA out of memory.")
        # Packing and unpacking also return lengths, which stay on the CPU.
        _place(result[0] if name.endswith("_sequence") and is_packed else result, gpu)
        return result


@contextmanager
def pretended_gpus():
    """Within it, torch has the devices cuda:0 and cuda:1."""
    generators = [torch.Generator() for _ in range(_GPU_COUNT)]
    stand_ins = {
        "is_available": lambda: True,
        "device_count": lambda: _GPU_COUNT,
        "get_device_capability": lambda device=None: _CAPABILITY,
        "is_bf16_supported": lambda including_emulation=True: True,
        "is_current_stream_capturing": lambda: False,
        "default_generators": generators,
        "get_rng_state": lambda device: generators[device.index].get_state(),
        "set_rng_state": lambda state, device: generators[device.index].set_state(state),
    }
    with pytest.MonkeyPatch.context() as patch, PretendedGpus() as gpus:
        for name, stand_in in stand_ins.items():
            patch.setattr(torch.cuda, name, stand_in)
        patch.setattr(torch.backends.cudnn, "is_acceptable", lambda tensor: False)
        # Told of a GPU, transformers may look for kernels on the hub.
        patch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
        yield gpus
