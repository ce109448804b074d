"""The method that picks another method."""

from dataclasses import dataclass, replace

from numpy.random import Generator

from whyword.display.palette import MethodStyle
from whyword.explainers.contract import Budgeted, Method, Scores, as_scores
from whyword.explainers.focus import Focus
from whyword.explainers.gates import Gates
from whyword.explainers.lime import Lime
from whyword.querying.probe import Probe

# Up to this many units, LIME is the most faithful, and takes a few seconds at most. docs/choosing.md has the figures.
_MAX_LIME_UNITS = 30


@dataclass(frozen=True, kw_only=True)
class Auto(Budgeted):
    """The method that suits this model and this text's length. `details["method"]` says which it was."""

    budget: int | None = None
    name: str = "auto"
    help = "picks one of the others, by the model and the text's length, and says which"
    style = MethodStyle("#c2439b", "H")

    def __call__(self, probe: Probe, rng: Generator) -> Scores:
        method = self._choose_method(probe)
        scores = as_scores(method(probe, rng))
        return replace(scores, details={"method": method.name, **scores.details})

    def _choose_method(self, probe: Probe) -> Method:
        if len(probe) <= _MAX_LIME_UNITS:
            return Lime(budget=self.budget or probe.budget)
        if probe.has("gates"):
            return Gates()
        return Focus(budget=self.budget)
