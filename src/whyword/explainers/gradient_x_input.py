"""Gradient times input: a baseline."""

from dataclasses import dataclass

from numpy.random import Generator

from whyword.arrays import Floats
from whyword.display.palette import MethodStyle
from whyword.explainers.contract import Method
from whyword.models.contract import Capability
from whyword.querying.probe import Probe


@dataclass(frozen=True, kw_only=True)
class GradientXInput(Method):
    """The logit's gradient at each token's embedding, times that embedding, summed onto units."""

    name: str = "gradient_x_input"
    help = "the gradient times each word's embedding; a baseline"
    style = MethodStyle("#5c8001", "d")

    def needs(self) -> list[Capability]:
        return [Capability.GRADIENTS]

    def __call__(self, probe: Probe, rng: Generator) -> Floats:
        _, products = probe.saliency()
        return products
