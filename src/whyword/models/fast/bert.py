"""The BERT family's forward pass, with only the work that a classification needs.

The rows' tokens lie in one flat list, without padding on a CPU. Query, key and value come from one product.
The last layer computes only each row's first token, since the head reads no other.
"""

from collections.abc import Callable
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from whyword.models.fast.deberta import RelativePositions, has_usual_positions
from whyword.models.fast.products import ROW_MULTIPLE, FrozenLinear
from whyword.models.tokens.borrowing import is_unpatched
from whyword.models.tokens.model import Batch, Forward

# From so many tokens on, attention in bfloat16 is written out: on a CPU that is about twice as fast as torch's
# kernel. On shorter rows, compiling each new shape eats the gain.
_LONG_ROW_TOKENS = 48
_STANDARD_PACKAGES = ("torch.", "transformers.", "peft.")


class _LayerParts(NamedTuple):
    """The modules of one encoder layer. `expand` and `shrink` are its feed-forward block."""

    query: Any
    key: Any
    value: Any
    attention_output: Any
    expand: Any
    shrink: Any
    attention_norm: Any
    output_norm: Any


class _Family(NamedTuple):
    """Where a family keeps its layers and their parts, and how its head reads the first token's state."""

    layers_path: str
    part_paths: dict[str, str]
    head: Callable[[Any, Tensor], Tensor]
    has_relative_positions: bool = False

    def find_layers(self, network: Any) -> list[_LayerParts]:
        layers = []
        for layer in attrgetter(self.layers_path)(network.base_model):
            parts = {name: attrgetter(path)(layer) for name, path in self.part_paths.items()}
            layers.append(_LayerParts(**parts))
        return layers


def _bert_head(network: Any, first_tokens: Tensor) -> Any:
    pooler = getattr(network, "pooler", None) or network.base_model.pooler
    return network.classifier(pooler(first_tokens[:, None]))


def _distilbert_head(network: Any, first_tokens: Tensor) -> Any:
    return network.classifier(network.pre_classifier(first_tokens).relu())


def _roberta_head(network: Any, first_tokens: Tensor) -> Any:
    return network.classifier(first_tokens[:, None])


_BERT_PART_PATHS = {
    "query": "attention.self.query",
    "key": "attention.self.key",
    "value": "attention.self.value",
    "attention_output": "attention.output.dense",
    "expand": "intermediate.dense",
    "shrink": "output.dense",
    "attention_norm": "attention.output.LayerNorm",
    "output_norm": "output.LayerNorm",
}
_DISTILBERT_PART_PATHS = {
    "query": "attention.q_lin",
    "key": "attention.k_lin",
    "value": "attention.v_lin",
    "attention_output": "attention.out_lin",
    "expand": "ffn.lin1",
    "shrink": "ffn.lin2",
    "attention_norm": "sa_layer_norm",
    "output_norm": "output_layer_norm",
}
_DEBERTA_PART_PATHS = _BERT_PART_PATHS | {name: f"attention.self.{name}_proj" for name in ("query", "key", "value")}
_ROBERTA = _Family("encoder.layer", _BERT_PART_PATHS, _roberta_head)
_FAMILIES = {
    "BertForSequenceClassification": _Family("encoder.layer", _BERT_PART_PATHS, _bert_head),
    "DistilBertForSequenceClassification": _Family("transformer.layer", _DISTILBERT_PART_PATHS, _distilbert_head),
    "RobertaForSequenceClassification": _ROBERTA,
    "XLMRobertaForSequenceClassification": _ROBERTA,
    "CamembertForSequenceClassification": _ROBERTA,
    "ElectraForSequenceClassification": _ROBERTA,
    "DebertaV2ForSequenceClassification": _Family("encoder.layer", _DEBERTA_PART_PATHS, _bert_head, True),
}


class _RowGroup(NamedTuple):
    """Neighbouring rows of one length in the flat list of tokens."""

    rows: int
    length: int
    mask: Tensor | None


