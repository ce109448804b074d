"""Changing a network while it reads its ordinary ids: gates on its attention, and edits to its word embeddings."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from whyword.errors import TextError

_SOFTMAXES = (torch.softmax, Tensor.softmax, functional.softmax)
# Attention weights have the shape (rows, heads, queries, keys). Attention in blocks has more axes.
_ATTENTION_AXES = 4
# A decoder's first token may see only closed gates. Its row then holds zeros, not NaN.
_MIN_DENOMINATOR = 1e-20
# Rearranges values of shape (rows, tokens) as the network arranged the ids for an embedding layer.
# Its second argument fills the positions that the network added.
Layout = Callable[[Tensor, float], Tensor]
# From an embedding layer, its output and the layout of that output, to the output to use instead.
EmbeddingEdit = Callable[[nn.Module, Tensor, Layout], Tensor]

# Fills the positions that hold none of the text's tokens. No token has this id.
NO_TOKEN = -1


class AttentionGates(TorchFunctionMode):
    """Multiplies the attention weights toward each token by its gate, and scales each row to sum to 1 again.

    It intercepts torch's attention kernel, or a softmax over keys, wherever the network calls it. That serves every
    attention interface, DeBERTa's custom code and the fused path alike. `gates` has the shape (rows, tokens). With
    `record`, `last_layer` keeps the attention that ran last.
    """

    def __init__(self, gates: Tensor, record: bool = False) -> None:
        super().__init__()
        self._gates = gates
        self._record = record
        self._in_decoder = False
        self._next_row = 0
        # Its weights, and what it passed on, still in the autograd graph. Both start with (rows, heads, queries).
        self.last_layer: tuple[Tensor, Tensor] | None = None

    @contextmanager
    def applied_to(self, network: nn.Module) -> Iterator["AttentionGates"]:
        """Gate all attention within the context, and keep track of when a decoder's self-attention runs."""
        with ExitStack() as hooks, self:
            for path, layer in network.named_modules():
                if "decoder" in path.split(".") and path.endswith(("self_attn", "SelfAttention")):
                    # Not methods: a copy of the network would get hooks that are bound to a copy of this object.
                    hooks.enter_context(layer.register_forward_pre_hook(lambda *_: setattr(self, "_in_decoder", True)))
                    hooks.enter_context(layer.register_forward_hook(lambda *_: setattr(self, "_in_decoder", False)))
            yield self

    def __torch_function__(self, function: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if function is functional.scaled_dot_product_attention:
            return self._gate_kernel(*args, **kwargs)
        result = function(*args, **kwargs)
        if function in _SOFTMAXES and result.ndim >= _ATTENTION_AXES:
            return self._gate_weights(result)
        return result

    def _gate_weights(self, weights: Tensor) -> Tensor:
        # In blocks, the last axis is not the text's tokens. A count of 0 has that refused.
        key_count = weights.shape[-1] if weights.ndim == _ATTENTION_AXES else 0
        gates = self._gates_for_keys(len(weights), key_count).to(weights.dtype)
        gated = weights * gates[:, None, None]
        normalized = gated / gated.sum(dim=-1, keepdim=True).clamp(min=_MIN_DENOMINATOR)
        if self._record:
            self.last_layer = normalized.detach(), normalized
        return normalized

    def _gate_kernel(self, query: Tensor, key: Tensor, value: Tensor, *args: Any, **options: Any) -> Tensor:
        """Attention over gate × value, divided by attention over the gates: one kernel call, and no whole matrix."""
        attend = functional.scaled_dot_product_attention
        key_count = key.shape[-2]
        gates = self._gates_for_keys(len(key), key_count).to(value.dtype)
        gates = gates[:, None, :, None].expand(*value.shape[:-1], 1)
        # The gates become one more column of the values, and the fast kernels want all three equally wide.
        # The default scale depends on that width, so it is fixed first.
        options["scale"] = options.get("scale") or query.shape[-1] ** -0.5
        query = functional.pad(query, (0, 1))
        key = functional.pad(key, (0, 1))
        sums = attend(query, key, torch.cat([value * gates, gates], dim=-1), *args, **options)
        output = sums[..., :-1] / sums[..., -1:].clamp(min=_MIN_DENOMINATOR)
        if self._record:
            # With the identity matrix as its values, the kernel returns its weights.
            identity = torch.eye(key_count, device=key.device).expand(*key.shape[:-2], key_count, key_count)
            weights = attend(query, key, identity, *args, **options).detach()
            self.last_layer = weights, output
        return output

    def _gates_for_keys(self, row_count: int, key_count: int) -> Tensor:
        """The gates with shape (rows, keys), for a layer that attends to so many keys."""
        if row_count < len(self._gates):
            # The fused path attends to each run of equally long rows by itself, in their order and without padding.
            start = self._next_row
            self._next_row = (start + row_count) % len(self._gates)
            return self._gates[start : start + row_count, :key_count]
        if key_count < self._gates.shape[1]:
            if self._in_decoder:
                # A decoder that writes an answer attends to that, and to the text only through the encoder.
                return self._gates.new_ones(row_count, key_count)
            raise TextError(
                "This model attends to a text of this length in blocks, which gates cannot follow. Use focus."
            )
        # In an encoder-decoder, the decoder attends to the same words, one place to the right.
        gates = self._gates[:, :-1] if self._in_decoder else self._gates
        # Keys before the text, such as prompt tuning's virtual tokens, stay open.
        return functional.pad(gates, (key_count - gates.shape[1], 0), value=1)


@contextmanager
def blend_embeddings(layers: Sequence[nn.Module], ids: Tensor, shares: Tensor, baseline: int | None) -> Iterator[None]:
    """Interpolate each token's embedding between the baseline (share 0) and itself (share 1).

    The baseline is the embedding of the token `baseline`, or zeros for None.
    """
    baseline_ids = ids.new_full((1, 1), baseline or 0)
    baseline_embeddings = {}
    for layer in layers:
        embedding = layer(baseline_ids).detach().flatten()
        baseline_embeddings[layer] = torch.zeros_like(embedding) if baseline is None else embedding

    def blend(layer: nn.Module, embedded: Tensor, layout: Layout) -> Tensor:
        return torch.lerp(baseline_embeddings[layer], embedded, layout(shares, 1)[..., None])

    with editing_embeddings(layers, ids, blend):
        yield


@contextmanager
def editing_embeddings(layers: Sequence[nn.Module], ids: Tensor, edit: EmbeddingEdit) -> Iterator[None]:
    """Pass the layers' outputs through `edit` whenever they embed the batch `ids`, however the network lays it out."""
    with ExitStack() as hooks:
        for layer in layers:
            # The hook may be called on a copy of the layer, so it ignores its first argument.
            def hook(_: nn.Module, inputs: tuple[Tensor, ...], embedded: Tensor, layer: nn.Module = layer) -> Tensor:
                layout = _infer_layout(ids, inputs[0] if inputs else ids, embedded)
                return embedded if layout is None else edit(layer, embedded, layout)

            hooks.enter_context(layer.register_forward_hook(hook))
        yield


def _infer_layout(ids: Tensor, layer_ids: Tensor, embedded: Tensor) -> Layout | None:
    """Find how the network rearranged `ids` into `layer_ids`. If none fits, take the first of the right shape."""
    shape = embedded.shape[:-1]
    if layer_ids.shape != shape:
        return None
    padding = max(shape[-1] - ids.shape[1], 0) if shape else 0
    layouts: dict[str, Layout] = {
        "unchanged": lambda values, filler: values,
        "length first": lambda values, filler: values.T,
        "shifted right, for a decoder": lambda values, filler: functional.pad(values[:, :-1], (1, 0), value=filler),
        "padded to whole attention windows": lambda values, filler: functional.pad(values, (0, padding), value=filler),
        "flattened": lambda values, filler: values.flatten(),
    }
    fitting = [layout for layout in layouts.values() if layout(ids, NO_TOKEN).shape == shape]
    for layout in fitting:
        arranged = layout(ids, NO_TOKEN)
        if ((arranged == layer_ids) | (arranged == NO_TOKEN)).all():
            return layout
    return fitting[0] if fitting else None
