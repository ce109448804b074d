"""The papers' networks as models: cleaning, a word list and a fixed length."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from whyword.arrays import Floats
from whyword.errors import WhywordError, warn
from whyword.models.contract import Row
from whyword.models.options import Options
from whyword.models.outputs import Outputs
from whyword.models.reading import Reading, Tokens
from whyword.models.tokens.borrowing import borrow, exact_float32
from whyword.models.tokens.model import Batch, TokenModel
from whyword.models.trained.architectures import PAD, UNKNOWN, BiLstm, Cnn
from whyword.text.cleaning import clean_words
from whyword.text.units import Span, Text

_BATCH_TOKENS = {"cpu": 16384, "cuda": 1 << 19}
# `BiLstm.from_ids` pays for each step in Python, so it needs many rows to beat torch's LSTM.
_STEPPED_ROWS, _FEWEST_STEPPED_ROWS = 384, 64


class WordList:
    """Turns raw text into ids. The first word has the id after `UNKNOWN`."""

    def __init__(self, words: Sequence[str], length: int) -> None:
        self.words = list(words)
        self.length = length
        self._ids = {word: index for index, word in enumerate(words, start=UNKNOWN + 1)}

    def ids(self, cleaned: Sequence[str]) -> list[int]:
        return [self._ids.get(word, UNKNOWN) for word in cleaned]

    def tokenize(self, text: Text) -> Tokens:
        if not isinstance(text, str):
            raise WhywordError("The BiLSTM and the CNN read single texts, but got a pair.")
        found = clean_words(text)
        seen = found[: self.length]
        return Tokens(
            ids=self.ids([word for word, _, _ in seen]),
            types=[0] * len(seen),
            spans=[Span(start, end) for _, start, end in seen],
            unseen=[Span(seen[-1][2], len(text))] if len(found) > self.length else [],
        )


class NetworkModel(TokenModel):
    fixed_length: int
    end_is_untrained = False

    def __init__(
        self,
        network: BiLstm | Cnn,
        words: WordList,
        name: str,
        classes: Sequence[str],
        options: Options,
    ) -> None:
        own = borrow(network, options.device)
        super().__init__(
            own,
            own.embedding,
            name,
            Outputs("logits"),
            options.classes or classes,
            special={"unk": UNKNOWN, "pad": PAD},
            batch_tokens=_BATCH_TOKENS.get(own.output.weight.device.type, _BATCH_TOKENS["cpu"]),
            batch_size=options.batch_size,
        )
        self._words = words
        self.fixed_length = words.length
        if isinstance(own, BiLstm) and self.device == "cpu":
            self.batch_tokens = min(_STEPPED_ROWS * words.length, _BATCH_TOKENS["cuda"])

    def tokenize(self, text: Text) -> Tokens:
        return self._words.tokenize(text)

    def deletes_ids(self, reading: Reading) -> bool:
        # A word is an id, so both ways give the same row.
        return True

    def logits(self, batch: Batch, embedded: Tensor | None = None) -> Tensor:
        if embedded is None:
            ids = batch.ids.masked_fill(batch.holes, PAD)
            if isinstance(self.network, BiLstm) and ids.is_cpu and len(ids) >= _FEWEST_STEPPED_ROWS:
                return self.network.from_ids(ids)
            embedded = self.embedding(ids)
        logits: Tensor = self.network(embedded)
        return logits

    def alone(self, texts: Sequence[Text]) -> list[Row]:
        """Each word in the last position, with zeros before it."""
        if self.end_is_untrained:
            self.end_is_untrained = False
            warn(
                "WordsWorth puts each word in the last position, which almost none of this CNN's training texts "
                "reached, so these scores say little. Train with a shorter --length, or score by position."
            )
        return [np.pad(row, ((0, 0), (self.fixed_length - row.shape[1], 0))) for row in self.encode(texts)]

    def vocabulary(self) -> list[str]:
        return self._words.words

    def at_every_position(self, words: Sequence[str]) -> Floats:
        """Raw outputs with shape (words, length, classes), for each word alone at each position."""
        found = [self.tokenize(word).ids for word in words]
        if others := [word for word, ids in zip(words, found, strict=True) if len(ids) != 1]:
            raise WhywordError(f"{others[0]!r} is not one word to this model.")
        ids = np.ravel(found)
        if isinstance(self.network, Cnn):
            with torch.no_grad(), exact_float32(self.device):
                logits = self.network.at_every_position(torch.from_numpy(ids).to(self.device)).flatten(0, 1)
            raw = self.outputs.checked(logits.cpu().double(), len(logits))
        else:
            places = np.eye(self.fixed_length, dtype=np.int64)
            raw = np.vstack([self.run(list(np.stack([token * places, 0 * places], axis=1))) for token in ids])
        return raw.reshape(len(words), self.fixed_length, -1)