def build_fused_forward(network: Any, plain: Forward, dtype: torch.dtype) -> Forward | None:
    """The fused pass, or None unless the network is an unchanged member of the family, with or without LoRA."""
    if hasattr(network, "get_base_model") and not network.active_peft_config.is_prompt_learning:
        network = network.get_base_model()
    family = _FAMILIES.get(type(network).__name__)
    config = network.config
    if family is None or getattr(config, "is_decoder", False):
        return None
    # The fused pass would skip a hook, or a class that the user wrote.
    for module in network.modules():
        if not type(module).__module__.startswith(_STANDARD_PACKAGES) or not is_unpatched(module):
            return None
    activation = getattr(config, "hidden_act", None) or config.activation
    if activation != "gelu" or (family.has_relative_positions and not has_usual_positions(network.base_model.encoder)):
        return None
    if not all(_can_fuse(part) for parts in family.find_layers(network) for part in parts):
        return None
    return FusedForward(network, family, dtype)


def _can_fuse(part: Any) -> bool:
    """False for a quantised layer or another kind of adapter, which have other types."""
    return type(part) in (nn.Linear, nn.LayerNorm) or _is_plain_lora(part)


def _is_plain_lora(part: Any) -> bool:
    """Whether it is a linear layer with LoRA that only adds to the weight."""
    if type(part).__module__ != "peft.tuners.lora.layer" or type(part.base_layer) is not nn.Linear:
        return False
    return not part.lora_variant and not any(part.lora_bias.values())


def _merged_weight(part: Any) -> Tensor:
    """The weight with any LoRA added in a copy, so that the network itself stays unmerged."""
    weight: Tensor = part.weight
    if _is_plain_lora(part) and not part.merged and not part.disable_adapters:
        return weight + sum(part.get_delta_weight(name) for name in part.active_adapters if name in part.lora_A)
    return weight


def _build_product(part: Any, dtype: torch.dtype, gelu: bool = False) -> FrozenLinear:
    return FrozenLinear(_merged_weight(part), part.bias, dtype, gelu)


class FusedForward:
    """Matrix products run in `dtype`. Embeddings, residuals, norms and the head stay in float32."""

    def __init__(self, network: Any, family: _Family, dtype: torch.dtype) -> None:
        self._network = network
        self._family = family
        layers = family.find_layers(network)
        heads = network.config.num_attention_heads
        self._layers = [_FusedLayer(parts, heads, dtype, is_last=parts is layers[-1]) for parts in layers]
        if family.has_relative_positions:
            encoder = network.base_model.encoder
            for layer, original in zip(self._layers, encoder.layer, strict=True):
                layer.positions = RelativePositions(encoder, original.attention.self)

    def __call__(self, batch: Batch) -> Tensor:
        # On a GPU one masked call beats many small ones. And dropping a hole would change the offsets across it.
        masks = not batch.ids.is_cpu or (self._family.has_relative_positions and bool(batch.holes.any()))
        tokens, groups = _flatten_rows(self._embed(batch), batch.attended, masks)
        tokens = _add_filler(tokens)
        for layer in self._layers:
            tokens = layer(tokens, groups)
        first_tokens = tokens[: len(batch.ids)]
        return self._family.head(self._network, first_tokens)

    def _embed(self, batch: Batch) -> Tensor:
        base_model = self._network.base_model
        inputs = {"input_ids": batch.ids}
        if hasattr(base_model.embeddings, "token_type_embeddings"):
            inputs["token_type_ids"] = batch.types
        embedded: Tensor = base_model.embeddings(**inputs)
        # ELECTRA's embeddings may be narrower than its layers.
        if hasattr(base_model, "embeddings_project"):
            embedded = base_model.embeddings_project(embedded)
        return embedded


