"""The quantity that gradient methods differentiate, and the baseline from which their path starts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor, nn

from whyword.models.outputs import Margin, Outputs, Target
from whyword.models.tokens.embeddings import blend_embeddings

# A baseline that reaches the first normalization at less than this share of a word's size is as good as zero.
_MIN_BASELINE_SHARE = 0.1
# These keep the logit and the logarithm finite where a probability is exactly 0 or 1.
_LOGIT_EPSILON = 1e-15
_MIN_PROBABILITY = 1e-300

# Whether a forward pass that gradients will follow may run in the model's own precision, and not in float32.
MAY_ROUND_FORWARD = ContextVar("may_round_forward", default=False)


@contextmanager
def rounding_forward() -> Iterator[None]:
    """Let forward passes use lower precision. That suits gradients that only rank words, and need not add up."""
    token = MAY_ROUND_FORWARD.set(True)
    try:
        yield
    finally:
        MAY_ROUND_FORWARD.reset(token)


def target_logit(network_output: Tensor, outputs: Outputs, target: Target) -> Tensor:
    """Compute `Outputs.logit` with gradients. It runs on the CPU, since Apple's GPUs have no float64."""
    raw = network_output.cpu().double().reshape(len(network_output), -1)
    column_count = raw.shape[1]
    if outputs.kind == "multilabel" or (outputs.kind == "probabilities" and column_count == 1):
        logits = raw.logit(eps=_LOGIT_EPSILON)
    elif outputs.kind == "probabilities":
        logits = raw.clamp(min=_MIN_PROBABILITY).log()
    else:
        logits = raw

    classes_compete = outputs.kind in ("logits", "probabilities")
    if isinstance(target, Margin):
        if column_count > 1:
            return logits[:, target.target] - logits[:, target.versus]
        target = target.target
    if not classes_compete:
        return logits[:, target]
    if column_count == 1:
        # One sigmoid column stands for class 1, against class 0.
        return logits[:, 0] if target else -logits[:, 0]
    rival_columns = [column for column in range(column_count) if column != target]
    return logits[:, target] - logits[:, rival_columns].logsumexp(dim=1)


def choose_baseline(
    network: nn.Module,
    word_layers: Sequence[nn.Module],
    ids: Tensor,
    forward: Callable[[], object],
    candidates: Mapping[str | None, int | None],
) -> str | None:
    """The name of the first candidate token that does not reach a normalization layer as zeros.

    Such a layer scales any input up to full size. From zeros, the whole change would happen in the path's first
    instant. `forward` runs the network on `ids`.
    """
    norm_layers = [layer for layer in network.modules() if type(layer).__name__.endswith(("LayerNorm", "RMSNorm"))]

    def size_at_first_norm(text_share: float, baseline: int | None) -> float:
        norm_inputs: list[Tensor] = []
        shares = torch.full(ids.shape, text_share, device=ids.device)
        with blend_embeddings(word_layers, ids, shares, baseline), ExitStack() as hooks:
            for layer in norm_layers:
                hooks.enter_context(layer.register_forward_pre_hook(lambda _, inputs: norm_inputs.extend(inputs[:1])))
            forward()
        if not norm_inputs:
            # Without normalization, every candidate is as good as the text.
            return 1.0
        return float(norm_inputs[0].norm(dim=-1).median())

    text_size = size_at_first_norm(1.0, None)
    for name, token in candidates.items():
        if size_at_first_norm(0.0, token) >= _MIN_BASELINE_SHARE * text_size:
            return name
    return None
