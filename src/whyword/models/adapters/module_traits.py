"""What the layers, the signature and the last step of a user's torch module tell about it."""

import inspect
import re
from typing import Any

from torch import Tensor, nn

from whyword.errors import WhywordError
from whyword.models.tokens.calling import OUTPUTS_BY_PROBLEM_TYPE
from whyword.models.trial import WRAP_ADVICE
from whyword.options import OutputKind

# What an argument of forward holds, by a pattern in its name. The first match counts.
_ROLE_PATTERNS = {
    "mask": "mask",
    "lengths": "len",
    "types": "type|seg",
    "state": "hid|state|^h[0x]?$",
    "labels": "label|target",
}
# The names of embedding layers for positions and segments.
_NOT_FOR_WORDS = re.compile(r"(^|[._])(pos(ition(al|s)?)?|type|seg(ment)?|wpe)($|[._]|emb|enc)")
# The steps of autograd that only move values about.
_RESHAPING_STEPS = ("View", "Reshape", "Squeeze", "Unsqueeze", "Select", "Slice", "Alias", "Clone", "ToCopy")
# Room for float32's rounding in the sum of a softmax.
_SOFTMAX_SUM_TOLERANCE = 1e-5


def find_word_embedding(module: nn.Module) -> Any:
    """The layer that the module names, or else its first embedding that is not for positions or segments."""
    embeddings = {path: layer for path, layer in module.named_modules() if isinstance(layer, nn.Embedding)}
    if not embeddings:
        raise WhywordError(f"The module {type(module).__name__} has no torch.nn.Embedding. {WRAP_ADVICE}")
    get_input_embeddings = getattr(module, "get_input_embeddings", None)
    if get_input_embeddings is not None:
        return get_input_embeddings()
    for_words = [layer for path, layer in embeddings.items() if not _NOT_FOR_WORDS.search(path)]
    return next(iter(for_words or embeddings.values()))


def infer_argument_roles(module: nn.Module) -> dict[str, str]:
    """By name, the role of each argument to pass after the ids: every required one, and `attention_mask`."""
    after_ids = list(inspect.signature(module.forward).parameters.values())[1:]
    roles = {}
    for parameter in after_ids:
        variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        required = parameter.default is parameter.empty and not variadic
        if required or parameter.name == "attention_mask":
            roles[parameter.name] = _infer_role(module, parameter.name)
    return roles


def _infer_role(module: nn.Module, argument: str) -> str:
    for role, pattern in _ROLE_PATTERNS.items():
        if re.search(pattern, argument.lower()):
            return role
    raise WhywordError(
        f"Cannot tell what the argument {argument!r} of {type(module).__name__}.forward holds. "
        f"Give it a default. Or: {WRAP_ADVICE}"
    )


def infer_output_kind(module: nn.Module, output: Tensor) -> OutputKind:
    """Logits, unless the module ends in a softmax or a sigmoid. A second one would distort every score.

    `output` is what the module gave for one row, with gradients on.
    """
    columns = output.numel()
    if _ends_in_sigmoid(output):
        return "probabilities" if columns == 1 else "multilabel"
    if columns > 1 and output.min() >= 0 and abs(output.sum() - 1) < _SOFTMAX_SUM_TOLERANCE:
        return "probabilities"
    # A wrapper around a Hugging Face classifier passes on what that one's config declares.
    configs = [getattr(layer, "config", None) for layer in module.modules()]
    head_configs = [config for config in configs if getattr(config, "num_labels", 0) == columns]
    problem_types = {getattr(config, "problem_type", None) for config in head_configs}
    return next((kind for problem, kind in OUTPUTS_BY_PROBLEM_TYPE.items() if problem in problem_types), "logits")


def _ends_in_sigmoid(output: Tensor) -> bool:
    step = output.grad_fn
    while step and step.name().startswith(_RESHAPING_STEPS):
        step = step.next_functions[0][0]
    return step is not None and step.name().startswith("Sigmoid")
