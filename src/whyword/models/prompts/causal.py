"""A prompted model that reads from left to right, so that the prompt's beginning is computed only once."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from whyword.arrays import Floats
from whyword.display.progress import count_rows
from whyword.errors import TextError
from whyword.models import trial
from whyword.models.options import LoadOptions
from whyword.models.parsing import Row, Tokens
from whyword.models.prompts.answers import Answer
from whyword.models.prompts.local import LocalModel
from whyword.models.prompts.prompted import Prompted, fit_to_prompt
from whyword.models.prompts.tree import PrefixCache, TokenTree, logits_at
from whyword.models.tokens.borrowing import attention_kernels, exact_float32
from whyword.models.tokens.model import Batch
from whyword.text.units import Text

# The prompt's last tokens before the text can merge with it, so this many are not part of the prefix.
_MERGE_MARGIN = 8
# The usual limit on a tree's size, since attention grows with its square.
_TREE_TOKENS = {"cpu": 384, "cuda": 4096}
# A tree may pass that limit to hold this many long rows, which could otherwise share nothing.
_LONG_ROWS_PER_TREE = 3
# Past any of these lengths, a model attends or counts positions in a way that a tree would not follow.
_WINDOW_SETTINGS = ("sliding_window", "window_size", "attention_chunk_size", "original_max_position_embeddings")
# In the trial, a tree's logits may differ from a plain call's by this share of the largest logit,
_TREE_TOLERANCE = 2e-5
# which counts as at least this large, so that small logits leave room for rounding.
_MIN_LOGIT_SCALE = 5


class CausalModel(LocalModel):
    """A decoder-only language model.

    The prefix is the start of the prompt, which all inputs share. A row holds only the tokens after it.
    """

    mixes_lengths = False

    def __init__(self, network: Any, tokenizer: Any, source: Prompted, options: LoadOptions) -> None:
        super().__init__(network, tokenizer, source, options)
        self._prefix_ids = self._find_prefix_ids()
        # Both limits count the tokens after the prefix.
        self._hard_tree_limit = _attention_window(network, self.max_length) - len(self._prefix_ids)
        self._soft_tree_limit = _TREE_TOKENS.get(torch.device(self.device).type, _TREE_TOKENS["cpu"])
        prefix = torch.tensor([self._prefix_ids], dtype=torch.long, device=self.device)
        with torch.no_grad(), exact_float32(self.device):
            self._prefix_embeddings = self.word_layers[0](prefix)
            self._prefix_cache = self._try_prefix_cache(prefix)
        self.path = "plain" if self._prefix_cache is None else "tree"

    def _find_prefix_ids(self) -> list[int]:
        sample = self.template.tokenize(fit_to_prompt(self.template.pieces, "text"), self.max_length)
        text_start = next((position for position, span in enumerate(sample.spans) if span), 0)
        return list(sample.ids[: max(text_start - _MERGE_MARGIN, 0)])

    def _try_prefix_cache(self, prefix: Tensor) -> PrefixCache | None:
        """Compute the prefix's cache, or return None if a trial in a tree gives other logits than a plain call."""
        first_ids = self.alone([trial.TEXTS[0]])[0][0].tolist()
        second_ids = self.trial_row()[0].tolist()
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
            actual = cache.logits(prefix.new_tensor([tree.ids]), tree.ancestor_mask(), prefix.new_tensor([last_node]))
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
        if self._prefix_cache is None or longest_branch > self._hard_tree_limit:
            return super()._run(rows)
        while self._soft_tree_limit:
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
        with (
            self.lock,
            torch.no_grad(),
            exact_float32(self.device),
            attention_kernels(self.device, repeatable_gradients=False),
        ):
            for tree, stem_nodes in self._pack_into_trees([id_lists[index] for index in order]):
                ids = torch.tensor([tree.ids], device=self.device)
                nodes = torch.tensor(stem_nodes, device=self.device)
                logits = prefix_cache.logits(ids, tree.ancestor_mask(), nodes.flatten())
                row_count, stem_count = nodes.shape
                log_probs = self.answers.class_log_probs(logits.view(row_count, stem_count, -1))
                results.append(log_probs.cpu().double().numpy())
                count_rows(row_count)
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

    @property
    def _answer_slots(self) -> int:
        """How many tokens the stems add to a row in a tree: one each, except the empty stem."""
        return len(self.answers.stems) - 1

    def batch(self, rows: Sequence[Row]) -> Batch:
        """Add slots for the answers' tokens to each row, so that gates and gradients have a value for each token."""
        return super().batch([np.pad(row, ((0, 0), (0, self._answer_slots))) for row in rows])

    def stem_logits(self, batch: Batch) -> Tensor:
        if self._prefix_cache is None or batch.ids.shape[1] > self._hard_tree_limit:
            return self.gather_stems([self._logits_along(batch, stem) for stem in self.answers.leaf_stems])
        # The rows are equally long, so one tree over stand-in ids gives the shape for all of them.
        row_length = batch.ids.shape[1] - self._answer_slots
        tree = TokenTree()
        stem_nodes = batch.ids.new_tensor(tree.add_row(range(row_length), self.answers.stems))
        ids = self._fill_answer_slots(batch, tree.ids[row_length:])
        return self._prefix_cache.logits(ids, tree.ancestor_mask(), stem_nodes, batch.attended)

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
        """The batch's ids, with these tokens in each row's first answer slots, and zeros in the rest."""
        row_count, batch_length = batch.ids.shape
        row_ids = batch.ids[:, : batch_length - self._answer_slots]
        answer_ids = row_ids.new_tensor(tokens).expand(row_count, -1)
        ids = torch.cat([row_ids, answer_ids], dim=1)
        return functional.pad(ids, (0, batch_length - ids.shape[1]))


def _attention_window(network: Any, max_length: int) -> int:
    """The longest input in which the network attends and counts positions in the ordinary way."""
    config = network.config.get_text_config()
    settings = config.to_dict() | (getattr(config, "rope_parameters", None) or {})
    windows: list[int] = [settings[name] for name in _WINDOW_SETTINGS if isinstance(settings.get(name), int)]
    return min([max_length, *windows])
