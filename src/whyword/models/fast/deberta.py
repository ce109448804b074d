"""The relative positions of DeBERTa v2 and v3, which transformers projects anew, and all of them, for every batch."""

from typing import Any

import torch
from torch import Tensor


def has_usual_positions(encoder: Any) -> bool:
    """Whether the encoder has the settings of DeBERTa-v3, which `RelativePositions` follows."""
    attention = encoder.layer[0].attention.self
    has_both_terms = attention.relative_attention and set(attention.pos_att_type) == {"c2p", "p2c"}
    return bool(has_both_terms and attention.share_att_key and encoder.conv is None)


class RelativePositions:
    """What the offset between two tokens adds to their score in one layer (He et al., 2021, section 3.1)."""

    def __init__(self, encoder: Any, attention: Any) -> None:
        span = attention.pos_ebd_size
        embeddings = encoder.get_rel_embedding()[None, : 2 * span]
        # Both have the shape (heads, buckets, head size).
        queries, keys = (
            attention.transpose_for_scores(project(embeddings), attention.num_attention_heads).detach()
            for project in (attention.query_proj, attention.key_proj)
        )
        # Every longer offset shares the bucket of this one.
        self._longest = attention.max_relative_positions
        buckets = encoder.get_rel_pos(embeddings.new_empty(1, self._longest + 1, 1))[0, :, 0]
        by_offset = (torch.cat([-buckets[1:].flip(0), buckets]) + span).clamp(0, 2 * span - 1)
        self._toward_keys = keys, by_offset
        self._toward_queries = queries, by_offset.flip(0)

    def scores(self, query: Tensor, key: Tensor) -> Tensor:
        """With shape (rows, heads, queries, keys), from inputs with shape (rows, heads, tokens, head size)."""
        from_queries = self._score(query, key.shape[2], *self._toward_keys)
        from_keys = self._score(key, query.shape[2], *self._toward_queries)
        return from_queries + from_keys.mT

    def _score(self, tokens: Tensor, other_count: int, table: Tensor, by_offset: Tensor) -> Tensor:
        """Multiply each token by the embedding of its offset from each other token."""
        count = tokens.shape[2]
        offsets = torch.arange(count, -other_count, -1, device=tokens.device).clamp(-self._longest, self._longest)
        in_use = table[:, by_offset[offsets + self._longest]].to(tokens.dtype)
        products = torch.einsum("rhtf,hof->rhto", tokens, in_use)
        # Each token wants the columns one to the left of the last one's. Rows that are one shorter line them up.
        skewed: Tensor = products.flatten(2)[..., count:].unflatten(2, (count, -1))
        return skewed[..., :other_count]
