"""Cleaning and splitting labelled texts, and fitting a network to them, from scratch or by fine-tuning."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from whyword.arrays import Ints
from whyword.display.progress import progress_bar
from whyword.errors import WhywordError, check_count, warn
from whyword.models.fast.products import has_bfloat16
from whyword.models.tokens.borrowing import attention_kernels, drop_hub_kernels
from whyword.models.trained import PAD, WordList, build_network, write_network
from whyword.text.inputs import as_labels, unwrap_single_label
from whyword.text.units import Text, check_single_texts, clean
from whyword.training.settings import TrainingSettings

# On a CPU, one more pass through the network costs about as much as this many tokens.
_TOKENS_PER_PASS = 128
_SCORING_BATCH_SIZE = 64

# The accuracy and the size of the training and test sets, under the names that `Training` has for them.
Figures = dict[str, float]


@dataclass(frozen=True)
class TrainingData:
    """Every input row, cleaned, and which rows to train and test on. Blank rows are in neither set."""

    cleaned: list[str]
    # Each row's index in `classes`, or -1 if only blank texts have its label.
    class_ids: Ints
    classes: list[str]
    train_rows: Ints
    test_rows: Ints


def as_single_labels(labels: Iterable[Any], count: int) -> list[str | None]:
    """One class name for each of `count` texts, or None where a label is missing."""
    return [unwrap_single_label(label) for label in as_labels(labels, count)]


def prepare_data(
    texts: Sequence[Text], labels: Sequence[str | None], test_share: float, test_rows: Sequence[int] | None, seed: int
) -> TrainingData:
    """Clean the texts, and hold out `test_rows` or else a `test_share`. No text is both trained and tested on."""
    if None in labels:
        raise WhywordError(
            f"{labels.count(None):,} of {len(labels):,} texts have no label, first number {labels.index(None) + 1}. "
            "Label them, or leave them out (--skip-unlabelled)."
        )
    check_single_texts("Training", texts)
    cleaned = [clean(str(text)) for text in texts]
    usable_rows = [row for row, text in enumerate(cleaned) if text]
    classes = _list_classes([str(labels[row]) for row in usable_rows])
    id_of_class = {name: class_id for class_id, name in enumerate(classes)}
    class_ids = np.array([id_of_class.get(str(label), -1) for label in labels])

    if test_rows is None:
        test_texts = _sample_test_texts(cleaned, class_ids, usable_rows, test_share, seed)
        test_rows = [row for row in usable_rows if cleaned[row] in test_texts]
    else:
        for row in test_rows:
            check_count("A test row", row, 0, len(texts) - 1)
        test_rows = sorted(set(test_rows).intersection(usable_rows))
        test_texts = {cleaned[row] for row in test_rows}
    train_rows = [row for row in usable_rows if cleaned[row] not in test_texts]

    if absent_classes := sorted(set(classes) - {str(labels[row]) for row in train_rows}):
        raise WhywordError(f"No text of the class {absent_classes[0]} is left for training.")
    if not test_rows:
        raise WhywordError("No text is left for testing. Give at least two distinct texts of a class.")
    if blank_count := len(texts) - len(usable_rows):
        warn(f"{blank_count:,} of {len(texts):,} texts have no word after cleaning, and are left out.")
    if leaked_count := len(usable_rows) - len(train_rows) - len(test_rows):
        warn(f"{leaked_count:,} training texts also stand in the test set, and are left out of training.")
    return TrainingData(cleaned, class_ids, classes, np.array(train_rows), np.array(test_rows))


def _list_classes(labels: list[str]) -> list[str]:
    """The distinct labels, in the order of the model's outputs."""
    # Numbers sort by value, so that the label 10 has column 10.
    classes = sorted(set(labels), key=lambda name: (len(name) if name.isdecimal() else 0, name))
    if len(classes) < 2:
        raise WhywordError(f"Training needs two classes or more, but the texts have: {', '.join(classes) or 'none'}.")
    if len(classes) > len(labels) / 2:
        raise WhywordError(f"{len(labels):,} texts have {len(classes):,} different labels. Is that the label column?")
    return classes


def _sample_test_texts(cleaned: list[str], class_ids: Ints, rows: list[int], share: float, seed: int) -> set[str]:
    """Draw that share of each class's distinct texts, so that the copies of a text stay on one side."""
    class_of_text = {cleaned[row]: class_ids[row] for row in rows}
    texts_by_class: dict[int, list[str]] = defaultdict(list)
    for text, class_id in class_of_text.items():
        texts_by_class[class_id].append(text)

    rng = np.random.default_rng(seed)
    test_texts: set[str] = set()
    for texts in texts_by_class.values():
        # At least one text of the class is tested on, and one is left to train on.
        count = min(max(round(share * len(texts)), 1), len(texts) - 1)
        test_texts.update(texts[index] for index in rng.permutation(len(texts))[:count])
    return test_texts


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
