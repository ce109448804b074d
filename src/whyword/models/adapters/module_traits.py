"""What the layers, the signature and the last step of a user's torch module tell about it."""

import inspect
import re
from collections.abc import Iterator
from typing import Any

from torch import Tensor, nn

from whyword.errors import WhywordError
from whyword.models import trial

_RESHAPING = ("View", "Reshape", "Squeeze", "Unsqueeze", "Select", "Slice", "Alias", "Clone", "ToCopy")
# What an argument holds, by its name.
_ROLES = {
    "mask": "mask",
    "lengths": "len",
    "types": "type|seg",
    "state": "hid|state|^h[0x]?$",
    "labels": "label|target",
}
_NOT_WORDS = re.compile(r"(^|[._])(pos(ition(al|s)?)?|type|seg(ment)?|wpe)($|[._]|emb|enc)")


def word_layer(module: nn.Module) -> Any:
    named = [(path, layer) for path, layer in module.named_modules() if isinstance(layer, nn.Embedding)]
    tables = [layer for path, layer in sorted(named, key=lambda both: bool(_NOT_WORDS.search(both[0])))]
    if not tables:
        raise WhywordError(f"The module {type(module).__name__} has no torch.nn.Embedding. {trial.WRAP_IT}")
    return getattr(module, "get_input_embeddings", lambda: tables[0])()


def roles_of(module: nn.Module) -> dict[str, str]:
    """What to pass after the ids: every required argument, and `attention_mask`."""

    def roles() -> Iterator[tuple[str, str]]:
        for name, parameter in list(inspect.signature(module.forward).parameters.items())[1:]:
            required = parameter.default is parameter.empty and "VAR" not in parameter.kind.name
            if required or name == "attention_mask":
                role = next((role for role, pattern in _ROLES.items() if re.search(pattern, name.lower())), None)
                if role is None:
                    raise WhywordError(
                        f"Cannot tell what the argument {name!r} of {type(module).__name__}.forward holds. "
                        f"Give it a default. Or: {trial.WRAP_IT}"
                    )
                yield name, role

    return dict(roles())


def outputs_of(module: nn.Module, returned: Tensor) -> str:
    """Logits, unless the module ends in a softmax or a sigmoid. A second one would distort every score."""
    step = returned.grad_fn
    while step and step.name().startswith(_RESHAPING):
        step = step.next_functions[0][0]
    if step and step.name().startswith("Sigmoid"):
        return "probabilities" if returned.numel() == 1 else "multilabel"
    if returned.numel() > 1 and returned.min() >= 0 and abs(returned.sum() - 1) < 1e-5:
        return "probabilities"
    # A wrapper around a Hugging Face classifier passes on what that one's config declares.
    configs = (getattr(layer, "config", None) for layer in module.modules())
    problems = {
        getattr(own, "problem_type", None) for own in configs if getattr(own, "num_labels", 0) == returned.numel()
    }
    if "multi_label_classification" in problems:
        return "multilabel_logits"
    return "regression" if "regression" in problems else "logits"
