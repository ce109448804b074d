"""The BERT family's forward pass, with only the work that a classification needs."""

from collections.abc import Callable
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from whyword.models.fast.contract import Forward
from whyword.models.fast.products import ROW_MULTIPLE, Product
from whyword.models.tokens.model import Batch
from whyword.models.tokens.widening import is_ordinary

_LONG_ROW = 48


class _Family(NamedTuple):
    """Where a family keeps its layers, the parts of a layer, and its head."""

    layers: str
    parts: tuple[str, ...]
    head: Callable[[Any, Tensor], Tensor]


_BERT_PARTS = (
    *(f"attention.self.{name}" for name in ("query", "key", "value")),
    *("attention.output.dense", "intermediate.dense", "output.dense"),
    *("attention.output.LayerNorm", "output.LayerNorm"),
)
_DISTILBERT_PARTS = (
    *(f"attention.{name}_lin" for name in ("q", "k", "v")),
    *("attention.out_lin", "ffn.lin1", "ffn.lin2"),
    *("sa_layer_norm", "output_layer_norm"),
)
_ROBERTA = _Family("encoder.layer", _BERT_PARTS, lambda net, first: net.classifier(first[:, None]))
_FAMILIES = {
    "BertForSequenceClassification": _Family(
        "encoder.layer", _BERT_PARTS, lambda net, first: net.classifier(net.bert.pooler(first[:, None]))
    ),
    "DistilBertForSequenceClassification": _Family(
        "transformer.layer", _DISTILBERT_PARTS, lambda net, first: net.classifier(net.pre_classifier(first).relu())
    ),
    "RobertaForSequenceClassification": _ROBERTA,
    "XLMRobertaForSequenceClassification": _ROBERTA,
    "CamembertForSequenceClassification": _ROBERTA,
    "ElectraForSequenceClassification": _ROBERTA,
}


class _Group(NamedTuple):
    """Neighbouring rows of one length in the flat list of tokens."""

    rows: int
    length: int
    mask: Tensor | None


def fused(network: Any, plain: Forward, dtype: torch.dtype) -> Forward | None:
    if hasattr(network, "get_base_model") and not network.active_peft_config.is_prompt_learning:
        network = network.get_base_model()
    family = _FAMILIES.get(type(network).__name__)
    config = network.config
    # The fused pass would skip a hook, or a class of the user's own.
    standard = (type(part).__module__.startswith(("torch.", "transformers.", "peft.")) for part in network.modules())
    if family is None or getattr(config, "is_decoder", False):
        return None
    if not all(standard) or not all(map(is_ordinary, network.modules())):
        return None
    activation = getattr(config, "hidden_act", None) or config.activation
    parts = [attrgetter(*family.parts)(layer) for layer in attrgetter(family.layers)(network.base_model)]
    # A quantised layer or another kind of adapter has another type.
    ordinary = all(type(part) in (nn.Linear, nn.LayerNorm) or _is_lora(part) for layer in parts for part in layer)
    return Fused(network, dtype) if activation == "gelu" and ordinary else None


def _is_lora(part: Any) -> bool:
    plain = type(part).__module__ == "peft.tuners.lora.layer" and type(part.base_layer) is nn.Linear
    return plain and not part.lora_variant and not any(part.lora_bias.values())


def _weight(part: Any) -> Tensor:
    """With any LoRA added in a copy, so that the network itself stays unmerged."""
    weight: Tensor = part.weight
    if _is_lora(part) and not part.merged and not part.disable_adapters:
        return weight + sum(part.get_delta_weight(name) for name in part.active_adapters if name in part.lora_A)
    return weight


