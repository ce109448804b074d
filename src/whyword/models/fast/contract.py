"""What a family's file offers: ways through a network, each held against the plain one before it is used."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from whyword.models.tokens.model import Batch

# From a batch to the network's outputs.
Forward = Callable[[Batch], Tensor]
# From a network, its plain forward and the products' precision to a quicker forward, or None for another family.
Family = Callable[[nn.Module, Forward, torch.dtype], Forward | None]
