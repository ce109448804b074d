"""Changing the word embeddings while a network still reads its ordinary ids, however it lays them out."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

import torch
from torch import Tensor, nn
from torch.nn import functional

# From a value per token, and a filler for other places, to the shape in which a layer was asked.
Layout = Callable[[Tensor, float], Tensor]


@contextmanager
def blending(layers: Sequence[nn.Module], ids: Tensor, shares: Tensor, baseline: int | None) -> Iterator[None]:
    """Each token becomes its share of itself, and the rest of the token `baseline`, or of zeros for None."""
    token = ids.new_full((1, 1), baseline or 0)
    starts = {layer: layer(token).detach().flatten() * (baseline is not None) for layer in layers}

    def blend(layer: nn.Module, embedded: Tensor, laid_out: Layout) -> Tensor:
        return torch.lerp(starts[layer], embedded, laid_out(shares, 1)[..., None])

    with editing(layers, ids, blend):
        yield


@contextmanager
def editing(
    layers: Sequence[nn.Module], ids: Tensor, edit: Callable[[nn.Module, Tensor, Layout], Tensor]
) -> Iterator[None]:
    """`edit` gets a layer, its output, and a function that lays a value per token out as that output is."""

    def bound(layer: nn.Module) -> Callable[..., Tensor]:
        # The hook may be called on a copy of the layer.
        def hook(_: nn.Module, given: tuple[Tensor, ...], embedded: Tensor) -> Tensor:
            layout = _layout(ids, given[0] if given else ids, embedded)
            return edit(layer, embedded, layout) if layout else embedded

        return hook

    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(layer.register_forward_hook(bound(layer)))
        yield


def _layout(ids: Tensor, looked_up: Tensor, embedded: Tensor) -> Layout | None:
    shape = embedded.shape[:-1]
    layouts: list[Layout] = [
        lambda values, _: values,
        lambda values, _: values.T,
        # A decoder reads the same words, one place to the right.
        lambda values, filler: functional.pad(values[:, :-1], (1, 0), value=filler),
        # Some models pad their input further, to whole attention windows.
        lambda values, filler: functional.pad(values, (0, max(shape[-1] - values.shape[1], 0)), value=filler),
        lambda values, _: values.flatten(),
    ]
    fitting = [layout for layout in layouts if layout(ids, -1).shape == shape == looked_up.shape]
    matching = (own for own in fitting if ((own(ids, -1) == looked_up) | (own(ids, -1) < 0)).all())
    return next(matching, next(iter(fitting), None))
