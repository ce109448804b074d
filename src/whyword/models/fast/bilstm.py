"""The BiLSTM on a CPU, for many variants of one text. They share few words, so each word's part is looked up."""

from typing import Any

import torch
from torch import Tensor

from whyword.models.fast.contract import Forward
from whyword.models.tokens.model import Batch
from whyword.models.trained.architectures import PAD, BiLstm

# Each step is paid for in Python, so it takes many rows to beat torch's LSTM.
BEST_ROWS, _FEWEST_ROWS = 384, 64


def stepped(network: Any, plain: Forward, dtype: torch.dtype) -> Forward | None:
    def forward(batch: Batch) -> Tensor:
        if len(batch.ids) < _FEWEST_ROWS or torch.is_grad_enabled():
            return plain(batch)
        words, places = batch.ids.masked_fill(batch.holes, PAD).T.contiguous().unique(return_inverse=True)
        lstm, embedded = network.lstm, network.embedding(words)
        states = _read(lstm, embedded, places, ""), _read(lstm, embedded, places.flip(0), "_reverse")
        logits: Tensor = network.head(*states)
        return logits

    return forward if isinstance(network, BiLstm) and network.output.weight.is_cpu else None


def _read(lstm: torch.nn.LSTM, embedded: Tensor, places: Tensor, direction: str) -> Tensor:
    """One direction's final state. `places` has shape (steps, rows), and indexes `embedded`."""
    names = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
    inward, recurrent, *biases = (getattr(lstm, f"{name}_l0{direction}") for name in names)
    # tanh(x) is 2 sigmoid(2x) - 1, which is quicker, and lets one call serve all four gates.
    scale = embedded.new_tensor([1, 1, 2, 1]).repeat_interleave(lstm.hidden_size)
    by_word, recurrent = (embedded @ inward.T + sum(biases)) * scale, (recurrent.T * scale).contiguous()
    # Until the rows first differ, as in the padding read backward, one row stands for all.
    differed = (places != places[:, :1]).any(dim=1).cumsum(0).bool().tolist()
    hidden = cell = embedded.new_zeros(1, lstm.hidden_size)
    for step, apart in zip(places, differed, strict=True):
        gates = by_word.index_select(0, step if apart else step[:1])
        admit, keep, new, show = gates.addmm_(hidden.expand(len(gates), -1), recurrent).sigmoid_().chunk(4, dim=1)
        cell = (keep * cell).addcmul_(admit, new, value=2).sub_(admit)
        hidden = (2 * cell).sigmoid_().mul_(2).sub_(1).mul_(show)
    return hidden.expand(places.shape[1], -1)
