"""The papers' two networks, and the folder in which `train` saves a model. docs/formats.md describes that.

Both read a fixed number of ids, with 0 for padding and 1 for an unknown word.
"""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from whyword import storage
from whyword.errors import WhywordError
from whyword.models.parsing import Tokens
from whyword.text.units import Span, Text, check_single_texts, clean_words

PAD = 0
UNKNOWN = 1
FIRST_WORD_ID = 2
FORMAT_VERSION = 1
CARD_FILE = "whyword.json"
_WEIGHTS_FILE = "model.safetensors"
_VOCABULARY_FILE = "vocabulary.json"


class BiLstm(nn.Module):
    """The thesis's network, with its sizes. It takes embedded words, so the caller applies `embedding` first."""

    EMBEDDING_SIZE = 100
    HIDDEN_SIZE = 64
    DENSE_SIZE = 128

    def __init__(self, vocabulary_size: int, length: int, output_size: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary_size, self.EMBEDDING_SIZE)
        self.lstm = nn.LSTM(self.EMBEDDING_SIZE, self.HIDDEN_SIZE, batch_first=True, bidirectional=True)
        self.dense = nn.Linear(2 * self.HIDDEN_SIZE, self.DENSE_SIZE)
        self.output = nn.Linear(self.DENSE_SIZE, output_size)

    def forward(self, embedded: Tensor) -> Tensor:
        _, (final_hidden, _) = self.lstm(embedded)
        return self.head(*final_hidden)

    def head(self, forward_state: Tensor, backward_state: Tensor) -> Tensor:
        """The logits, from each direction's last hidden state."""
        states = torch.cat((forward_state, backward_state), dim=1)
        logits: Tensor = self.output(self.dense(states).relu())
        return logits


class Cnn(nn.Module):
    """The WordsWorth paper's network, with its sizes. It too takes embedded words."""

    EMBEDDING_SIZE = 32
    FILTERS = 32
    DENSE_SIZE = 64
    # The paper does not give these two widths. `fast/networks.py` relies on them.
    KERNEL = 3
    POOL = 2

    def __init__(self, vocabulary_size: int, length: int, output_size: int) -> None:
        super().__init__()
        windows = math.ceil(length / self.POOL)
        self.embedding = nn.Embedding(vocabulary_size, self.EMBEDDING_SIZE)
        self.convolution = nn.Conv1d(self.EMBEDDING_SIZE, self.FILTERS, self.KERNEL, padding="same")
        self.pool = nn.MaxPool1d(self.POOL, ceil_mode=True)
        self.dense = nn.Linear(self.FILTERS * windows, self.DENSE_SIZE)
        self.output = nn.Linear(self.DENSE_SIZE, output_size)
        self.length = length

    def features(self, embedded: Tensor) -> Tensor:
        """The pooled convolution, with shape (rows, filters, windows)."""
        pooled: Tensor = self.pool(self.convolution(embedded.transpose(1, 2)).relu())
        return pooled

    def forward(self, embedded: Tensor) -> Tensor:
        hidden = self.dense(self.features(embedded).flatten(1)).relu()
        logits: Tensor = self.output(hidden)
        return logits


class WordList:
    """A tokenizer with an id for each of `words`, which keeps a text's first `length` words."""

    def __init__(self, words: Sequence[str], length: int) -> None:
        self.words = list(words)
        self.length = length
        self._ids = {word: index for index, word in enumerate(words, start=FIRST_WORD_ID)}

    def to_ids(self, cleaned_words: Sequence[str]) -> list[int]:
        return [self._ids.get(word, UNKNOWN) for word in cleaned_words]

    def tokenize(self, text: Text) -> Tokens:
        check_single_texts("A BiLSTM or a CNN", [text])
        words = clean_words(str(text))
        kept = words[: self.length]
        ids = self.to_ids([word for word, _, _ in kept])
        spans = [Span(start, end) for _, start, end in kept]
        unseen = [Span(spans[-1].end, len(text))] if len(words) > self.length else []
        return Tokens(ids=ids, types=[0] * len(ids), spans=spans, unseen=unseen)


def build_network(kind: str, word_list: WordList, class_count: int) -> BiLstm | Cnn:
    """An untrained network of this kind. Two classes share one sigmoid output, as in the papers."""
    vocabulary_size = FIRST_WORD_ID + len(word_list.words)
    output_size = 1 if class_count == 2 else class_count
    architectures: dict[str, type[BiLstm | Cnn]] = {"bilstm": BiLstm, "cnn": Cnn}
    return architectures[kind](vocabulary_size, word_list.length, output_size)


def write_card(folder: Path, kind: str, classes: Sequence[str], length: int, training: dict[str, Any]) -> None:
    """Write the card, which says what the folder holds and how it was trained."""
    card = {"format": FORMAT_VERSION, "kind": kind, "classes": classes, "length": length, "training": training}
    storage.fill(folder / CARD_FILE, json.dumps(card, indent=2))


def read_card(folder: Path) -> dict[str, Any]:
    """Read the card, and refuse one that is damaged or in another format."""
    try:
        card: dict[str, Any] = json.loads((folder / CARD_FILE).read_bytes())
        version = card["format"]
    except (ValueError, KeyError, TypeError) as error:
        raise WhywordError(f"{folder / CARD_FILE} is damaged: {error}") from None
    if version != FORMAT_VERSION:
        raise WhywordError(f"{folder} has model format {version}; this reads {FORMAT_VERSION}. Upgrade whyword.")
    return card


def write_network(folder: Path, network: BiLstm | Cnn, word_list: WordList) -> None:
    save_file({name: weight.cpu().clone() for name, weight in network.state_dict().items()}, folder / _WEIGHTS_FILE)
    storage.fill(folder / _VOCABULARY_FILE, json.dumps(word_list.words))


def read_network(folder: Path, card: dict[str, Any]) -> tuple[BiLstm | Cnn, WordList]:
    try:
        words = json.loads((folder / _VOCABULARY_FILE).read_bytes())
        word_list = WordList(words, card["length"])
        network = build_network(card["kind"], word_list, len(card["classes"]))
        network.load_state_dict(load_file(folder / _WEIGHTS_FILE))
    except (OSError, ValueError, KeyError, RuntimeError, SafetensorError) as error:
        raise WhywordError(f"The model folder {folder} is damaged: {error}") from None
    return network, word_list
