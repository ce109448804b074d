"""Training the BiLSTM and the CNN from scratch."""

from collections import Counter
from pathlib import Path

import numpy as np
import torch
from torch import nn

from whyword.arrays import Ints
from whyword.models.trained.architectures import PAD
from whyword.models.trained.folder import build_network, write_network
from whyword.models.trained.words import WordList
from whyword.training.data import TrainingData
from whyword.training.loop import fit
from whyword.training.settings import TrainingSettings


def train_network(
    kind: str, corpus: TrainingData, settings: TrainingSettings, device: torch.device, folder: Path, progress: bool
) -> Ints:
    counts = Counter(word for row in corpus.train for word in corpus.cleaned[row].split(" "))
    words = WordList([word for word, _ in counts.most_common(settings.vocabulary)], settings.length)
    table = np.full((len(corpus.cleaned), settings.length), PAD, np.int32)
    for row, text in zip(table, corpus.cleaned, strict=True):
        seen = words.ids(text.split(" ")[: settings.length])
        row[: len(seen)] = seen
    ids = torch.from_numpy(table).to(device)
    network = build_network(kind, words, len(corpus.classes))
    initialise_as_keras(network)
    network.to(device)
    predicted = fit(network, lambda rows: network(network.embedding(ids[rows])), corpus, settings, progress)
    write_network(folder, network, words)
    return predicted


@torch.no_grad()
def initialise_as_keras(network: nn.Module) -> None:
    """The papers used Keras. torch's embeddings start 35 times larger, and learn much more slowly."""
    for name, weight in network.named_parameters():
        if name.startswith("embedding"):
            weight.uniform_(-0.05, 0.05)
        elif "weight_hh" in name:
            nn.init.orthogonal_(weight)
        elif "weight" in name:
            nn.init.xavier_uniform_(weight)
        else:
            weight.zero_()
        if "bias_ih" in name:
            # The forget gate starts open.
            weight.chunk(4)[1].fill_(1)
