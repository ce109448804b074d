"""What an explainer is, and what it returns."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from whyword.arrays import Floats
from whyword.display.palette import MethodStyle
from whyword.errors import TextError, WhywordError, blame, check_count
from whyword.models.contract import Capability
from whyword.options import MethodName
from whyword.querying.probe import Probe
from whyword.querying.settings import MAX_BUDGET

# The most cells (rows × units) in the table that a regression fits: 800 MB of float64.
MAX_CELLS = 100_000_000


class Phrase(NamedTuple):
    """The units `start:end`. The cut number `step` made this phrase; the whole text has step 0."""

    start: int
    end: int
    score: float
    step: int


@dataclass(frozen=True)
class Scores:
    """A score per unit, and whatever else a method knows.

    `errors` are standard errors, `phrases` a hierarchy, `details` diagnostics that JSON can hold, and
    `notes` caveats for the user.
    """

    values: Floats
    errors: Floats | None = field(default=None, kw_only=True)
    phrases: Sequence[Phrase] = field(default=(), kw_only=True)
    details: Mapping[str, Any] = field(default_factory=dict, kw_only=True)
    notes: Sequence[str] = field(default=(), kw_only=True)


class Explainer(Protocol):
    @property
    def name(self) -> str: ...

    def __call__(self, probe: Probe, rng: Generator, /) -> Floats | Scores: ...


# What a user may pass as a method: a name, an explainer, or a plain function.
MethodLike = MethodName | Explainer | Callable[[Probe, Generator], ArrayLike | Scores]


class Method:
    """One of whyword's own explainers: frozen settings, and all that the rest of whyword knows of it."""

    name: str
    help: ClassVar[str]
    look: ClassVar[MethodStyle]
    # "method" competes. "random" and "search" are reference lines, whose scores are only an order.
    role: ClassVar[str] = "method"
    # Scores without sign say how much a unit matters, not which way. `details["signed"]` then says so.
    signed: ClassVar[bool] = True

    def __call__(self, probe: Probe, rng: Generator, /) -> Floats | Scores:
        raise NotImplementedError

    def needs(self) -> list[Capability]:
        return []

    def check_size(self, units: int, budget: int) -> None:
        """Refuse a text that would pass a limit. A run asks every method before any starts."""

    def most_queries(self, units: int, budget: int) -> int:
        return units + 2

    def identity(self, budget: int) -> dict[str, Any]:
        """The settings that decide its scores, given the run's budget. Runs store them under these names."""
        return {}


@dataclass(frozen=True, kw_only=True)
class Budgeted(Method):
    """A sampling method. With a budget of None, it takes the run's."""

    budget: int | None

    def __post_init__(self) -> None:
        if self.budget is not None:
            check_count("budget", self.budget, 2, MAX_BUDGET)
            object.__setattr__(self, "budget", int(self.budget))

    def most_queries(self, units: int, budget: int) -> int:
        return max(self.budget or budget, units + 2)

    def identity(self, budget: int) -> dict[str, Any]:
        return {"budget": self.budget or budget}


def max_queries(method: Explainer, units: int, budget: int) -> int:
    """A user's own method is taken to keep to the budget."""
    return method.most_queries(units, budget) if isinstance(method, Method) else budget


def to_plain(value: Any) -> Any:
    """Details as JSON holds them."""
    return json.loads(
        json.dumps(value, default=lambda other: other.tolist() if hasattr(other, "tolist") else str(other))
    )


def check_cells(rows: int, units: int) -> None:
    if rows * units > MAX_CELLS:
        raise TextError(
            f"A budget of {rows:,} on {units:,} units passes the limit of {MAX_CELLS:,} rows × units. "
            "Lower the budget, or choose larger units."
        )


def run_method(method: Explainer, probe: Probe, seed: int, stream: int = 0) -> Scores:
    """Run a method on a random stream that depends only on the seed, the text and the method's name."""
    if not len(probe):
        return Scores(np.empty(0))
    identity = json.dumps([int(seed), probe.text, method.name, stream]).encode()
    rng = np.random.default_rng(int.from_bytes(hashlib.sha256(identity).digest()))
    with blame(method.name):
        return _completed(method(probe, rng), method, probe)


def _completed(result: Floats | Scores, method: Explainer, probe: Probe) -> Scores:
    scores = result if isinstance(result, Scores) else Scores(result)
    sign = {} if getattr(method, "signed", True) else {"signed": False}
    coverage = {} if probe.coverage is None else {"coverage": probe.coverage}
    return replace(
        scores,
        values=_checked(scores.values, "scores", method, probe),
        errors=None if scores.errors is None else _checked(scores.errors, "errors", method, probe),
        phrases=[Phrase(int(start), int(end), float(score), int(step)) for start, end, score, step in scores.phrases],
        details={**scores.details, **sign, **coverage},
        notes=[*scores.notes, *probe.notes],
    )


def _checked(returned: Any, what: str, method: Explainer, probe: Probe) -> Floats:
    values = np.array(returned, dtype=np.float64)
    if values.shape != (len(probe),):
        raise WhywordError(f"{method.name} returned {what} of shape {values.shape}; expected ({len(probe)},).")
    if not np.isfinite(values).all():
        raise TextError(f"{method.name} returned {what} with NaN or infinity; expected finite numbers.")
    return values
