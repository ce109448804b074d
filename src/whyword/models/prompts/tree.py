"""Many continuations of one prefix in a single pass, each shared token computed once.

The tokens of all continuations stand in one row. Each attends only to those that lead to it, and has the position
that it would have in a row of its own.
"""

import inspect
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import DynamicCache

from whyword.models.tokens.calling import accepted

ROOT = -1


class Tree:
    def __init__(self) -> None:
        self._nodes: dict[tuple[int, int], int] = {}

    def __len__(self) -> int:
        return len(self._nodes)

    def add(self, tokens: Iterable[int], parent: int = ROOT) -> int:
        """Returns the place of the last token."""
        for token in tokens:
            parent = self._nodes.setdefault((parent, token), len(self._nodes))
        return parent

    def add_row(self, row: Iterable[int], stems: Sequence[Sequence[int]]) -> list[int]:
        """Returns the place of each stem after the row."""
        end = self.add(row)
        return [self.add(stem, end) for stem in stems]

    @property
    def ids(self) -> list[int]:
        return [token for _, token in self._nodes]

    def visible(self) -> Tensor:
        """For each token, those that lead to it, and itself."""
        seen = np.eye(len(self), dtype=bool)
        for (parent, _), place in self._nodes.items():
            if parent != ROOT:
                seen[place] |= seen[parent]
        return torch.from_numpy(seen)


class Prefix:
    """The keys and values of the tokens with which every input begins."""

    def __init__(self, network: Any, ids: Tensor) -> None:
        self._network, self.length = network, ids.shape[1]
        # transformers has renamed this argument, and PEFT's wrapper passes on either name.
        forward = (network.get_base_model() if hasattr(network, "get_base_model") else network).forward
        self._argument = "cache" if "cache" in inspect.signature(forward).parameters else "past_key_values"
        cache: Any = DynamicCache()
        if self.length:
            logits_at(network, ids.new_zeros(1), input_ids=ids, use_cache=True, **{self._argument: cache})
        self._layers = [(layer.keys, layer.values) for layer in cache.layers]

    def logits(self, ids: Tensor, visible: Tensor, wanted: Tensor, attended: Tensor | None = None) -> Tensor:
        """At the places `wanted`, for rows of `ids` that share one tree's shape."""
        cache = DynamicCache()
        for place, layer in enumerate(self._layers):
            keys, values = (own.expand(len(ids), -1, -1, -1) for own in layer)
            cache.update(keys, values, place)
        visible = visible.to(ids.device).expand(len(ids), -1, -1)
        positions = self.length + visible.sum(dim=-1) - 1
        visible = visible if attended is None else visible & attended[:, None]
        mask = torch.nn.functional.pad(~visible * torch.finfo(torch.float32).min, (self.length, 0))[:, None]
        given = {"attention_mask": mask, "position_ids": positions, self._argument: cache, "use_cache": True}
        return logits_at(self._network, wanted, input_ids=ids, **given)


def logits_at(network: Any, places: Tensor, **inputs: Any) -> Tensor:
    """The head is a large part of a small model, so it runs only at these places, if the network lets it."""
    logits: Tensor = network(**inputs, **accepted(network, {"logits_to_keep": places})).logits
    return logits if logits.shape[1] == len(places) else logits[:, places]
