"""Attention weights as scores: a baseline."""

from dataclasses import dataclass

from numpy.random import Generator

from whyword.arrays import Floats
from whyword.display.palette import MethodStyle
from whyword.explainers.contract import Method
from whyword.models.contract import Capability
from whyword.querying.probe import Probe


@dataclass(frozen=True, kw_only=True)
class Attention(Method):
    """The last layer's attention from the position that the head reads, averaged over heads. It has no sign."""

    name: str = "attention"
    help = "the last layer's attention toward each word; a baseline without sign"
    style = MethodStyle("#008b9a", "8")
    signed = False

    def needs(self) -> list[Capability]:
        return [Capability.ATTENTION]

    def __call__(self, probe: Probe, rng: Generator) -> Floats:
        return probe.attention()
