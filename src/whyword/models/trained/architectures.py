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
        return self._head(*final)

    def from_ids(self, ids: Tensor) -> Tensor:
        """As `forward`, without gradients, and faster on a CPU for many variants of one text.

        The variants share few words, so each word's part of the gates is computed once and then looked up.
        """
        words, places = ids.T.contiguous().unique(return_inverse=True)
        embedded = self.embedding(words)
        return self._head(self._read(embedded, places, ""), self._read(embedded, places.flip(0), "_reverse"))

    def _read(self, embedded: Tensor, places: Tensor, direction: str) -> Tensor:
        """One direction's final state. `places` has shape (steps, rows), and indexes `embedded`."""
        names = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        inward, recurrent, *biases = (getattr(self.lstm, f"{name}_l0{direction}") for name in names)
        # tanh(x) is 2 sigmoid(2x) - 1, which is quicker, and lets one call serve all four gates.
        scale = embedded.new_tensor([1, 1, 2, 1]).repeat_interleave(self.lstm.hidden_size)
        by_word, recurrent = (embedded @ inward.T + sum(biases)) * scale, (recurrent.T * scale).contiguous()
        # Until the rows first differ, as in the padding read backward, one row stands for all.
        differed = (places != places[:, :1]).any(dim=1).cumsum(0).bool().tolist()
        hidden = cell = embedded.new_zeros(1, self.lstm.hidden_size)
        for step, apart in zip(places, differed, strict=True):
            gates = by_word.index_select(0, step if apart else step[:1])
            admit, keep, new, show = gates.addmm_(hidden.expand(len(gates), -1), recurrent).sigmoid_().chunk(4, dim=1)
            cell = (keep * cell).addcmul_(admit, new, value=2).sub_(admit)
            hidden = (2 * cell).sigmoid_().mul_(2).sub_(1).mul_(show)
        return hidden.expand(places.shape[1], -1)

    def _head(self, *states: Tensor) -> Tensor:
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
