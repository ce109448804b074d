"""Training the BiLSTM and the CNN from scratch."""

from collections import Counter
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from whyword.arrays import Ints
from whyword.models.trained.architectures import PAD
from whyword.models.trained.folder import WordList, build_network, write_network
from whyword.training.data import TrainingData
from whyword.training.loop import Figures, fit
from whyword.training.settings import TrainingSettings

# Keras draws embeddings uniformly within this distance of zero.
_EMBEDDING_RANGE = 0.05


def train_network(
    kind: str, data: TrainingData, settings: TrainingSettings, device: torch.device, folder: Path, progress: bool
) -> Figures:
    """Train a BiLSTM or a CNN, and save its weights and vocabulary in `folder`."""
    word_counts = Counter(word for row in data.train_rows for word in data.cleaned[row].split(" "))
    frequent_words = [word for word, _ in word_counts.most_common(settings.vocabulary)]
    vocabulary = WordList(frequent_words, settings.length)
    padded_ids = np.full((len(data.cleaned), settings.length), PAD, np.int32)
    for row, text in enumerate(data.cleaned):
        ids = vocabulary.to_ids(text.split(" ")[: settings.length])
        padded_ids[row, : len(ids)] = ids
    word_ids = torch.from_numpy(padded_ids).to(device)
    network = build_network(kind, vocabulary, len(data.classes))
    initialise_as_keras(network)
    network.to(device)

    def forward(rows: Ints) -> Tensor:
        logits: Tensor = network(network.embedding(word_ids[rows]))
        return logits

    figures = fit(network, forward, data, settings, progress)
    write_network(folder, network, vocabulary)
    return figures


@torch.no_grad()
def initialise_as_keras(network: nn.Module) -> None:
    """Initialise the weights as Keras does, which the papers used. torch's larger embeddings learn much more slowly."""
    for name, weight in network.named_parameters():
        if name.startswith("embedding"):
            weight.uniform_(-_EMBEDDING_RANGE, _EMBEDDING_RANGE)
        elif "weight_hh" in name:
            nn.init.orthogonal_(weight)
        elif "weight" in name:
            nn.init.xavier_uniform_(weight)
        else:
            weight.zero_()
        if "bias_ih" in name:
            # The forget gate, the second of an LSTM's four, starts open.
            weight.chunk(4)[1].fill_(1)
