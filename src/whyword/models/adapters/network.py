"""The BiLSTM and the CNN from `whyword train` as models."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from whyword.arrays import Floats
from whyword.errors import WhywordError, warn
from whyword.models.contract import LoadOptions
from whyword.models.fast import networks
from whyword.models.parsing import ParsedText, Row, Tokens
from whyword.models.tokens.borrowing import borrow, exact_float32
from whyword.models.tokens.internals import TokenInternals
from whyword.models.tokens.model import Batch, TokenModel
from whyword.models.trained import PAD, UNKNOWN, Cnn, read_network
from whyword.text.units import Splitter, Text

# The share of training texts that must reach the last position for a CNN to have learned it.
_LEAST_FULL_LENGTH_SHARE = 0.02


class NetworkModel(TokenModel):
    """A network that reads a fixed number of words, loaded from its folder and that folder's card."""

    fixed_length: int
    gpu_batch_tokens = 2**19

    def __init__(self, folder: Path, card: dict[str, Any], options: LoadOptions) -> None:
        saved, self._word_list = read_network(folder, card)
        network = borrow(saved, options.device)
        super().__init__(network, str(folder), replace(options, outputs=None), "logits", card["classes"])
        self.word_layers = [network.embedding]
        self.special = {"unk": UNKNOWN, "pad": PAD}
        self.internals = TokenInternals(self)
        self.fixed_length = self._word_list.length
        self._warn_of_untrained_end = card["kind"] == "cnn" and card["training"]["filled"] < _LEAST_FULL_LENGTH_SHARE
        if forward := networks.build_stepwise_forward(network, self.plain_forward, torch.float32):
            self.forward = forward
            self.batch_tokens = min(networks.BEST_BATCH_ROWS * self.fixed_length, self.gpu_batch_tokens)

    def tokenize(self, text: Text) -> Tokens:
        return self._word_list.tokenize(text)

    def _read(self, text: Text, units: str | Splitter) -> ParsedText:
        # A word is an id, so dropping the id gives the same row as deleting the word from the text.
        return replace(super()._read(text, units), drops_ids=True)

    def plain_forward(self, batch: Batch) -> Tensor:
        embedded = self.word_layers[0](batch.ids.masked_fill(batch.holes, PAD))
        logits: Tensor = self.network(embedded)
        return logits

    def alone(self, texts: Sequence[Text]) -> list[Row]:
        """Build the rows for WordsWorth, which put each word in the last position with padding before it."""
        if self._warn_of_untrained_end:
            self._warn_of_untrained_end = False
            warn(
                "WordsWorth puts each word in the last position, which almost none of this CNN's training texts "
                "reached, so these scores say little. Train with a shorter --length, or score by position."
            )
        return [np.pad(row, ((0, 0), (self.fixed_length - row.shape[1], 0))) for row in self.encode(texts)]

    def vocabulary(self) -> list[str]:
        return self._word_list.words

    def at_every_position(self, words: Sequence[str]) -> Floats:
        ids_per_word = [self.tokenize(word).ids for word in words]
        for word, word_ids in zip(words, ids_per_word, strict=True):
            if len(word_ids) != 1:
                raise WhywordError(f"{word!r} is not one word to this model.")
        ids = np.ravel(ids_per_word)
        if isinstance(self.network, Cnn):
            with torch.no_grad(), exact_float32(self.device):
                logits = networks.at_every_position(self.network, torch.from_numpy(ids).to(self.device)).flatten(0, 1)
            raw = self.outputs.checked(logits.cpu().double().numpy(), len(logits))
        else:
            # Rows of padding, each with a 1 at another position, over segment ids of 0.
            places = np.eye(self.fixed_length, dtype=np.int64)[:, None] * [[1], [0]]
            raw = np.vstack([self.run(list(token * places)) for token in ids])
        return raw.reshape(len(words), self.fixed_length, -1)
