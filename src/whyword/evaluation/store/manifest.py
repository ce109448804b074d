"""What a run was made with: the contents of manifest.json. docs/formats.md describes each field."""

from collections.abc import Collection
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

# Format 2 only adds fields, and their defaults are what format 1 meant.
FORMAT = 2


class ModelFacts(Struct, frozen=True):
    name: str
    classes: list[str]
    outputs: str
    weights: str | None
    precision: str
    path: str
    device: str

    @property
    def regression(self) -> bool:
        return self.outputs == "regression"


class Fixed(Struct, frozen=True, forbid_unknown_fields=True):
    """The settings that may never change. A new one needs a default: what runs did before it existed."""

    units: str
    removal: str
    second_removal: str | None
    scale: str
    target: int | None
    seed: int
    rules: int = 1
    # Only for the removal "infill".
    masked_model: str | None = None


class MethodFacts(Struct, frozen=True):
    kind: str
    settings: dict[str, Any]
    # False for a reference line that the user did not ask for.
    named: bool
    # Whether the latest call entered it. A text is finished when it has these.
    current: bool
    # For a setting that is an object, a digest of what it holds.
    inner: dict[str, str] = {}
    # True for the control of a run without reference lines, which only the verdict uses.
    hidden: bool = False


class Manifest(Struct, frozen=True):
    model: ModelFacts
    fixed: Fixed
    methods: dict[str, MethodFacts]
    k: list[int]
    naopc: bool
    repeats: int
    data: str | None
    versions: dict[str, str]
    # The further removals under which areas are measured, each with its masked model if it has one.
    judges: dict[str, str | None] = {}
    # The rule whose words the rationales mark, in a run that `plant` made.
    planted: str | None = None
    # How many lines texts.jsonl has at least.
    rows: int = 0
    format: int = FORMAT

    def named(self) -> list[str]:
        return [name for name, method in self.methods.items() if method.named]

    def with_only(self, names: Collection[str]) -> "Manifest":
        return replace(self, methods={name: method for name, method in self.methods.items() if name in names})
