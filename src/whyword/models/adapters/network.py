"""The papers' networks as models."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from whyword.arrays import Floats
from whyword.errors import WhywordError, warn
from whyword.models.fast import bilstm, cnn
from whyword.models.options import LoadOptions
from whyword.models.outputs import Outputs
from whyword.models.parsing import ParsedText, Row, Tokens
from whyword.models.tokens.borrowing import borrow, exact_float32
from whyword.models.tokens.internals import TokenInternals
from whyword.models.tokens.model import Batch, TokenModel
from whyword.models.trained.architectures import PAD, UNKNOWN, Cnn
from whyword.models.trained.folder import read_network
from whyword.text.units import Splitter, Text

_BATCH_TOKENS = {"cpu": 16384, "cuda": 1 << 19}
# The share of training texts that must reach the last position for a CNN to have learned it.
_FILLED_ENOUGH = 0.02


class NetworkModel(TokenModel):
    fixed_length: int

    def __init__(self, folder: Path, card: dict[str, Any], options: LoadOptions) -> None:
        network, self._words = read_network(folder, card)
        own = borrow(network, options.device)
        special = {"unk": UNKNOWN, "pad": PAD}
        super().__init__(own, [own.embedding], str(folder), Outputs("logits"), card["classes"], special, options)
        self.internals = TokenInternals(self)
        self.fixed_length = self._words.length
        self.batch_tokens = _BATCH_TOKENS.get(torch.device(self.device).type, _BATCH_TOKENS["cpu"])
        self._end_is_untrained = card["kind"] == "cnn" and card["training"]["filled"] < _FILLED_ENOUGH
        if stepped := bilstm.stepped(own, self.plain, torch.float32):
            self.forward = stepped
            self.batch_tokens = min(bilstm.BEST_ROWS * self.fixed_length, _BATCH_TOKENS["cuda"])

    def tokenize(self, text: Text) -> Tokens:
        return self._words.tokenize(text)

    def _read(self, text: Text, units: str | Splitter, breaks: bool) -> ParsedText:
        # A word is an id, so both ways of deleting give the same row.
        return replace(super()._read(text, units, breaks), drops_ids=True)

    def plain(self, batch: Batch) -> Tensor:
        logits: Tensor = self.network(self.word_layers[0](batch.ids.masked_fill(batch.holes, PAD)))
        return logits

    def alone(self, texts: Sequence[Text]) -> list[Row]:
        """Each word in the last position, with zeros before it."""
        if self._end_is_untrained:
            self._end_is_untrained = False
            warn(
                "WordsWorth puts each word in the last position, which almost none of this CNN's training texts "
                "reached, so these scores say little. Train with a shorter --length, or score by position."
            )
        return [np.pad(row, ((0, 0), (self.fixed_length - row.shape[1], 0))) for row in self.encode(texts)]

    def vocabulary(self) -> list[str]:
        return self._words.words

    def at_every_position(self, words: Sequence[str]) -> Floats:
        found = [self.tokenize(word).ids for word in words]
        if others := [word for word, ids in zip(words, found, strict=True) if len(ids) != 1]:
            raise WhywordError(f"{others[0]!r} is not one word to this model.")
        ids = np.ravel(found)
        if isinstance(self.network, Cnn):
            with torch.no_grad(), exact_float32(self.device):
                logits = cnn.at_every_position(self.network, torch.from_numpy(ids).to(self.device)).flatten(0, 1)
            raw = self.outputs.checked(logits.cpu().double().numpy(), len(logits))
        else:
            places = np.eye(self.fixed_length, dtype=np.int64)
            raw = np.vstack([self.run(list(np.stack([token * places, 0 * places], axis=1))) for token in ids])
        return raw.reshape(len(words), self.fixed_length, -1)
