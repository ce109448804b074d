"""The training loop that all three networks share."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from whyword.arrays import Ints
from whyword.display.progress import progress_bar
from whyword.errors import WhywordError
from whyword.training.data import TrainingData
from whyword.training.settings import TrainingSettings

_SCORING_BATCH = 64


def fit(
    network: nn.Module,
    logits_of: Callable[[Ints], Tensor],
    corpus: TrainingData,
    settings: TrainingSettings,
    progress: bool,
) -> Ints:
    """Train with Adam, then return the predicted column of each row of the train and test sets, in that order."""
    steps = settings.epochs * math.ceil(len(corpus.train) / settings.batch_size)
    optimizer = torch.optim.Adam(network.parameters(), settings.learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.PolynomialLR(optimizer, steps, power=int(settings.decays))
    network.train()
    with progress_bar("Training", steps, shown=progress) as advance:
        for _ in range(settings.epochs):
            for places in torch.randperm(len(corpus.train)).split(settings.batch_size):
                rows = corpus.train[places.tolist()]
                logits = _by_class(logits_of(rows))
                loss = functional.cross_entropy(logits, torch.from_numpy(corpus.columns[rows]).to(logits.device))
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                schedule.step()
                advance(1)
            if not loss.isfinite():
                raise WhywordError("Training diverged: the loss is not finite. Lower the learning rate.")
    network.eval()
    scored = np.concatenate([corpus.train, corpus.test])
    predicted = []
    with torch.no_grad(), progress_bar("Scoring", len(scored), shown=progress) as advance:
        for rows in np.array_split(scored, math.ceil(len(scored) / _SCORING_BATCH)):
            predicted.append(_by_class(logits_of(rows)).argmax(dim=1).cpu().numpy())
            advance(len(rows))
    return np.concatenate(predicted)


def _by_class(logits: Tensor) -> Tensor:
    """One sigmoid output is a softmax over (0, logit)."""
    return functional.pad(logits, (1, 0)) if logits.shape[1] == 1 else logits
