"""A prompted model on this machine: loading it, and computing only once what a causal model's inputs share.

Many continuations of the prompt's beginning stand in one row, as a tree. Each token attends only to those that lead to
it, and has the position that it would have in a separate row.
"""

import inspect
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, DynamicCache

from whyword.arrays import Floats
from whyword.display.progress import count_rows
from whyword.errors import TextError, WhywordError
from whyword.models import trial
from whyword.models.adapters.hub import load_pretrained, silence_transformers, translate_load_errors
from whyword.models.contract import LoadOptions, Model
from whyword.models.parsing import Row, Tokens
from whyword.models.prompts.language_model import Answer, EncoderDecoderModel, LocalModel
from whyword.models.prompts.prompted import Prompted, fit_to_prompt
from whyword.models.tokens.borrowing import building_networks, choose_device, exact_float32
from whyword.models.tokens.model import Batch, accepted_arguments
from whyword.text.units import Text

# How the names of transformers' architectures end when their head cannot write text.
_NON_GENERATIVE_HEADS = ("Classification", "MaskedLM", "QuestionAnswering")
# The prompt's last tokens before the text can merge with it, so this many are not part of the prefix.
_MERGE_MARGIN = 8
# The usual limit on a tree's size, since attention grows with its square.
_CPU_TREE_TOKENS = 384
_GPU_TREE_TOKENS = 4096
# A tree may pass that limit to hold this many long rows, which could otherwise share nothing.
_LONG_ROWS_PER_TREE = 3
# Past any of these lengths, a model attends or counts positions in a way that a tree would not follow.
_WINDOW_SETTINGS = ("sliding_window", "window_size", "attention_chunk_size", "original_max_position_embeddings")
# In the trial, a tree's logits may differ from a plain call's by this share of the largest logit,
_TREE_TOLERANCE = 2e-5
# which counts as at least this large, so that small logits leave room for rounding.
_MIN_LOGIT_SCALE = 5
# The parent of each continuation's first token.
_ROOT = -1


def load_local_model(source: Prompted, options: LoadOptions) -> Model:
    pair = source.model
    with building_networks(), silence_transformers():
        if isinstance(pair, str | os.PathLike):
            options = replace(options, device=str(choose_device(options.device)))
            pair = _load_pretrained(os.fspath(pair), options)
        match pair:
            case (network, tokenizer) if hasattr(network, "can_generate") and network.can_generate():
                model_class = EncoderDecoderModel if network.config.is_encoder_decoder else CausalModel
                return model_class(network, tokenizer, source, options)
    raise WhywordError(
        "This model cannot answer a prompt. Give a hub id, a folder, or (model, tokenizer) from AutoModelForCausalLM."
    )


def _load_pretrained(name: str, options: LoadOptions) -> tuple[Any, Any]:
    with translate_load_errors(name):
        config = AutoConfig.from_pretrained(name, trust_remote_code=options.trust_remote_code)
    architecture, *_ = config.architectures or [""]
    if architecture.endswith(_NON_GENERATIVE_HEADS):
        raise WhywordError(f"{name} is a {architecture}, which cannot answer a prompt. Leave the prompt out.")
    auto_class = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
    network, tokenizer, report = load_pretrained(auto_class, name, options)
    if report["missing_keys"]:
        raise WhywordError(f"{name} is no language model: it has no weights for {min(report['missing_keys'])}.")
    return network, tokenizer


class TokenTree:
    """A trie of token ids. Its nodes are numbered as they are added, which is their order in the row."""

    def __init__(self) -> None:
        # Each node, by its parent and its token id.
        self._nodes: dict[tuple[int, int], int] = {}

    @property
    def ids(self) -> list[int]:
        return [token for _, token in self._nodes]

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
        # transformers has renamed this argument, and PEFT's wrapper passes on either name.
        base_model = network.get_base_model() if hasattr(network, "get_base_model") else network
        is_renamed = "cache" in inspect.signature(base_model.forward).parameters
        self._cache_argument = "cache" if is_renamed else "past_key_values"
        cache: Any = DynamicCache()
        if self._length:
            # Only to fill the cache, so one position's logits will do.
            self._call(cache, prefix.new_zeros(1), input_ids=prefix)
        self._keys_and_values = [(layer.keys, layer.values) for layer in cache.layers]

    def logits(self, ids: Tensor, tree: TokenTree, nodes: Tensor, attended: Tensor | None = None) -> Tensor:
        """The logits at these nodes, for rows of `ids` that follow the prefix and share one tree's shape.

        Tokens for which `attended` is false keep their positions, but get no attention.
        """
        row_count = len(ids)
        # A call adds to the cache that it gets, so each gets a new one.
        cache = DynamicCache()
        for layer_index, (keys, values) in enumerate(self._keys_and_values):
            cache.update(keys.expand(row_count, -1, -1, -1), values.expand(row_count, -1, -1, -1), layer_index)

        visible = tree.ancestor_mask().to(ids.device).expand(row_count, -1, -1)
        depths = visible.sum(dim=-1) - 1
        if attended is not None:
            visible = visible & attended[:, None]
        # The mask is added to the attention scores. Its zeros in front let every token see the prefix.
        mask = functional.pad(~visible * torch.finfo(torch.float32).min, (self._length, 0))[:, None]
        return self._call(cache, nodes, input_ids=ids, attention_mask=mask, position_ids=self._length + depths)

    def _call(self, cache: Any, positions: Tensor, **inputs: Tensor) -> Tensor:
        return logits_at(self._network, positions, use_cache=True, **{self._cache_argument: cache}, **inputs)


