"""Quick paths through the papers' BiLSTM and CNN, which compute once what many rows share."""

from typing import Any

import torch
from torch import Tensor

from whyword.models.tokens.model import Batch, Forward
from whyword.models.trained import PAD, BiLstm, Cnn

# Each step is paid for in Python, so it takes many rows to beat torch's LSTM.
_FEWEST_ROWS = 64
# The batch size to ask for, which spreads that cost further.
BEST_BATCH_ROWS = 384
# So far from either end, a word's pooled windows no longer feel the convolution's zero padding.
_MARGIN = 4
# The short text that stands for all: both margins, with an even and an odd position between them.
_SHORT_LENGTH = 2 * _MARGIN + 2


def build_stepwise_forward(network: Any, plain: Forward, dtype: torch.dtype) -> Forward | None:
    """A forward pass that steps through the LSTM by hand, or None unless the network is a BiLSTM on a CPU.

    Many variants of one text use few words, so each word's share of the gates is computed once.
    """
    if not isinstance(network, BiLstm) or not network.output.weight.is_cpu:
        return None

    def forward(batch: Batch) -> Tensor:
        if len(batch.ids) < _FEWEST_ROWS or torch.is_grad_enabled():
            return plain(batch)
        ids_by_step = batch.ids.masked_fill(batch.holes, PAD).T.contiguous()
        distinct_ids, word_indices = ids_by_step.unique(return_inverse=True)
        embedded = network.embedding(distinct_ids)
        forward_state = _final_state(network.lstm, embedded, word_indices, suffix="")
        backward_state = _final_state(network.lstm, embedded, word_indices.flip(0), suffix="_reverse")
        return network.head(forward_state, backward_state)

    return forward


def _final_state(lstm: torch.nn.LSTM, embedded: Tensor, word_indices: Tensor, suffix: str) -> Tensor:
    """The last hidden state of the direction whose weights' names end in `suffix`.

    `word_indices` has shape (steps, rows), and indexes `embedded`.
    """
    input_weight = getattr(lstm, f"weight_ih_l0{suffix}")
    hidden_weight = getattr(lstm, f"weight_hh_l0{suffix}")
    bias = getattr(lstm, f"bias_ih_l0{suffix}") + getattr(lstm, f"bias_hh_l0{suffix}")
    # tanh(x) is 2 sigmoid(2x) - 1, which is quicker. With the candidate's x doubled, one sigmoid serves all gates.
    scale = embedded.new_tensor([1, 1, 2, 1]).repeat_interleave(lstm.hidden_size)
    gates_by_word = (embedded @ input_weight.T + bias) * scale
    recurrent_weight = (hidden_weight.T * scale).contiguous()
    # Until the rows first differ, as in the padding read backward, one row stands for all.
    rows_differ = (word_indices != word_indices[:, :1]).any(dim=1)
    diverged_by_step = rows_differ.cumsum(0).bool().tolist()

    hidden = cell = embedded.new_zeros(1, lstm.hidden_size)
    for words, diverged in zip(word_indices, diverged_by_step, strict=True):
        gates = gates_by_word.index_select(0, words if diverged else words[:1])
        gates.addmm_(hidden.expand(len(gates), -1), recurrent_weight).sigmoid_()
        input_gate, forget_gate, candidate, output_gate = gates.chunk(4, dim=1)
        # forget_gate * cell + input_gate * (2 * candidate - 1)
        cell = (forget_gate * cell).addcmul_(input_gate, candidate, value=2).sub_(input_gate)
        # output_gate * tanh(cell)
        hidden = (2 * cell).sigmoid_().mul_(2).sub_(1).mul_(output_gate)
    return hidden.expand(word_indices.shape[1], -1)


def at_every_position(cnn: Cnn, ids: Tensor) -> Tensor:
    """Logits with shape (words, length, outputs), for each word alone at each position.

    One word changes two pooled windows, so only those pass through the dense layer. Away from the ends,
    the change depends only on whether the position is even, so it is computed once, in a short text.
    """
    # An odd length ends in half a window, and so must the short text.
    short_length = min(cnn.length, _SHORT_LENGTH + cnn.length % 2)
    blank = cnn.embedding(ids.new_full((1, cnn.length), PAD))
    blank_hidden = cnn.dense(cnn.features(blank).flatten(1))
    changes = _feature_changes(cnn, ids, blank[:, :short_length])
    # Shape (hidden units, filters, windows).
    dense_weight = cnn.dense.weight.view(len(cnn.dense.weight), cnn.convolution.out_channels, -1)

    logits = []
    for position in range(cnn.length):
        # How many whole windows the short text is moved right to cover this position.
        shift = min(max(position - _MARGIN, 0), cnn.length - short_length) // cnn.POOL
        short_position = position - shift * cnn.POOL
        # The kernel carries a word one position to each side.
        first_window = max(short_position - 1, 0) // cnn.POOL
        end_window = (short_position + 1) // cnn.POOL + 1
        change = changes[short_position][:, :, first_window:end_window].flatten(1)
        weight = dense_weight[:, :, first_window + shift : end_window + shift].flatten(1)
        hidden = torch.addmm(blank_hidden, change, weight.T)
        logits.append(cnn.output(hidden.relu_()))
    return torch.stack(logits, dim=1)


def _feature_changes(cnn: Cnn, ids: Tensor, blank: Tensor) -> list[Tensor]:
    """For each position of an embedded blank text, how each word there changes the pooled features."""
    blank_features = cnn.features(blank)
    words = cnn.embedding(ids)
    changes = []
    for position in range(blank.shape[1]):
        embedded = blank.repeat(len(ids), 1, 1)
        embedded[:, position] = words
        changes.append(cnn.features(embedded) - blank_features)
    return changes
