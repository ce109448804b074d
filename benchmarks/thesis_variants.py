"""How much the thesis's AOPC on IMDB depends on the network, in what the thesis leaves open.

Usage: python benchmarks/thesis_variants.py DATA end:20000:0 start:20000:0 ...
A variant is the side of padding and cutting, the vocabulary size and the seed. Each is trained as in the
reproduction, and scored after some epochs by an omission written apart from whyword's.
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

import whyword
from whyword.models.architectures import BiLstm
from whyword.models.borrowing import choose_device
from whyword.models.network import WordList
from whyword.training.corpus import prepare
from whyword.training.networks import initialise_as_keras

LENGTH, TEXTS, KS, SCORED_EPOCHS = 250, 200, (2, 5, 10, 20), (2, 5, 10)


def as_ids(corpus, side, vocabulary):
    counts = Counter(word for row in corpus.train for word in corpus.cleaned[row].split(" "))
    words = WordList([word for word, _ in counts.most_common(vocabulary)], LENGTH)
    rows = [words.ids(text.split(" ")) for text in corpus.cleaned]
    padding = [0] * LENGTH
    return np.array([(row + padding)[:LENGTH] if side == "end" else (padding + row)[-LENGTH:] for row in rows])


def omission_aopc(logits_of, ids):
    """The drop in the predicted class's probability without omission's top K ids."""
    present = ids[ids > 0].unique()
    removed = present[:, None] == ids
    logits = logits_of(torch.cat([ids[None], ids * ~removed])).double()
    sign = logits[0].sign()
    order = (sign * logits[1:]).argsort()
    after = logits_of(torch.stack([ids * ~removed[order[:k]].any(dim=0) for k in KS])).double()
    return ((sign * logits[0]).sigmoid() - (sign * after).sigmoid()).cpu().numpy()


def study(corpus, variant):
    side, vocabulary, seed = variant.split(":")
    device = choose_device(None)
    ids = torch.from_numpy(as_ids(corpus, side, int(vocabulary))).to(device)
    labels = torch.from_numpy(corpus.columns).float().to(device)
    train, test = torch.tensor(corpus.train), torch.tensor(np.random.default_rng(0).permutation(corpus.test))
    torch.manual_seed(int(seed))
    network = BiLstm(int(vocabulary) + 2, LENGTH, 1)
    initialise_as_keras(network)
    optimizer = torch.optim.Adam(network.to(device).parameters(), 1e-3, fused=True)

    def logits_of(rows):
        return network(network.embedding(rows))[:, 0]

    for epoch in range(1, max(SCORED_EPOCHS) + 1):
        for rows in train[torch.randperm(len(train))].to(device).split(64):
            optimizer.zero_grad()
            functional.binary_cross_entropy_with_logits(logits_of(ids[rows]), labels[rows]).backward()
            optimizer.step()
        if epoch in SCORED_EPOCHS:
            with torch.no_grad():
                right = torch.cat([(logits_of(ids[rows]) > 0) == labels[rows] for rows in test.split(500)])
                drops = np.array([omission_aopc(logits_of, ids[row]) for row in test[:TEXTS]])
            error = drops.std(axis=0).max() / TEXTS**0.5
            figures = f"accuracy {right.float().mean():.1%}, AOPC {drops.mean(axis=0).round(3)} ± {error:.3f}"
            print(f"{variant}, epoch {epoch}: {figures}", flush=True)


if __name__ == "__main__":
    data = whyword.read_data(Path(sys.argv[1]) / "imdb.csv.gz")
    imdb = prepare(data.texts, data.labels, 0.2, None, 0)
    for name in sys.argv[2:]:
        study(imdb, name)
