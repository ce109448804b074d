"""The relative positions of DeBERTa v2 and v3, which transformers projects anew, and all of them, for every batch."""

from typing import Any

from torch import Tensor, nn


def relative_biases(network: nn.Module) -> dict[tuple[nn.Module, str], "RelativeBias"]:
    """By attention layer and the name of its method, a quicker stand-in. Other networks have none."""
    encoders: list[Any] = [module for module in network.modules() if type(module).__name__ == "DebertaV2Encoder"]
    return {
        (attention, "disentangled_attention_bias"): RelativeBias(attention, encoder.get_rel_embedding())
        for encoder in encoders
        for attention in (layer.attention.self for layer in encoder.layer)
        if attention.relative_attention and attention.share_att_key and set(attention.pos_att_type) == {"c2p", "p2c"}
    }


class RelativeBias:
    """What the offset between two tokens adds to their attention score (He et al., 2021, section 3.1)."""

    def __init__(self, attention: Any, embeddings: Tensor) -> None:
        self._span = attention.pos_ebd_size
        table = embeddings[None, : 2 * self._span]
        # Both have the shape (heads, offsets, head size).
        self._queries, self._keys = (
            attention.transpose_for_scores(project(table), attention.num_attention_heads).detach()
            for project in (attention.query_proj, attention.key_proj)
        )

    def __call__(self, queries: Tensor, keys: Tensor, offsets: Tensor, _embeddings: Tensor, term_count: int) -> Tensor:
        """Scores with shape (rows × heads, queries, keys), from inputs with shape (rows × heads, tokens, head size)."""
        places = (offsets[0] + self._span).clamp(0, 2 * self._span - 1)
        first, last = places.aminmax()
        scale = (queries.shape[-1] * term_count) ** -0.5

        def score(tokens: Tensor, table: Tensor, wanted: Tensor) -> Tensor:
            """Multiply each token by the offsets in use, and pick the one toward each other token."""
            in_use = table[:, first : last + 1] * scale
            products: Tensor = tokens.unflatten(0, (-1, len(table))) @ in_use.mT
            return products.flatten(0, 1).gather(2, (wanted - first).expand(len(tokens), -1, -1))

        return score(queries, self._keys, places) + score(keys, self._queries, places.T).mT
