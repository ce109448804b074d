"""The papers' two networks. Both read a fixed number of ids, with 0 for padding and 1 for an unknown word."""

import math

import torch
from torch import Tensor, nn

PAD = 0
UNKNOWN = 1
FIRST_WORD_ID = 2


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
        forward_state, backward_state = final_hidden
        return self.head(forward_state, backward_state)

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
    # The paper does not give these two widths. `fast/cnn.py` relies on them.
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
        convolved = self.convolution(embedded.transpose(1, 2)).relu()
        pooled: Tensor = self.pool(convolved)
        return pooled

    def forward(self, embedded: Tensor) -> Tensor:
        hidden = self.dense(self.features(embedded).flatten(1)).relu()
        logits: Tensor = self.output(hidden)
        return logits


ARCHITECTURES: dict[str, type[BiLstm] | type[Cnn]] = {"bilstm": BiLstm, "cnn": Cnn}
