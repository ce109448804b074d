"""Calling a forward method with the arguments that it takes, and finding the logits in what it returns."""

import inspect
from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn

from whyword.errors import WhywordError
from whyword.options import OutputKind

# What the `problem_type` of a transformers config says of the outputs. With any other, they are logits.
OUTPUTS_BY_PROBLEM_TYPE: dict[str, OutputKind] = {
    "multi_label_classification": "multilabel_logits",
    "regression": "regression",
}


def accepted_arguments(network: nn.Module, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Keep only the keyword arguments that the network's forward method takes."""
    parameters = inspect.signature(network.forward).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    return {name: value for name, value in arguments.items() if takes_any or name in parameters}


def extract_logits(output: Any) -> Tensor:
    """Find the logits in what a network returned: a tensor, an entry "logits", or a tuple's first tensor but a loss."""
    logits = output.get("logits") if isinstance(output, Mapping) else getattr(output, "logits", output)
    if isinstance(logits, Tensor):
        return logits
    if hasattr(output, "last_hidden_state"):
        raise WhywordError(
            "This model has no classification head: it gives hidden states. Load it with "
            "AutoModelForSequenceClassification, or pass the module that holds both it and your head."
        )
    if isinstance(output, tuple | list):
        for value in output:
            # A tensor without axes is a loss.
            if isinstance(value, Tensor) and value.ndim > 0:
                return value
    raise WhywordError(f'The model returned {repr(output)[:60]}. Let it return a tensor, or a dict with "logits".')
