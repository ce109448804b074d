"""The options of `load`, as the adapters receive them."""

from collections.abc import Sequence
from dataclasses import dataclass

# It proposes the words of counterfactuals and of the removal "infill".
MASKED_MODEL = "distilbert/distilbert-base-uncased"


@dataclass(frozen=True)
class LoadOptions:
    classes: Sequence[str] | None = None
    outputs: str | None = None
    precision: str = "auto"
    device: str | None = None
    batch_size: int | None = None
    allow_pickle: bool = False
    trust_remote_code: bool = False
