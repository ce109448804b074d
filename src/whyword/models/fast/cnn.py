"""The CNN's outputs for single words, without a whole forward pass for each position."""

import torch
from torch import Tensor

from whyword.models.trained import PAD, Cnn

# So far from either end, a word's pooled windows no longer feel the convolution's zero padding.
_MARGIN = 4
# The short text that stands for all: both margins, with an even and an odd position between them.
_SHORT_LENGTH = 2 * _MARGIN + 2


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