def logits_at(network: Any, positions: Tensor, **inputs: Any) -> Tensor:
    """Call the network, and return its logits at these positions.

    The head is a large part of a small model, so it runs only there, if the network lets it.
    """
    logits: Tensor = network(**inputs, **accepted_arguments(network, {"logits_to_keep": positions})).logits
    return logits if logits.shape[1] == len(positions) else logits[:, positions]


class CausalModel(LocalModel):
    """A decoder-only language model.

    The prefix is the start of the prompt, which all inputs share. A row holds only the tokens after it.
    """

    mixes_lengths = False

    def __init__(self, network: Any, tokenizer: Any, source: Prompted, options: LoadOptions) -> None:
        super().__init__(network, tokenizer, source, options)
        sample = self.template.tokenize(fit_to_prompt(self.template.pieces, "text"), self.max_length)
        text_start = next((position for position, span in enumerate(sample.spans) if span), 0)
        self._prefix_ids = list(sample.ids[: max(text_start - _MERGE_MARGIN, 0)])
        # The stems add this many tokens to a row in a tree: one each, except the empty stem.
        self._answer_slots = len(self.answers.stems) - 1

        config = network.config.get_text_config()
        settings = config.to_dict() | (getattr(config, "rope_parameters", None) or {})
        windows = [settings[name] for name in _WINDOW_SETTINGS if isinstance(settings.get(name), int)]
        # Both limits count the tokens after the prefix.
        self._hard_tree_limit = min([self.max_length, *windows]) - len(self._prefix_ids)
        self._soft_tree_limit = _GPU_TREE_TOKENS if self.on_gpu else _CPU_TREE_TOKENS
        prefix = torch.tensor([self._prefix_ids], dtype=torch.long, device=self.device)
        with torch.no_grad(), exact_float32(self.device):
            self._prefix_embeddings = self.word_layers[0](prefix)
            self._prefix_cache = self._try_prefix_cache(prefix)
        self.path = "plain" if self._prefix_cache is None else "tree"

    def _try_prefix_cache(self, prefix: Tensor) -> PrefixCache | None:
        """Compute the prefix's cache, or return None if a trial in a tree gives other logits than a plain call."""
        first_ids, second_ids = (row[0].tolist() for row in self.alone([trial.TEXTS[0], trial.SHORT_TEXT]))
        whole_ids = self._prefix_ids + second_ids
        last_position = prefix.new_tensor([len(whole_ids) - 1])
        expected = logits_at(self.network, last_position, input_ids=prefix.new_tensor([whole_ids]))
        tolerance = _TREE_TOLERANCE * expected.abs().max().clamp(min=_MIN_LOGIT_SCALE)

        tree = TokenTree()
        tree.add(first_ids)
        last_node = tree.add(second_ids)
        # A model without attention, or one that computes its positions itself, may fail in any way.
        with suppress(Exception):
            cache = PrefixCache(self.network, prefix)
            actual = cache.logits(prefix.new_tensor([tree.ids]), tree, prefix.new_tensor([last_node]))
            if (actual - expected).abs().max() < tolerance:
                return cache
        return None

    def tokenize(self, text: Text) -> Tokens:
        tokens = super().tokenize(text)
        start = len(self._prefix_ids)
        if tokens.ids[:start] != self._prefix_ids:
            raise TextError("This text merges far into the prompt. Put a space or a line break before {text}.")
        if not tokens.ids:
            # The prompt is only the text, and a model cannot read nothing.
            tokenizer = self.template.tokenizer
            placeholder = tokenizer.bos_token_id or tokenizer.eos_token_id or 0
            return Tokens(ids=[placeholder], types=[0], spans=[None])
        return Tokens(tokens.ids[start:], tokens.types[start:], tokens.spans[start:], tokens.unseen)

    def _run(self, rows: Sequence[Row]) -> Floats:
        longest_branch = max(row.shape[1] for row in rows) + len(self.answers.stems)
        while self._prefix_cache and self._soft_tree_limit and longest_branch <= self._hard_tree_limit:
            with suppress(torch.OutOfMemoryError):
                return self._run_in_trees(rows, self._prefix_cache)
            # Trees stay as small from now on. Once they cannot shrink, ordinary batches take over, which can.
            smallest_tree = _LONG_ROWS_PER_TREE * longest_branch
            self._soft_tree_limit = self._soft_tree_limit // 2 if self._soft_tree_limit > smallest_tree else 0
        return super()._run(rows)

    def _run_in_trees(self, rows: Sequence[Row], prefix_cache: PrefixCache) -> Floats:
        id_lists = [row[0].tolist() for row in rows]
        # Sorted, rows with the same beginning share a tree.
        order = sorted(range(len(rows)), key=lambda index: id_lists[index])
        results = []
        with torch.no_grad(), self.running():
            for tree, stem_nodes in self._pack_into_trees([id_lists[index] for index in order]):
                ids = torch.tensor([tree.ids], device=self.device)
                nodes = torch.tensor(stem_nodes, device=self.device)
                logits = prefix_cache.logits(ids, tree, nodes.flatten())
                log_probs = self.answers.class_log_probs(logits.view(*nodes.shape, -1))
                results.append(log_probs.cpu().double().numpy())
                count_rows(len(nodes))
        return self.outputs.checked(np.vstack(results)[np.argsort(order)], len(rows))

    def _pack_into_trees(self, id_lists: Sequence[list[int]]) -> Iterator[tuple[TokenTree, list[list[int]]]]:
        """Yield trees of consecutive rows, each with the nodes at which each of its rows' stems end."""
        stems = self.answers.stems
        preferred_size = max(self._soft_tree_limit, _LONG_ROWS_PER_TREE * max(map(len, id_lists)))
        max_size = min(preferred_size, self._hard_tree_limit)
        tree = TokenTree()
        stem_nodes: list[list[int]] = []
        for ids in id_lists:
            is_full = len(tree) + len(ids) + len(stems) > max_size or len(stem_nodes) == self.batch_size
            if stem_nodes and is_full:
                yield tree, stem_nodes
                tree = TokenTree()
                stem_nodes = []
            stem_nodes.append(tree.add_row(ids, stems))
        yield tree, stem_nodes

    def batch(self, rows: Sequence[Row]) -> Batch:
        """Add slots for the answers' tokens to each row, so that gates and gradients have a value for each token."""
        return super().batch([np.pad(row, ((0, 0), (0, self._answer_slots))) for row in rows])

    def stem_logits(self, batch: Batch) -> Tensor:
        if self._prefix_cache is None or batch.ids.shape[1] > self._hard_tree_limit:
            return self.answers.gather_stems([self._logits_along(batch, stem) for stem in self.answers.leaf_stems])
        # The rows are equally long, so one tree over stand-in ids gives the shape for all of them.
        row_length = batch.ids.shape[1] - self._answer_slots
        tree = TokenTree()
        stem_nodes = batch.ids.new_tensor(tree.add_row(range(row_length), self.answers.stems))
        ids = self._fill_answer_slots(batch, tree.ids[row_length:])
        return self._prefix_cache.logits(ids, tree, stem_nodes, batch.attended)

    def _logits_along(self, batch: Batch, stem: Answer) -> Tensor:
        """Call the network without a tree, and return the logits before each token of the stem and after its last."""
        row_count, batch_length = batch.ids.shape
        prefix_length = len(self._prefix_ids)
        row_embeddings = self.word_layers[0](self._fill_answer_slots(batch, stem))
        embeddings = torch.cat([self._prefix_embeddings.expand(row_count, -1, -1), row_embeddings], dim=1)
        mask = functional.pad(batch.attended, (prefix_length, 0), value=True).long()
        last_prompt_position = prefix_length + batch_length - self._answer_slots - 1
        positions = last_prompt_position + torch.arange(len(stem) + 1, device=batch.ids.device)
        # The slots that the longest answer does not need may lie past the model's last position.
        end = self.max_length + self.answers.max_stem_length
        return logits_at(
            self.network, positions, inputs_embeds=embeddings[:, :end], attention_mask=mask[:, :end], use_cache=False
        )

    def _fill_answer_slots(self, batch: Batch, tokens: Sequence[int]) -> Tensor:
        """The batch's ids, with these tokens in each row's first answer slots."""
        ids = batch.ids.clone()
        first_slot = ids.shape[1] - self._answer_slots
        ids[:, first_slot : first_slot + len(tokens)] = ids.new_tensor(tokens)
        return ids
