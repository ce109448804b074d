"""`train`: from labelled texts to a model folder."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch

from whyword import storage
from whyword.display.wording import without_folders
from whyword.errors import check_count
from whyword.models.tokens.borrowing import choose_device
from whyword.models.trained import read_card, write_card
from whyword.text.inputs import as_texts
from whyword.text.units import Text
from whyword.training.fitting import as_single_labels, fine_tune, prepare_data, train_network
from whyword.training.settings import ModelKind, resolve_settings

_TEST_ROWS_FILE = "test_rows.json"
# The largest signed 64-bit integer.
_MAX_SEED = 2**63 - 1


@dataclass(frozen=True, kw_only=True)
class Training:
    """The result of `train`. It stands for its folder, so `load`, `explain` and `evaluate` take it.

    Attributes
    ----------
    folder : Path
        Where the model is saved.
    train_accuracy, test_accuracy : float
        The share of each set that the trained model gets right.
    train_size, test_size : int
        The number of texts in each set.
    test_rows : list of int
        The indices of the texts that were held out.
    """

    folder: Path
    train_accuracy: float
    test_accuracy: float
    train_size: int
    test_size: int
    test_rows: list[int] = field(repr=False)

    def __fspath__(self) -> str:
        return str(self.folder)


def train(
    kind: ModelKind,
    texts: Iterable[Text],
    labels: Iterable[Any],
    *,
    out: str | PathLike[str],
    epochs: int | None = None,
    length: int | None = None,
    vocabulary: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    base: str | None = None,
    test_share: float | None = None,
    test_rows: Sequence[int] | None = None,
    seed: int = 0,
    device: str | None = None,
    progress: bool = True,
) -> Training:
    """Train a BiLSTM, a CNN or DistilBERT on labelled texts, and save it in a new folder.

    A setting left at None takes the default for the kind of model, which is its paper's where the paper states one.

    Parameters
    ----------
    kind : {"bilstm", "cnn", "distilbert"}
        The network to train.
    texts : iterable of str
        Raw texts, not pairs. The cleaning that they get is saved with the model.
    labels : iterable
        One class for each text.
    out : str or path
        A new or empty folder for the model.
    epochs : int, optional
        Passes over the training set.
    length : int, optional
        The most tokens that the model reads.
    vocabulary : int, optional
        How many words the BiLSTM or the CNN knows.
    batch_size : int, optional
        Texts per update.
    learning_rate : float, optional
        Adam's learning rate at the start.
    base : str, optional
        The Hugging Face encoder that stands in for DistilBERT, whose licence is Apache-2.0.
    test_share : float, optional
        The share of each class's distinct texts to hold out.
    test_rows : sequence of int, optional
        The indices of the texts to hold out, instead of a random share.
    seed : int, default 0
        Decides the split, the initial weights and the order of the batches.
    device : str, optional
        "cpu" or "cuda". By default, cuda if there is one.
    progress : bool, default True
        Whether to show progress bars.

    Returns
    -------
    Training
        The folder, the accuracies and the held-out rows. `load`, `explain` and `evaluate` take it as a model.

    Examples
    --------
    >>> import whyword
    >>> import tempfile
    >>> texts = [f"{word} film number {number}" for word in ("good", "bad") for number in range(20)]
    >>> labels = ["positive"] * 20 + ["negative"] * 20
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     result = whyword.train("cnn", texts, labels, out=folder, length=6, learning_rate=0.01, progress=False)
    >>> result.train_size, result.test_size, result.test_accuracy
    (32, 8, 1.0)
    """
    options = {
        "epochs": epochs,
        "length": length,
        "vocabulary": vocabulary,
        "batch_size": batch_size,
        "learning_rate": learning_rate,
        "base": str(base) if base else base,
        "test_share": test_share,
    }
    settings = resolve_settings(kind, options)
    check_count("seed", seed, 0, _MAX_SEED)
    torch_device = choose_device(device)
    texts = as_texts(texts)
    folder = Path(out)
    storage.check_new_folder(folder)
    data = prepare_data(texts, as_single_labels(labels, len(texts)), settings.test_share, test_rows, seed)
    settings = settings.with_epochs_for(len(data.train_rows))

    with storage.writing_folder(folder) as draft, _seed_torch(seed, torch_device), torch.enable_grad():
        if kind == "distilbert":
            figures = fine_tune(data, settings, torch_device, draft, progress)
        else:
            figures = train_network(kind, data, settings, torch_device, draft, progress)
        used = {
            "base": settings.base and without_folders(settings.base),
            "seed": int(seed),
            "test_share": settings.test_share if test_rows is None else None,
        }
        # The share of training texts that have a word in the model's last position.
        filled = np.mean([data.cleaned[row].count(" ") + 1 >= settings.length for row in data.train_rows])
        record = {"settings": asdict(settings) | used, "figures": figures, "filled": filled}
        write_card(draft, kind, data.classes, settings.length, record)
        storage.fill(draft / _TEST_ROWS_FILE, json.dumps(data.test_rows.tolist()))
    return read_training(folder)


def read_training(folder: Path) -> Training:
    """Read the result of an earlier `train` from its model folder."""
    test_rows = json.loads((folder / _TEST_ROWS_FILE).read_bytes())
    figures = read_card(folder)["training"]["figures"]
    return Training(folder=folder, test_rows=test_rows, **figures)


@contextmanager
def _seed_torch(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch's global generators, and restore the caller's random state afterwards."""
    # Dropout draws from the generator of the device that it runs on.
    accelerators = [] if device.type == "cpu" else [device]
    with torch.random.fork_rng(accelerators, device_type=device.type):
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            # torch.cuda.manual_seed would seed the current GPU, which may be another.
            torch.cuda.default_generators[device.index].manual_seed(seed)
        elif accelerators:
            torch.get_device_module(device).manual_seed(seed)
        yield
