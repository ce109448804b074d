"""What an explainer is, and what it returns."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from whyword.arrays import Floats
from whyword.errors import TextError, WhywordError, blame, check_count
from whyword.models.contract import Capability
from whyword.options import MethodName
from whyword.querying.probe import Probe
from whyword.querying.settings import MAX_BUDGET

# The most cells (rows × units) in the table that a regression fits: 800 MB of float64.
_MAX_CELLS = 100_000_000
# The whole text, and one other row to compare it with.
_MIN_BUDGET = 2
# Why every score may be 0.
_DEFAULT_ANSWER = "The model may give this answer by default, when it finds no feature that it knows."
_REDUNDANT_WORDS = 'Words that stand in for each other can hide so. Try method="auto" (--method auto).'


class Phrase(NamedTuple):
    """A run of units in a hierarchy, as in `Explanation.phrases`.

    Attributes
    ----------
    start, end : int
        The units that it covers, as in `words[start:end]`.
    score : float
        The score of the phrase as a whole.
    step : int
        The number of the cut that made it. The whole text has step 0.
    """

    start: int
    end: int
    score: float
    step: int


@dataclass(frozen=True)
class Scores:
    """A score per unit, and whatever else a method knows.

    A method that you write may return this instead of a plain array.

    Parameters
    ----------
    values : array of shape (units,)
        A finite score per unit. A positive score supports the target.
    errors : array of shape (units,), optional
        The scores' standard errors.
    phrases : sequence of (start, end, score, step), optional
        A hierarchy of phrases. Each covers the units `start:end`, and was made by the cut number `step`.
    details : mapping, optional
        Diagnostics that JSON can hold.
    notes : sequence of str, optional
        Caveats for the user.

    Examples
    --------
    >>> import whyword
    >>> def model(texts):
    ...     return [0.9 if "great" in text else 0.2 for text in texts]
    >>> def length(probe, rng):
    ...     return whyword.Scores([len(word) for word in probe.words], details={"unit": "letters"})
    >>> explanation = whyword.explain(model, "a great film", method=length)
    >>> explanation.scores.tolist(), explanation.details
    ([1.0, 5.0, 4.0], {'unit': 'letters'})
    """

    values: Floats
    errors: Floats | None = field(default=None, kw_only=True)
    phrases: Sequence[Phrase] = field(default=(), kw_only=True)
    details: Mapping[str, Any] = field(default_factory=dict, kw_only=True)
    notes: Sequence[str] = field(default=(), kw_only=True)

    if TYPE_CHECKING:
        # A method may give lists and plain tuples, which `run_method` converts.
        def __init__(
            self,
            values: ArrayLike,
            *,
            errors: ArrayLike | None = None,
            phrases: Sequence[tuple[int, int, float, int]] = (),
            details: Mapping[str, Any] = ...,
            notes: Sequence[str] = (),
        ) -> None: ...


class Explainer(Protocol):
    """Anything with a name that scores a probe's units, drawing its random numbers from `rng`."""

    @property
    def name(self) -> str: ...

    def __call__(self, probe: Probe, rng: Generator, /) -> ArrayLike | Scores: ...


# What a user may pass as a method: a name, an explainer, or a plain function.
MethodLike = MethodName | Explainer | Callable[[Probe, Generator], ArrayLike | Scores]


class Method:
    """A built-in explainer: a frozen dataclass of its settings."""

    name: str
    # "method" competes. "random" and "search" are reference lines, whose scores are only an order.
    role: ClassVar[str] = "method"
    # Scores without sign say how much a unit matters, not which way. `details["signed"]` then says so.
    signed: ClassVar[bool] = True

    def __call__(self, probe: Probe, rng: Generator, /) -> Floats | Scores:
        raise NotImplementedError

    @property
    def needs(self) -> Capability | None:
        """What the model must offer beyond its outputs."""
        return None

    def max_queries(self, units: int, budget: int) -> int:
        """The most queries to expect. By default there is one per unit, plus the whole text and the empty text."""
        return units + 2

    def identity(self, budget: int) -> dict[str, Any]:
        """The settings that decide its scores, given the run's budget. A run stores them to detect a change."""
        return dict(to_json_data({name: value for name, value in vars(self).items() if name != "name"}))


