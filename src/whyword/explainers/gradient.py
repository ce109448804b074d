"""The gradient's norm as a score, also known as saliency: a baseline."""

from dataclasses import dataclass

from numpy.random import Generator

from whyword.arrays import Floats
from whyword.display.palette import MethodStyle
from whyword.explainers.contract import Method
from whyword.models.contract import Capability
from whyword.querying.probe import Probe


@dataclass(frozen=True, kw_only=True)
class Gradient(Method):
    """The L2 norm of the logit's gradient at each token's embedding, summed onto units. It has no sign."""

    name: str = "gradient"
    help = "the size of the gradient at each word; a baseline without sign"
    style = MethodStyle("#7f5539", "p")
    signed = False

    def needs(self) -> list[Capability]:
        return [Capability.GRADIENTS]

    def __call__(self, probe: Probe, rng: Generator) -> Floats:
        norms, _ = probe.saliency()
        return norms
