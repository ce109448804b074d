"""Calling a forward method with the arguments that it takes, and finding the logits in what it returns."""

import inspect
from collections.abc import Mapping
from typing import Any, TypeGuard

from torch import Tensor, nn

from whyword.errors import WhywordError

# The keys under which a dict may hold the outputs. The first that is present wins.
_OUTPUT_KEYS = ("logits", "logit", "log_probs", "probs", "probabilities", "scores", "output", "out")


def accepted_arguments(network: nn.Module, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the keyword arguments that the network's forward method takes."""
    parameters = inspect.signature(network.forward).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    return {name: value for name, value in arguments.items() if takes_any or name in parameters}


def extract_logits(output: Any) -> Tensor:
    """A tensor as it is; or the logits by name; or the first tensor of a tuple that is not a loss."""
    logits = getattr(output, "logits", output)
    if isinstance(logits, Tensor):
        return logits
    if hasattr(output, "last_hidden_state"):
        raise WhywordError(
            "This model has no classification head: it gives hidden states. Load it with "
            "AutoModelForSequenceClassification, or pass the module that holds both it and your head."
        )
    if isinstance(output, Mapping):
        tensors = {key: value for key, value in output.items() if _could_be_logits(value)}
        for key in _OUTPUT_KEYS:
            if key in tensors:
                return tensors[key]
        if len(tensors) == 1:
            return next(iter(tensors.values()))
    elif isinstance(output, tuple | list):
        for value in output:
            if _could_be_logits(value):
                return value
    raise WhywordError(f'The model returned {repr(output)[:60]}. Let it return a tensor, or a dict with "logits".')


def _could_be_logits(value: object) -> TypeGuard[Tensor]:
    # A tensor without axes is a loss.
    return isinstance(value, Tensor) and value.ndim > 0
