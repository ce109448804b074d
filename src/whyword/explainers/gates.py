"""Gates: integrated gradients along the attention that each unit receives."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import roots_legendre

from whyword.arrays import Floats
from whyword.errors import check_count
from whyword.explainers.contract import Method, Scores
from whyword.models.contract import Capability
from whyword.querying.probe import Probe

# Enough to rank well, though not for the scores to add up.
GATE_POINTS = 6
# On a long text, so few rank as faithfully. docs/choosing.md has the figures.
LONG_TEXT_POINTS = 2
# The limit that docs/api.md states.
MAX_POINTS = 1000


@dataclass(frozen=True, kw_only=True)
class Gates(Method):
    """Open a gate on the attention toward every unit, from all closed to the text, and integrate each gate's slope.

    The gates follow t² through `points` Gauss-Legendre points, since the logit is steepest near the empty text. So few
    points rank well, but do not add up: `details["gap"]` is how far the scores' sum lies from `details["change"]`, the
    output on the text minus that with all gates closed. More points close the gap.

    Parameters
    ----------
    points : int, default 6
        The number of integration points, up to 1,000. Each costs a forward and a backward pass.
    name : str, default "gates"
        What results call this method. Its random numbers, if it draws any, depend on the name.

    Examples
    --------
    The model must have attention. In this one it is uniform, and only "great" has a value.

    >>> import whyword
    >>> import torch
    >>> class Network(torch.nn.Module):
    ...     def __init__(self):
    ...         super().__init__()
    ...         self.embedding = torch.nn.Embedding.from_pretrained(torch.tensor([[0.0], [0.0], [6.0]]), padding_idx=0)
    ...     def forward(self, ids, attention_mask):
    ...         values, mask = self.embedding(ids)[:, None], attention_mask[:, None, None].bool()
    ...         query, keys = torch.ones(len(ids), 1, 1, 1), torch.zeros_like(values)
    ...         return torch.nn.functional.scaled_dot_product_attention(query, keys, values, mask).flatten(1)
    >>> def tokenize(text):
    ...     return [2 if word == "great" else 1 for word in text.split()]
    >>> explanation = whyword.explain((Network(), tokenize), "a great film", method=whyword.Gates(points=10))
    >>> explanation.words[explanation.scores.argmax()]
    'great'
    """

    points: int = GATE_POINTS
    name: str = "gates"
    needs = Capability.GATES

    def __post_init__(self) -> None:
        check_count("points", self.points, 1, MAX_POINTS)

    def __call__(self, probe: Probe, rng: Generator) -> Scores:
        logit_scores = integrate_gates(probe, self.points)
        (closed_logit,), _ = probe.gates(np.zeros(len(probe)), slopes=False)
        (whole_logit,) = probe.logits(np.ones(len(probe), bool))
        factor = 1.0 if probe.scale == "logit" else _mean_sigmoid_slope(closed_logit, whole_logit)
        change = float(factor * (whole_logit - closed_logit))
        gap = abs(float(factor * logit_scores.sum()) - change)
        return Scores(factor * logit_scores, details={"gap": gap, "change": change})


def integrate_gates(probe: Probe, points: int = GATE_POINTS) -> Floats:
    """Each unit's part in the change of the logit, from all gates closed to all open."""
    nodes, weights = roots_legendre(points)
    t = (nodes + 1) / 2
    _, slopes = probe.gates(np.outer(t**2, np.ones(len(probe))))
    # A gate moves by 2t dt, and the weights halve from -1..1 to 0..1, which leaves a factor of t.
    return np.asarray((weights * t) @ slopes)


def _mean_sigmoid_slope(start_logit: float, end_logit: float) -> float:
    """The change in probability over the change in logit, in a form that stays exact for a sure model."""
    half_change = abs(end_logit - start_logit) / 2
    sinh_ratio = np.sinh(half_change) / half_change if half_change else 1
    return float(sinh_ratio / (4 * np.cosh(end_logit / 2) * np.cosh(start_logit / 2)))
