"""Calling a forward method by its own argument names, and finding the logits in what it returns."""

import inspect
from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn

from whyword.errors import WhywordError

_NAMES = ("logits", "logit", "log_probs", "probs", "probabilities", "scores", "output", "out")


def accepted(network: nn.Module, offered: Mapping[str, Any]) -> dict[str, Any]:
    parameters = inspect.signature(network.forward).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    return {name: value for name, value in offered.items() if takes_any or name in parameters}


def logits_in(returned: Any) -> Tensor:
    """A tensor as it is; or the logits by name; or the first tensor of a tuple that is not a loss."""
    if isinstance(logits := getattr(returned, "logits", returned), Tensor):
        return logits
    if hasattr(returned, "last_hidden_state"):
        raise WhywordError(
            "This model has no classification head: it gives hidden states. Load it with "
            "AutoModelForSequenceClassification, or pass the module that holds both it and your head."
        )
    if isinstance(returned, Mapping):
        tensors = {name: value for name, value in returned.items() if isinstance(value, Tensor) and value.ndim}
        named = [tensors[name] for name in _NAMES if name in tensors]
        if named or len(tensors) == 1:
            return (named or list(tensors.values()))[0]
    elif isinstance(returned, tuple | list):
        for value in returned:
            if isinstance(value, Tensor) and value.ndim:
                return value
    raise WhywordError(f'The model returned {repr(returned)[:60]}. Let it return a tensor, or a dict with "logits".')
