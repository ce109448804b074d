"""Choosing the fastest path through a network, and its largest batches, that agree with the plain model."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

import numpy as np
import torch

from whyword.arrays import Floats
from whyword.errors import WhywordError
from whyword.models import trial
from whyword.models.fast.bert import build_fused_forward
from whyword.models.fast.products import Inputs, build_frozen_forward, has_bfloat16
from whyword.models.parsing import Row
from whyword.models.tokens.model import Forward, TokenModel
from whyword.options import Precision
from whyword.text.units import Text

# Takes a network, its plain forward and the dtype for matrix products. Gives None for a network that it cannot serve.
ForwardBuilder = Callable[[torch.nn.Module, Forward, torch.dtype], Forward | None]
# Under the name that a run records. The fastest comes first.
FAST_PATHS: dict[str, ForwardBuilder] = {"fused": build_fused_forward, "frozen": build_frozen_forward}
# The largest error in a logit that each dtype may show, as a share of the largest logit or of 1.
_TOLERANCES = {"float32": 1e-4, "bfloat16": 0.03}
# On a CPU, one more batch costs about as much as so many tokens of padding.
_CPU_PADDING_TOKENS = 64
# Building a path fails so on a network or on hardware that lacks what it expects.
_BUILD_ERRORS = (RuntimeError, AttributeError)


def choose_fast_path(model: TokenModel, precision: Precision, trial_logits: Mapping[Text, Floats]) -> None:
    """Try the paths from the fastest down, and leave the model on the first that reproduces the plain logits.

    `trial_logits` has those logits for some texts. If it is empty, they are computed here.
    """
    rows, expected = _reference_logits(model, trial_logits)
    use_bfloat16 = precision == "auto" and has_bfloat16(torch.device(model.device))
    dtype_names = ("bfloat16", "float32") if use_bfloat16 else ("float32",)
    plain_forward = model.forward
    for path, build_forward in FAST_PATHS.items():
        if path != "fused":
            # The fused path does its batching itself, which is checked below. Any other relies on the network's.
            restrict_batching(model, [model.trial_row(), rows[0]])
            if model.device == "cpu":
                model.most_padding = _CPU_PADDING_TOKENS
        for dtype_name in dtype_names:
            with suppress(*_BUILD_ERRORS):
                forward = build_forward(model.network, plain_forward, getattr(torch, dtype_name))
                if forward is not None:
                    model.forward = forward
                    if _reproduces(model, rows, expected, dtype_name):
                        model.path = path
                        model.precision = dtype_name
                        model.rounding = 0 if dtype_name == "float32" else _largest_error(model, rows, expected)
                        return
            model.forward = plain_forward


@torch.no_grad()
def fastest_forward(
    network: torch.nn.Module, plain: Callable[[Inputs], torch.Tensor], trial_inputs: Inputs
) -> Callable[[Inputs], torch.Tensor]:
    """For a transformer that is no classifier: the frozen path in float32 if it reproduces `plain`, or else `plain`."""
    expected = plain(trial_inputs).cpu().numpy()
    with suppress(*_BUILD_ERRORS):
        forward = build_frozen_forward(network, plain, torch.float32)
        if forward and abs(forward(trial_inputs).cpu().numpy() - expected).max() <= _allowed_error(expected, "float32"):
            return forward
    return plain


def _allowed_error(expected: Floats, dtype_name: str) -> float:
    return _TOLERANCES[dtype_name] * max(float(abs(expected).max()), 1)


def restrict_batching(model: TokenModel, rows: Sequence[Row]) -> None:
    """Let the model batch only rows that give the same outputs together as alone."""
    # So that two different rows have one length.
    rows = [*rows, _reverse_inner_tokens(rows[-1])]
    expected = np.vstack([model.run([row]) for row in rows])
    if _reproduces(model, rows, expected, "float32"):
        return
    # Some architectures let padding leak into their outputs.
    model.mixes_lengths = False
    if not _reproduces(model, rows, expected, "float32"):
        # And some let rows leak into each other.
        model.batch_size = 1


def _reference_logits(model: TokenModel, trial_logits: Mapping[Text, Floats]) -> tuple[list[Row], Floats]:
    """Rows to try a path on, with a pair among them if the model reads pairs, and their plain logits."""

    def run_alone(text: Text) -> Floats:
        return np.asarray(model.run(model.encode([text]))[0])

    logits_by_text = dict(trial_logits)
    if not logits_by_text:
        logits_by_text = {text: run_alone(text) for text in trial.TEXTS[:2]}
    with suppress(WhywordError):
        logits_by_text[trial.PAIR] = run_alone(trial.PAIR)
    return model.encode(list(logits_by_text)), np.array(list(logits_by_text.values()))


def _reverse_inner_tokens(row: Row) -> Row:
    """The first and last tokens stay, since they may be special."""
    ids, types = row
    reordered = ids.copy()
    reordered[1:-1] = ids[1:-1][::-1]
    return np.stack([reordered, types])


def _reproduces(model: TokenModel, rows: Sequence[Row], expected: Floats, dtype_name: str) -> bool:
    try:
        return _largest_error(model, rows, expected) <= _allowed_error(expected, dtype_name)
    except WhywordError:
        # This hardware or this model lacks a kernel.
        return False


def _largest_error(model: TokenModel, rows: Sequence[Row], expected: Floats) -> float:
    return float(abs(model.run(rows) - expected).max())
