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
        logits: Tensor = self.output(self.dense(torch.cat(final.unbind(), dim=1)).relu())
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

    def at_every_position(self, ids: Tensor) -> Tensor:
        """Logits with shape (words, length, outputs), for each word alone at each position.

        One word changes two pooled windows, so only those pass through the dense layer. Away from the ends,
        the change depends only on whether the position is even, so a short text of ten stands for all.
        """
        short = min(self.length, 10 + self.length % 2)
        blank = self.embedding(ids.new_full((1, self.length), PAD))
        weights = self.dense.weight.view(len(self.dense.weight), self.convolution.out_channels, -1)
        resting = self.dense(self.features(blank).flatten(1))
        changes = []
        for place in range(short):
            embedded = blank[:, :short].repeat(len(ids), 1, 1)
            embedded[:, place] = self.embedding(ids)
            changes.append(self.features(embedded) - self.features(blank[:, :short]))
        logits = []
        for position in range(self.length):
            # How many whole windows the short text is moved right to cover this position.
            shift = min(max(position - 4, 0), self.length - short) // self.POOL
            place = position - shift * self.POOL
            first, end = max(place - 1, 0) // self.POOL, (place + 1) // self.POOL + 1
            change = changes[place][:, :, first:end].flatten(1)
            hidden = torch.addmm(resting, change, weights[:, :, first + shift : end + shift].flatten(1).T)
            logits.append(self.output(hidden.relu_()))
        return torch.stack(logits, dim=1)


ARCHITECTURES: dict[str, type[BiLstm] | type[Cnn]] = {"bilstm": BiLstm, "cnn": Cnn}
