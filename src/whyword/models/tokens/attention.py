"""Gates on a network's attention, and a look at its weights.

Both catch torch's attention kernel, or a softmax over keys, wherever the network calls it. That serves every attention
interface, DeBERTa's own code and the fused path alike. A model has gates only if a trial shows that they work on it.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from whyword.errors import TextError

_SOFTMAXES = (torch.softmax, Tensor.softmax, functional.softmax)
# A decoder's first token may see only closed gates. Its row then holds zeros, not NaN.
_TINY = 1e-20


class Gating(TorchFunctionMode):
    """Multiplies the weights toward each token by its gate, and scales each row to sum to 1 again."""

    def __init__(self, gates: Tensor, watch: bool = False) -> None:
        super().__init__()
        self._gates, self._watch = gates, watch
        self._shifted = False
        # With `watch`, the latest layer's weights, and what it passed on. Both start with (rows, heads, queries).
        self.latest: tuple[Tensor, Tensor] | None = None

    def __torch_function__(self, function: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        if function is functional.scaled_dot_product_attention:
            return self._attend(*args, **kwargs or {})
        found = function(*args, **kwargs or {})
        if function in _SOFTMAXES and found.ndim >= 4:
            gated = found * self._of_keys(found.shape[-1] if found.ndim == 4 else 0).to(found.dtype)[:, None, None]
            found = gated / gated.sum(dim=-1, keepdim=True).clamp(min=_TINY)
            self.latest = (found.detach(), found) if self._watch else None
        return found

    def _attend(self, query: Tensor, key: Tensor, value: Tensor, *args: Any, **options: Any) -> Tensor:
        """Attention over gate × value, divided by attention over the gates: one kernel call, and no whole matrix."""
        attend, count = functional.scaled_dot_product_attention, key.shape[-2]
        gates = self._of_keys(count).to(value.dtype)[:, None, :, None].expand(*value.shape[:-1], 1)
        options["scale"] = options.get("scale") or query.shape[-1] ** -0.5
        # The quick kernels want all three equally wide.
        query, key = (functional.pad(part, (0, 1)) for part in (query, key))
        mixed = attend(query, key, torch.cat([value * gates, gates], dim=-1), *args, **options)
        mixed = mixed[..., :-1] / mixed[..., -1:].clamp(min=_TINY)
        if self._watch:
            each_key = torch.eye(count, device=key.device).expand(*key.shape[:-2], count, count)
            self.latest = attend(query, key, each_key, *args, **options).detach(), mixed
        return mixed

    def _of_keys(self, count: int) -> Tensor:
        if count < self._gates.shape[1] and self._shifted:
            # A decoder that writes an answer attends to that, and to the text only through the encoder.
            return self._gates.new_ones(len(self._gates), count)
        if count < self._gates.shape[1]:
            raise TextError(
                "This model attends to a text of this length in blocks, which gates cannot follow. Use focus."
            )
        # Prompt tuning puts tokens of its own first.
        gates = self._gates[:, :-1] if self._shifted else self._gates
        return functional.pad(gates, (count - gates.shape[1], 0), value=1)

    @contextmanager
    def over(self, network: nn.Module) -> Iterator["Gating"]:
        """In an encoder-decoder, the decoder attends to the same words, one place to the right."""

        def shifting(shifted: bool) -> Callable[..., None]:
            return lambda *_: setattr(self, "_shifted", shifted)

        with ExitStack() as hooks, self:
            for path, layer in network.named_modules():
                if "decoder" in path.split(".") and path.endswith(("self_attn", "SelfAttention")):
                    hooks.enter_context(layer.register_forward_pre_hook(shifting(True)))
                    hooks.enter_context(layer.register_forward_hook(shifting(False)))
            yield self