class Fused:
    """Products run in `dtype`. Embeddings, residuals, norms and the head stay in float32."""

    def __init__(self, network: Any, dtype: torch.dtype) -> None:
        self._network = network
        self._family = _FAMILIES[type(network).__name__]
        layers = attrgetter(self._family.layers)(network.base_model)
        heads = network.config.num_attention_heads
        self._layers = [
            _Layer(attrgetter(*self._family.parts)(layer), heads, dtype, last=layer is layers[-1]) for layer in layers
        ]

    def __call__(self, batch: Batch) -> Tensor:
        embeddings = self._network.base_model.embeddings
        types = {"token_type_ids": batch.types} if hasattr(embeddings, "token_type_embeddings") else {}
        embedded = embeddings(input_ids=batch.ids, **types)
        # ELECTRA's embeddings may be narrower than its layers.
        embedded = getattr(self._network.base_model, "embeddings_project", nn.Identity())(embedded)
        attended = batch.attended
        if embedded.is_cpu:
            # A token with attention off cannot reach the first token, so it is dropped.
            tokens = embedded[attended]
            lengths = attended.sum(dim=1).tolist()
            groups = [_Group(len(list(rows)), length, None) for length, rows in groupby(lengths)]
        else:
            # On a GPU one masked call beats many small ones.
            tokens = embedded.flatten(0, 1)
            groups = [_Group(len(attended), attended.shape[1], attended[:, None, None])]
        tokens = _rounded_up(tokens)
        for layer in self._layers:
            tokens = layer(tokens, groups)
        return self._family.head(self._network, tokens[: len(embedded)])


class _Layer:
    def __init__(self, parts: tuple[Any, ...], heads: int, dtype: torch.dtype, last: bool) -> None:
        query, key, value, out, expand, shrink, self._attention_norm, self._output_norm = parts
        joined = (key, value) if last else (query, key, value)
        self._project = Product(
            torch.cat([_weight(part) for part in joined]), torch.cat([part.bias for part in joined]), dtype
        )
        self._first_query = Product(_weight(query), query.bias, dtype) if last else None
        self._out = Product(_weight(out), out.bias, dtype)
        self._expand = Product(_weight(expand), expand.bias, dtype, gelu=True)
        self._shrink = Product(_weight(shrink), shrink.bias, dtype)
        self._heads = heads

    def __call__(self, tokens: Tensor, groups: list[_Group]) -> Tensor:
        """All tokens' new states or, in the last layer, those of each row's first token."""
        width = tokens.shape[1] // self._heads
        blocks = [
            block.unflatten(2, (-1, self._heads, width)).permute(2, 0, 3, 1, 4).unbind()
            for block in _by_group(self._project(tokens), groups)
        ]
        if self._first_query:
            tokens = _rounded_up(torch.cat([block[:, 0] for block in _by_group(tokens, groups)]))
            queries = _by_group(self._first_query(tokens), [group._replace(length=1) for group in groups])
            blocks = [
                (query.view(-1, self._heads, 1, width), *block) for query, block in zip(queries, blocks, strict=True)
            ]
        mixed = [
            _attend(query, key, value, group.mask).transpose(1, 2).reshape(-1, tokens.shape[1])
            for (query, key, value), group in zip(blocks, groups, strict=True)
        ]
        filler = mixed[0].new_zeros(len(tokens) - sum(map(len, mixed)), tokens.shape[1])
        tokens = self._attention_norm(tokens + self._out(torch.cat([*mixed, filler])))
        updated: Tensor = self._output_norm(tokens + self._shrink(self._expand(tokens)))
        return updated


def _attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> Tensor:
    if query.is_cpu and query.dtype == torch.bfloat16 and query.shape[2] >= _LONG_ROW:
        # About twice as fast as torch's own kernel. On short rows, compiling each new shape eats the gain.
        scores = (query * query.shape[-1] ** -0.5).contiguous() @ key.contiguous().transpose(2, 3)
        mixed: Tensor = scores.softmax(dim=-1) @ value.contiguous()
        return mixed
    return functional.scaled_dot_product_attention(query, key, value, mask)


def _by_group(tokens: Tensor, groups: list[_Group]) -> list[Tensor]:
    """Views with shape (rows, length, features), without the filler at the end."""
    sizes = [group.rows * group.length for group in groups]
    blocks = tokens.split([*sizes, len(tokens) - sum(sizes)])
    return [block.view(group.rows, group.length, -1) for block, group in zip(blocks, groups, strict=False)]


def _rounded_up(tokens: Tensor) -> Tensor:
    return functional.pad(tokens, (0, 0, 0, -len(tokens) % ROW_MULTIPLE))