@dataclass(frozen=True, kw_only=True)
class Budgeted(Method):
    """A method that samples the model until its budget is spent. With a budget of None, it takes the run's."""

    budget: int | None = None
    # Whether it fits a regression, whose table of queries × units must stay within memory.
    fits_regression: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if self.budget is not None:
            check_count("budget", self.budget, _MIN_BUDGET, MAX_BUDGET)
            object.__setattr__(self, "budget", int(self.budget))

    def budget_for(self, probe: Probe) -> int:
        """Return the budget for this text, or raise an error if the regression would take too much memory."""
        budget = self.budget or probe.budget
        rows = min(budget, self.max_queries(len(probe), budget))
        if self.fits_regression and rows * len(probe) > _MAX_CELLS:
            raise TextError(
                f"A budget of {rows:,} on {len(probe):,} units passes the limit of {_MAX_CELLS:,} rows × units. "
                "Lower the budget, or choose larger units."
            )
        return budget

    def max_queries(self, units: int, budget: int) -> int:
        return max(self.budget or budget, units + 2)

    def identity(self, budget: int) -> dict[str, Any]:
        return {"budget": self.budget or budget}


def max_queries(method: Explainer, units: int, budget: int) -> int:
    """The most queries to expect from a method. A user's own method is assumed to keep to the budget."""
    return method.max_queries(units, budget) if isinstance(method, Method) else budget


def to_json_data(value: Any) -> Any:
    """Convert a value to what JSON can hold: arrays become lists, and other objects become strings."""
    return json.loads(json.dumps(value, default=lambda item: item.tolist() if hasattr(item, "tolist") else str(item)))


def as_scores(result: ArrayLike | Scores) -> Scores:
    """Wrap a plain array in `Scores`, so that every method's result has one type."""
    return result if isinstance(result, Scores) else Scores(np.asarray(result, dtype=np.float64))


def run_method(method: Explainer, probe: Probe, seed: int, stream: int = 0) -> Scores:
    """Run a method on a random stream that depends only on the seed, the text and the method's name."""
    if not len(probe):
        return Scores(np.empty(0))
    stream_key = json.dumps([int(seed), probe.text, method.name, stream]).encode()
    rng = np.random.default_rng(int.from_bytes(hashlib.sha256(stream_key).digest()))
    with blame(method.name):
        scores = as_scores(method(probe, rng))
        values = _validate_per_unit(scores.values, "scores", method, probe)
        errors = None if scores.errors is None else _validate_per_unit(scores.errors, "errors", method, probe)
        phrases = [Phrase(int(start), int(end), float(score), int(step)) for start, end, score, step in scores.phrases]
        details = {**scores.details}
        notes = [*scores.notes, *probe.notes]
    if not getattr(method, "signed", True):
        details["signed"] = False
    if probe.coverage is not None:
        details["coverage"] = probe.coverage
    if not values.any():
        cause = _DEFAULT_ANSWER if method.name in ("auto", "flips") else _REDUNDANT_WORDS
        notes.insert(0, f"Every score is 0: {method.name} found no word that moves the output. {cause}")
    return Scores(values, errors=errors, phrases=phrases, details=details, notes=notes)


def _validate_per_unit(numbers: ArrayLike, label: str, method: Explainer, probe: Probe) -> Floats:
    """Return a float64 copy, provided that there is one finite number per unit."""
    values = np.array(numbers, dtype=np.float64)
    if values.shape != (len(probe),):
        raise WhywordError(f"{method.name} returned {label} of shape {values.shape}; expected ({len(probe)},).")
    if not np.isfinite(values).all():
        raise TextError(f"{method.name} returned {label} with NaN or infinity; expected finite numbers.")
    return values
