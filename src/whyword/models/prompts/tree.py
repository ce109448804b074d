"""Many continuations of one prefix in a single pass, each shared token computed once.

The tokens of all continuations stand in one row. Each attends only to those that lead to it, and has the position
that it would have in a separate row.
"""

import inspect
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from transformers import DynamicCache

from whyword.models.tokens.model import accepted_arguments

# The parent of each continuation's first token.
_ROOT = -1


class TokenTree:
    """A trie of token ids. Its nodes are numbered as they are added, which is their order in the row."""

    def __init__(self) -> None:
        # Each node, by its parent and its token id.
        self._nodes: dict[tuple[int, int], int] = {}

    def __len__(self) -> int:
        return len(self._nodes)

    def add(self, tokens: Iterable[int], parent: int = _ROOT) -> int:
        """Add a sequence below the parent, and return the node of its last token."""
        node = parent
        for token in tokens:
            node = self._nodes.setdefault((node, token), len(self._nodes))
        return node

    def add_row(self, row: Iterable[int], stems: Sequence[Sequence[int]]) -> list[int]:
        """Add a row with each stem after it, and return the node at which each stem ends."""
        row_end = self.add(row)
        return [self.add(stem, row_end) for stem in stems]

    @property
    def ids(self) -> list[int]:
        return [token for _, token in self._nodes]

    def ancestor_mask(self) -> Tensor:
        """With shape (nodes, nodes): for each node, those that lead to it, and itself."""
        mask = np.eye(len(self), dtype=bool)
        for (parent, _), node in self._nodes.items():
            if parent != _ROOT:
                mask[node] |= mask[parent]
        return torch.from_numpy(mask)


class PrefixCache:
    """The attention keys and values of the tokens with which every input begins."""

    def __init__(self, network: Any, prefix: Tensor) -> None:
        self._network = network
        self._length = prefix.shape[1]
        self._cache_argument = _cache_argument_name(network)
        cache: Any = DynamicCache()
        if self._length:
            # Only to fill the cache, so one position's logits will do.
            logits_at(network, prefix.new_zeros(1), input_ids=prefix, use_cache=True, **{self._cache_argument: cache})
        self._keys_and_values = [(layer.keys, layer.values) for layer in cache.layers]

    def logits(self, ids: Tensor, ancestor_mask: Tensor, nodes: Tensor, attended: Tensor | None = None) -> Tensor:
        """The logits at these nodes, for rows of `ids` that follow the prefix and share one tree's shape.

        Tokens for which `attended` is false keep their positions, but get no attention.
        """
        row_count = len(ids)
        # A call adds to the cache that it gets, so each gets a new one.
        cache = DynamicCache()
        for layer_index, (keys, values) in enumerate(self._keys_and_values):
            cache.update(keys.expand(row_count, -1, -1, -1), values.expand(row_count, -1, -1, -1), layer_index)

        visible = ancestor_mask.to(ids.device).expand(row_count, -1, -1)
        depths = visible.sum(dim=-1) - 1
        if attended is not None:
            visible = visible & attended[:, None]
        # The mask is added to the attention scores. Its zeros in front let every token see the prefix.
        tree_mask = ~visible * torch.finfo(torch.float32).min
        attention_mask = functional.pad(tree_mask, (self._length, 0))[:, None]
        return logits_at(
            self._network,
            nodes,
            input_ids=ids,
            attention_mask=attention_mask,
            position_ids=self._length + depths,
            use_cache=True,
            **{self._cache_argument: cache},
        )


def logits_at(network: Any, positions: Tensor, **inputs: Any) -> Tensor:
    """Call the network, and return its logits at these positions.

    The head is a large part of a small model, so it runs only there, if the network lets it.
    """
    logits: Tensor = network(**inputs, **accepted_arguments(network, {"logits_to_keep": positions})).logits
    return logits if logits.shape[1] == len(positions) else logits[:, positions]


def _cache_argument_name(network: Any) -> str:
    # transformers has renamed this argument, and PEFT's wrapper passes on either name.
    base_model = network.get_base_model() if hasattr(network, "get_base_model") else network
    parameters = inspect.signature(base_model.forward).parameters
    return "cache" if "cache" in parameters else "past_key_values"
