"""The options of `load`, as the adapters receive them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from whyword.models.defaults import DISTILBERT
from whyword.options import OutputKind, Precision

# The default masked language model. It proposes the words of counterfactuals and of the removal "infill".
MASKED_MODEL = DISTILBERT.name


@dataclass(frozen=True)
class LoadOptions:
    """The keyword arguments of `whyword.load`, which describes them."""

    classes: Sequence[str] | None = None
    outputs: OutputKind | None = None
    precision: Precision = "auto"
    device: str | None = None
    batch_size: int | None = None
    allow_pickle: bool = False
    trust_remote_code: bool = False
    cache: str | None = None
    windows: bool = False
    fixed: Mapping[str, Any] | None = None
