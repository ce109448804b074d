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

_SCORING_BATCH_SIZE = 64

# From rows of the training data to the network's logits for them.
Forward = Callable[[Ints], Tensor]
# The accuracy and the size of the training and test sets, under the names that `Training` has for them.
Figures = dict[str, float]


def fit(
    network: nn.Module, forward: Forward, data: TrainingData, settings: TrainingSettings, progress: bool
) -> Figures:
    """Train the network in place, with Adam and cross-entropy, and measure it. It is left in evaluation mode."""
    train_size = len(data.train_rows)
    steps = settings.epochs * math.ceil(train_size / settings.batch_size)
    optimizer = torch.optim.Adam(network.parameters(), settings.learning_rate, fused=True)
    # The power 1 is a linear decay, and 0 a constant rate.
    schedule = torch.optim.lr_scheduler.PolynomialLR(optimizer, steps, power=1 if settings.decays else 0)
    network.train()
    with progress_bar("Training", steps, shown=progress) as advance:
        for _ in range(settings.epochs):
            for batch in torch.randperm(train_size).split(settings.batch_size):
                rows = data.train_rows[batch.tolist()]
                logits = _to_class_logits(forward(rows))
                targets = torch.from_numpy(data.class_ids[rows]).to(logits.device)
                loss = functional.cross_entropy(logits, targets)
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                schedule.step()
                advance(1)
            if not loss.isfinite():
                raise WhywordError("Training diverged: the loss is not finite. Lower the learning rate.")

    network.eval()
    figures: Figures = {}
    with torch.no_grad(), progress_bar("Scoring", train_size + len(data.test_rows), shown=progress) as advance:
        for name, rows in (("train", data.train_rows), ("test", data.test_rows)):
            correct = 0
            for chunk in np.array_split(rows, math.ceil(len(rows) / _SCORING_BATCH_SIZE)):
                predicted = _to_class_logits(forward(chunk)).argmax(dim=1).cpu().numpy()
                correct += int((predicted == data.class_ids[chunk]).sum())
                advance(len(chunk))
            figures |= {f"{name}_accuracy": correct / len(rows), f"{name}_size": len(rows)}
    return figures


def _to_class_logits(logits: Tensor) -> Tensor:
    """Give each class a column: one sigmoid output is a softmax over (0, logit)."""
    return functional.pad(logits, (1, 0)) if logits.shape[1] == 1 else logits
