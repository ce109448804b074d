"""The papers' two networks. Both read a fixed number of ids, with 0 for padding and 1 for an unknown word."""

import torch
from torch import Tensor, nn

PAD, UNKNOWN = 0, 1


class BiLstm(nn.Module):
    """The thesis's network: embedding 100, bidirectional LSTM 64, dense 128."""

    def __init__(self, words: int, length: int, outputs: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, 100)
        self.lstm = nn.LSTM(100, 64, batch_first=True, bidirectional=True)
        self.dense = nn.Linear(128, 128)
        self.output = nn.Linear(128, outputs)

    def forward(self, embedded: Tensor) -> Tensor:
        _, (final, _) = self.lstm(embedded)
        return self.head(*final)

    def head(self, *states: Tensor) -> Tensor:
        logits: Tensor = self.output(self.dense(torch.cat(states, dim=1)).relu())
        return logits


class Cnn(nn.Module):
    """The WordsWorth paper's network: embedding 32, 32 filters, dense 64. Kernel and pooling are our choice."""

    KERNEL, POOL = 3, 2

    def __init__(self, words: int, length: int, outputs: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, 32)
        self.convolution = nn.Conv1d(32, 32, self.KERNEL, padding="same")
        self.pool = nn.MaxPool1d(self.POOL, ceil_mode=True)
        self.dense = nn.Linear(32 * -(-length // self.POOL), 64)
        self.output = nn.Linear(64, outputs)
        self.length = length

    def features(self, embedded: Tensor) -> Tensor:
        """Shape (rows, filters, pooled positions)."""
        pooled: Tensor = self.pool(self.convolution(embedded.transpose(1, 2)).relu())
        return pooled

    def forward(self, embedded: Tensor) -> Tensor:
        logits: Tensor = self.output(self.dense(self.features(embedded).flatten(1)).relu())
        return logits


ARCHITECTURES: dict[str, type[BiLstm] | type[Cnn]] = {"bilstm": BiLstm, "cnn": Cnn}
