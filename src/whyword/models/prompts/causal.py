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
from whyword.models.prompts.prompted import Prompted
from whyword.models.prompts.tree import Prefix, Tree, logits_at
from whyword.models.tokens.borrowing import attention_kernels, exact_float32
from whyword.models.tokens.model import Batch
from whyword.text.units import Text

# The prompt's last tokens before the text can merge with it, so they are not part of the prefix.
_MARGIN = 8
# Attention grows with the square of a tree's size.
_TREE_TOKENS = {"cpu": 384, "cuda": 4096}
# Past any of these lengths, a model attends or counts positions in a way that a tree would not follow.
_WINDOWS = ("sliding_window", "window_size", "attention_chunk_size", "original_max_position_embeddings")


class CausalModel(LocalModel):
    """A row holds only the tokens after the prefix."""

    mixes_lengths = False

    def __init__(self, network: Any, tokenizer: Any, request: Prompted, options: LoadOptions) -> None:
        super().__init__(network, tokenizer, request, options)
        sample = self.frame.tokens("text", self.limit)
        first = next((at for at, span in enumerate(sample.spans) if span), 0)
        self._opening = list(sample.ids[: max(first - _MARGIN, 0)])
        config = network.config.get_text_config()
        settings = config.to_dict() | (getattr(config, "rope_parameters", None) or {})
        window = min([self.limit, *(settings[name] for name in _WINDOWS if isinstance(settings.get(name), int))])
        self._room = window - len(self._opening)
        self._tree_tokens = min(_TREE_TOKENS.get(torch.device(self.device).type, _TREE_TOKENS["cpu"]), self._room)
        ids = torch.tensor([self._opening], dtype=torch.long, device=self.device)
        with torch.no_grad(), exact_float32(self.device):
            self._embedded = self.word_layers[0](ids)
            self._prefix = self._tried_prefix(ids)
        self.path = "tree" if self._prefix else "plain"

    def _tried_prefix(self, ids: Tensor) -> Prefix | None:
        """The prefix, if a row that stands in a tree behind another gives what a plain call gives."""
        other, row = (own[0].tolist() for own in self.encode([trial.TEXTS[0], trial.TEXTS[1][:28]]))
        last = ids.new_tensor([len(self._opening) + len(row) - 1])
        plain = logits_at(self.network, last, input_ids=ids.new_tensor([self._opening + row]))
        tree = Tree()
        places = [tree.add(other), tree.add(row)]
        # A model without attention, or with positions of its own making, may fail in any way.
        with suppress(Exception):
            prefix = Prefix(self.network, ids)
            found = prefix.logits(ids.new_tensor([tree.ids]), tree.visible(), ids.new_tensor(places[1:]))
            if (found - plain).abs().max() < 2e-5 * plain.abs().max().clamp(min=5):
                return prefix
        return None

    def tokenize(self, text: Text) -> Tokens:
        whole, size = super().tokenize(text), len(self._opening)
        if whole.ids[:size] != self._opening:
            raise TextError("This text merges far into the prompt. Put a space or a line break before {text}.")
        if not whole.ids:
            # The prompt is only the text, and a model cannot read nothing.
            return Tokens([self.frame.tokenizer.bos_token_id or self.frame.tokenizer.eos_token_id or 0], [0], [None])
        return Tokens(whole.ids[size:], whole.types[size:], whole.spans[size:], whole.unseen)

    def _run(self, rows: Sequence[Row]) -> Floats:
        if not self._prefix or max(row.shape[1] for row in rows) + len(self.answers.stems) > self._room:
            return super()._run(rows)
        listed = [row[0].tolist() for row in rows]
        # Sorted, rows with the same beginning share a tree.
        order = sorted(range(len(rows)), key=listed.__getitem__)
        found = []
        with self.turn, torch.no_grad(), exact_float32(self.device), attention_kernels(self.device, False):
            for tree, places in self._trees([listed[at] for at in order]):
                ids, wanted = (torch.tensor(own, device=self.device) for own in ([tree.ids], places))
                logits = self._prefix.logits(ids, tree.visible(), wanted.flatten())
                found.append(self.answers.by_class(logits.view(*wanted.shape, -1)).cpu().double().numpy())
                count_rows(len(places))
        return self.outputs.checked(np.vstack(found)[np.argsort(order)], len(rows))

    def _trees(self, rows: Sequence[list[int]]) -> Iterator[tuple[Tree, list[list[int]]]]:
        stems = self.answers.stems
        most = min(max(self._tree_tokens, 3 * max(map(len, rows))), self._room)
        tree = Tree()
        places: list[list[int]] = []
        for row in rows:
            if places and (len(tree) + len(row) + len(stems) > most or len(places) == self.batch_size):
                yield tree, places
                tree, places = Tree(), []
            places.append(tree.add_row(row, stems))
        yield tree, places

    def batch(self, rows: Sequence[Row]) -> Batch:
        """With places for the answers' tokens, so that gates and gradients have a value for each token read."""
        return super().batch([np.pad(row, ((0, 0), (0, len(self.answers.stems) - 1))) for row in rows])

    def stem_logits(self, batch: Batch) -> Tensor:
        stems, width = self.answers.stems, batch.ids.shape[1]
        row = batch.ids[:, : width - len(stems) + 1]

        def followed(tokens: Sequence[int]) -> Tensor:
            joined = torch.cat([row, row.new_tensor(tokens).expand(len(row), -1)], dim=1)
            return functional.pad(joined, (0, width - joined.shape[1]))

        if self._prefix and width <= self._room:
            tree = Tree()
            wanted = row.new_tensor(tree.add_row(range(row.shape[1]), stems))
            return self._prefix.logits(followed(tree.ids[row.shape[1] :]), tree.visible(), wanted, batch.attended)

        def read(path: Answer) -> Tensor:
            embedded = torch.cat([self._embedded.expand(len(row), -1, -1), self.word_layers[0](followed(path))], dim=1)
            mask = functional.pad(batch.attended, (len(self._opening), 0), value=True).long()
            wanted = len(self._opening) + row.shape[1] - 1 + torch.arange(len(path) + 1, device=row.device)
            # The places that the longest answer does not need may lie past the model's last position.
            end = self.limit + self.answers.depth
            given = {"inputs_embeds": embedded[:, :end], "attention_mask": mask[:, :end], "use_cache": False}
            return logits_at(self.network, wanted, **given)

        return self.along([read(path) for path in self.answers.paths])
