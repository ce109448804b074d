"""Fitting a network to the training data: the BiLSTM or the CNN from scratch, or an encoder by fine-tuning."""

import math
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from whyword.arrays import Ints
from whyword.display.progress import progress_bar
from whyword.errors import WhywordError
from whyword.models.fast.products import has_bfloat16
from whyword.models.tokens.borrowing import attention_kernels, drop_hub_kernels
from whyword.models.trained import PAD, WordList, build_network, write_network
from whyword.training.data import TrainingData
from whyword.training.settings import TrainingSettings

# On a CPU, one more pass through the network costs about as much as this many tokens.
_TOKENS_PER_PASS = 128
_SCORING_BATCH_SIZE = 64

# The accuracy and the size of the training and test sets, under the names that `Training` has for them.
Figures = dict[str, float]


def train_network(
    kind: str, data: TrainingData, settings: TrainingSettings, device: torch.device, folder: Path, progress: bool
) -> Figures:
    """Train a BiLSTM or a CNN from scratch, and save its weights and vocabulary."""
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
        # One sigmoid output is a softmax over (0, logit).
        return functional.pad(logits, (1, 0)) if logits.shape[1] == 1 else logits

    figures = _fit(network, forward, data, settings, progress)
    write_network(folder, network, vocabulary)
    return figures


@torch.no_grad()
def initialise_as_keras(network: nn.Module) -> None:
    """Initialise the weights as Keras does, which the papers used. torch's larger embeddings learn much more slowly."""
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
            # The forget gate, the second of an LSTM's four, starts open.
            weight.chunk(4)[1].fill_(1)


def fine_tune(
    data: TrainingData, settings: TrainingSettings, device: torch.device, folder: Path, progress: bool
) -> Figures:
    """Fine-tune `settings.base` with a new classification head, and save it with its tokenizer."""
    # Only this kind needs transformers, which is slow to import.
    from transformers import AutoModelForSequenceClassification

    from whyword.models.adapters.hub import load_pretrained, silence_transformers
    from whyword.models.adapters.transformer import length_limit

    new_head = {
        "id2label": dict(enumerate(data.classes)),
        "label2id": {name: column for column, name in enumerate(data.classes)},
        "problem_type": "single_label_classification",
        "ignore_mismatched_sizes": True,
    }
    network, tokenizer, _ = load_pretrained(AutoModelForSequenceClassification, str(settings.base), None, **new_head)
    if tokenizer.pad_token is None:
        raise WhywordError(f"{settings.base} has no pad token. Choose an encoder, such as BERT or RoBERTa.")
    max_length = min(settings.length, length_limit(network, tokenizer))
    drop_hub_kernels(network)
    network.to(device)

    def forward(rows: Ints) -> Tensor:
        encoded = tokenizer([data.cleaned[row] for row in rows], truncation=True, max_length=max_length)
        lengths = np.array([len(ids) for ids in encoded["input_ids"]])
        shortest_first = np.argsort(lengths, kind="stable")
        groups = _split_by_length(shortest_first, lengths) if device.type == "cpu" else [shortest_first]
        logits = []
        with torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device)):
            for group in groups:
                inputs = {name: [values[index] for index in group] for name, values in encoded.items()}
                padded = tokenizer.pad(inputs, return_tensors="pt").to(device)
                logits.append(network(**padded).logits)
        original_order = np.argsort(shortest_first).tolist()
        return torch.cat(logits).float()[original_order]

    with attention_kernels(device, repeatable_gradients=False):
        figures = _fit(network, forward, data, settings, progress)
    with silence_transformers():
        network.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
    return figures


def _split_by_length(shortest_first: Ints, lengths: Ints) -> list[Ints]:
    """Split a batch wherever that saves more padding than another pass costs. Its gradient stays the same."""
    sorted_lengths = lengths[shortest_first]
    # A cut after a text pads it, and all before it, to its length instead of the longest text's.
    texts_before_cut = np.arange(1, len(shortest_first) + 1)
    tokens_saved = (sorted_lengths[-1] - sorted_lengths) * texts_before_cut
    if tokens_saved.max() <= _TOKENS_PER_PASS:
        return [shortest_first]
    cut = tokens_saved.argmax() + 1
    return _split_by_length(shortest_first[:cut], lengths) + _split_by_length(shortest_first[cut:], lengths)


def _fit(network: nn.Module, forward: Any, data: TrainingData, settings: TrainingSettings, progress: bool) -> Figures:
    """Train the network in place, with Adam and cross-entropy, and measure it. `forward` gives some rows' logits."""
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
                logits = forward(rows)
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
                predicted = forward(chunk).argmax(dim=1).cpu().numpy()
                correct += int((predicted == data.class_ids[chunk]).sum())
                advance(len(chunk))
            figures |= {f"{name}_accuracy": correct / len(rows), f"{name}_size": len(rows)}
    return figures
