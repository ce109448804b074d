"""The baselines that a method should beat: random scores, plain gradients (saliency) and attention weights."""

from dataclasses import dataclass

from numpy.random import Generator

from whyword.arrays import Floats
from whyword.explainers.contract import Method
from whyword.models.contract import Capability
from whyword.querying.probe import Probe


@dataclass(frozen=True, kw_only=True)
class Random(Method):
    """Scores uniform on -1..1: the control that every method must beat."""

    name: str = "random"
    role = "random"

    def max_queries(self, units: int, budget: int) -> int:
        return 1

    def __call__(self, probe: Probe, rng: Generator) -> Floats:
        return rng.uniform(-1, 1, len(probe))


@dataclass(frozen=True, kw_only=True)
class Gradient(Method):
    """The L2 norm of the logit's gradient at each token's embedding, summed onto units. It has no sign."""

    name: str = "gradient"
    signed = False
    needs = Capability.GRADIENTS

    def __call__(self, probe: Probe, rng: Generator) -> Floats:
        norms, _ = probe.saliency()
        return norms


@dataclass(frozen=True, kw_only=True)
class GradientXInput(Method):
    """The logit's gradient at each token's embedding, times that embedding, summed onto units."""

    name: str = "gradient_x_input"
    needs = Capability.GRADIENTS

    def __call__(self, probe: Probe, rng: Generator) -> Floats:
        _, products = probe.saliency()
        return products


@dataclass(frozen=True, kw_only=True)
class Attention(Method):
    """The last layer's attention from the position that the head reads, averaged over heads. It has no sign."""

    name: str = "attention"
    signed = False
    needs = Capability.ATTENTION

    def __call__(self, probe: Probe, rng: Generator) -> Floats:
        return probe.attention()
