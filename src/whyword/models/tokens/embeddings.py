"""Changing the word embeddings while a network still reads its ordinary ids, however it lays them out."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

import torch
from torch import Tensor, nn
from torch.nn import functional

# Rearranges values of shape (rows, tokens) as the network arranged the ids for an embedding layer.
# Its second argument fills the positions that the network added.
Layout = Callable[[Tensor, float], Tensor]
# From an embedding layer, its output and the layout of that output, to the output to use instead.
EmbeddingEdit = Callable[[nn.Module, Tensor, Layout], Tensor]

# Fills the positions that hold none of the text's tokens. No token has this id.
NO_TOKEN = -1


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
    """Pass the layers' outputs through `edit` whenever they embed the batch `ids`."""

    def make_hook(layer: nn.Module) -> Callable[..., Tensor]:
        # The hook may be called on a copy of the layer, so it ignores its first argument.
        def hook(_: nn.Module, inputs: tuple[Tensor, ...], embedded: Tensor) -> Tensor:
            layer_ids = inputs[0] if inputs else ids
            layout = _infer_layout(ids, layer_ids, embedded)
            return embedded if layout is None else edit(layer, embedded, layout)

        return hook

    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(layer.register_forward_hook(make_hook(layer)))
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
