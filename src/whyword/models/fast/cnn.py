"""The CNN's outputs for single words, without a whole forward pass for each position."""

import torch
from torch import Tensor

from whyword.models.trained.architectures import PAD, Cnn


def at_every_position(cnn: Cnn, ids: Tensor) -> Tensor:
    """Logits with shape (words, length, outputs), for each word alone at each position.

    One word changes two pooled windows, so only those pass through the dense layer. Away from the ends,
    the change depends only on whether the position is even, so a short text of ten stands for all.
    """
    short = min(cnn.length, 10 + cnn.length % 2)
    blank = cnn.embedding(ids.new_full((1, cnn.length), PAD))
    weights = cnn.dense.weight.view(len(cnn.dense.weight), cnn.convolution.out_channels, -1)
    resting = cnn.dense(cnn.features(blank).flatten(1))
    changes = []
    for place in range(short):
        embedded = blank[:, :short].repeat(len(ids), 1, 1)
        embedded[:, place] = cnn.embedding(ids)
        changes.append(cnn.features(embedded) - cnn.features(blank[:, :short]))
    logits = []
    for position in range(cnn.length):
        # How many whole windows the short text is moved right to cover this position.
        shift = min(max(position - 4, 0), cnn.length - short) // cnn.POOL
        place = position - shift * cnn.POOL
        first, end = max(place - 1, 0) // cnn.POOL, (place + 1) // cnn.POOL + 1
        change = changes[place][:, :, first:end].flatten(1)
        hidden = torch.addmm(resting, change, weights[:, :, first + shift : end + shift].flatten(1).T)
        logits.append(cnn.output(hidden.relu_()))
    return torch.stack(logits, dim=1)
