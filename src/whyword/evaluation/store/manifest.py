"""What a run was made with: the contents of manifest.json, whose fields docs/formats.md describes."""

from typing import Any

from msgspec import Struct

# Format 2 only adds fields, and their defaults are what format 1 meant.
FORMAT = 2
# The version of the algorithms. When one changes its results, raise this and list it in resuming.py.
RULES = 4


class ModelFacts(Struct, frozen=True, omit_defaults=True):
    """The model of a run. Its name, path and device may change while the run continues."""

    name: str
    classes: list[str]
    outputs: str
    # The model's fingerprint. A function has none.
    weights: str | None
    precision: str
    # How the model was run, such as "server". It is not a place on disk.
    path: str
    device: str
    threshold: dict[str, float] | None = None

    @property
    def regression(self) -> bool:
        return self.outputs == "regression"

    @property
    def multilabel(self) -> bool:
        return self.outputs.startswith("multilabel")


class FixedSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """The settings that may never change. A new one needs a default: what runs did before it existed."""

    units: str
    removal: str
    second_removal: str | None
    scale: str
    target: int | None
    seed: int
    # The value of RULES under which the results were computed.
    rules: int = 1
    # Only for the removal "infill".
    masked_model: str | None = None


class MethodFacts(Struct, frozen=True):
    """One explanation method of a run."""

    # The name of a built-in method, "imported" or "custom".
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


class RunManifest(Struct, frozen=True):
    """A run's model, settings and methods, and what is measured."""

    model: ModelFacts
    fixed: FixedSettings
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
    # The metric by which the latest call wanted the report's verdict, if it named one.
    verdict_metric: str | None = None
    # How many lines texts.jsonl has at least.
    rows: int = 0
    format: int = FORMAT

    def named_methods(self) -> list[str]:
        """The methods that the user asked for, without the reference lines that were added."""
        return [name for name, facts in self.methods.items() if facts.named]
