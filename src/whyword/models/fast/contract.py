"""What a fast path's file offers: a function that builds a quicker forward pass."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from whyword.models.tokens.model import Batch

# From a batch to the network's outputs.
Forward = Callable[[Batch], Tensor]
# Takes a network, its plain forward and the dtype for matrix products. Gives None for a network that it cannot serve.
ForwardBuilder = Callable[[nn.Module, Forward, torch.dtype], Forward | None]
