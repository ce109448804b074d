"""What to differentiate, and from where."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack

import torch
from torch import Tensor, nn

from whyword.models.outputs import Outputs
from whyword.models.tokens.embeddings import blending

# A baseline that reaches the first norm at less than this share of a word's size is as good as zero.
_SMALLEST_SHARE = 0.1


def target_logit(returned: Tensor, outputs: Outputs, target: int) -> Tensor:
    """`Outputs.logit`, differentiable. It is computed on the CPU, since Apple's GPUs have no float64."""
    raw = returned.cpu().double().reshape(len(returned), -1)
    if outputs.kind == "multilabel" or (outputs.kind == "probabilities" and raw.shape[1] == 1):
        raw = raw.logit(eps=1e-15)
    elif outputs.kind == "probabilities":
        raw = raw.clamp(min=1e-300).log()
    if outputs.kind not in ("logits", "probabilities"):
        return raw[:, target]
    if raw.shape[1] == 1:
        return raw[:, 0] if target else -raw[:, 0]
    others = [column for column in range(raw.shape[1]) if column != target]
    return raw[:, target] - raw[:, others].logsumexp(dim=1)


def readable_baseline(
    network: nn.Module,
    word_layers: Sequence[nn.Module],
    ids: Tensor,
    run: Callable[[], object],
    choices: Mapping[str | None, int | None],
) -> str | None:
    """The first choice that does not reach a norm as zeros.

    A norm scales any input up to full size. From zeros, the whole change would happen in the path's first instant.
    """
    norms = [layer for layer in network.modules() if type(layer).__name__.endswith(("LayerNorm", "RMSNorm"))]

    def size_at_first_norm(share: float, token: int | None) -> float:
        sizes: list[Tensor] = []
        with (
            blending(word_layers, ids, torch.full(ids.shape, float(share), device=ids.device), token),
            ExitStack() as hooks,
        ):
            for norm in norms:
                hooks.enter_context(norm.register_forward_pre_hook(lambda _, given: sizes.extend(given[:1])))
            run()
        return float(sizes[0].norm(dim=-1).median()) if sizes else 1

    ordinary = size_at_first_norm(1, None)
    return next((name for name, id in choices.items() if size_at_first_norm(0, id) >= _SMALLEST_SHARE * ordinary), None)