class _FusedLayer:
    """One encoder layer, on the flat list of tokens."""

    def __init__(self, parts: _LayerParts, heads: int, dtype: torch.dtype, is_last: bool) -> None:
        # The last layer needs queries only for the first tokens, so those get a separate product.
        projections = (parts.key, parts.value) if is_last else (parts.query, parts.key, parts.value)
        joined_weight = torch.cat([_merged_weight(part) for part in projections])
        joined_bias = torch.cat([part.bias for part in projections])
        self._project = FrozenLinear(joined_weight, joined_bias, dtype)
        self._first_token_query = _build_product(parts.query, dtype) if is_last else None
        self._out = _build_product(parts.attention_output, dtype)
        self._expand = _build_product(parts.expand, dtype, gelu=True)
        self._shrink = _build_product(parts.shrink, dtype)
        self._attention_norm = parts.attention_norm
        self._output_norm = parts.output_norm
        self._heads = heads
        self.positions: RelativePositions | None = None

    def __call__(self, tokens: Tensor, groups: list[_RowGroup]) -> Tensor:
        """All tokens' new states or, in the last layer, those of each row's first token."""
        features = tokens.shape[1]
        head_size = features // self._heads
        # For each group: its queries, keys and values, or only the last two.
        projections = [self._split_heads(block, head_size) for block in _split_groups(self._project(tokens), groups)]
        if self._first_token_query is not None:
            first_tokens = [block[:, 0] for block in _split_groups(tokens, groups)]
            tokens = _add_filler(torch.cat(first_tokens))
            single_token_groups = [group._replace(length=1) for group in groups]
            queries = _split_groups(self._first_token_query(tokens), single_token_groups)
            projections = [
                (query.view(-1, self._heads, 1, head_size), key, value)
                for query, (key, value) in zip(queries, projections, strict=True)
            ]

        contexts = []
        for (query, key, value), group in zip(projections, groups, strict=True):
            by_head = _attend(query, key, value, group.mask, self.positions)
            contexts.append(by_head.transpose(1, 2).reshape(-1, features))
        filler_count = len(tokens) - sum(len(context) for context in contexts)
        contexts.append(contexts[0].new_zeros(filler_count, features))

        tokens = self._attention_norm(tokens + self._out(torch.cat(contexts)))
        updated: Tensor = self._output_norm(tokens + self._shrink(self._expand(tokens)))
        return updated

    def _split_heads(self, block: Tensor, head_size: int) -> tuple[Tensor, ...]:
        """Split a joined projection into its parts, each with shape (rows, heads, length, head_size)."""
        by_head: Tensor = block.unflatten(2, (-1, self._heads, head_size))
        return by_head.permute(2, 0, 3, 1, 4).unbind()


def _attend(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, positions: RelativePositions | None
) -> Tensor:
    is_long = query.shape[2] >= _LONG_ROW_TOKENS
    if positions is None and not (query.is_cpu and query.dtype == torch.bfloat16 and is_long):
        return functional.scaled_dot_product_attention(query, key, value, mask)
    if query.is_cpu and not is_long:
        query, key, value = query.float(), key.float(), value.float()
    key = key.contiguous()
    term_count = 1 if positions is None else 3
    scores = query.contiguous() @ key.mT
    if positions is not None:
        scores += positions.scores(query, key)
    scores *= (term_count * query.shape[-1]) ** -0.5
    if mask is not None:
        scores = scores.masked_fill(~mask, torch.finfo(scores.dtype).min)
    context: Tensor = scores.softmax(dim=-1) @ value.contiguous()
    return context


def _flatten_rows(embedded: Tensor, attended: Tensor, masks: bool) -> tuple[Tensor, list[_RowGroup]]:
    """The flat list of tokens, with shape (tokens, features), and how it divides into rows."""
    if masks:
        rows, length = attended.shape
        return embedded.flatten(0, 1), [_RowGroup(rows, length, mask=attended[:, None, None])]
    # A token with attention off cannot reach the first token, so it is dropped.
    lengths = attended.sum(dim=1).tolist()
    groups = [_RowGroup(len(list(run)), length, mask=None) for length, run in groupby(lengths)]
    return embedded[attended], groups


def _split_groups(tokens: Tensor, groups: list[_RowGroup]) -> list[Tensor]:
    """A view for each group, with shape (rows, length, features)."""
    sizes = [group.rows * group.length for group in groups]
    filler_count = len(tokens) - sum(sizes)
    blocks = tokens.split([*sizes, filler_count])[:-1]
    return [block.view(group.rows, group.length, -1) for block, group in zip(blocks, groups, strict=True)]


def _add_filler(tokens: Tensor) -> Tensor:
    """Append tokens of zeros, up to a multiple of `ROW_MULTIPLE`."""
    filler_count = -len(tokens) % ROW_MULTIPLE
    return functional.pad(tokens, (0, 0, 0, filler_count))
