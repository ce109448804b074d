"""`train`: from labelled texts to a model folder."""

import json
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout

from whyword.errors import WhywordError, check_count
from whyword.files import UNFINISHED
from whyword.models.tokens.borrowing import choose_device
from whyword.models.trained.folder import read_card, write_card
from whyword.text.inputs import as_labels, as_texts, unwrap_single_label
from whyword.text.units import Text
from whyword.training.data import prepare_data
from whyword.training.networks import train_network
from whyword.training.settings import settings_for

_TEST_ROWS = "test_rows.json"


@dataclass(frozen=True, kw_only=True)
class Training:
    """How a training went. It stands for its folder, so `load`, `explain` and `evaluate` take it."""

    folder: Path
    train_accuracy: float
    test_accuracy: float
    train_size: int
    test_size: int
    # Which of the given texts were held out.
    test_rows: list[int] = field(repr=False)

    def __fspath__(self) -> str:
        return str(self.folder)


def train(
    kind: str,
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
    """Train "bilstm", "cnn" or "distilbert", and save it in the new folder `out`.

    A setting left at None is the paper's. `base` is the Hugging Face encoder that stands in for DistilBERT.
    The test set is a seeded, stratified `test_share` of the distinct texts, or else the given `test_rows`.
    """
    given: dict[str, Any] = {"epochs": epochs, "length": length, "vocabulary": vocabulary, "batch_size": batch_size}
    given |= {"learning_rate": learning_rate, "base": base and str(base), "test_share": test_share}
    settings = settings_for(kind, given)
    check_count("seed", seed, 0, 2**63 - 1)
    place = choose_device(device)
    listed = as_texts(texts)
    folder = Path(out)
    _check_free(folder)
    corpus = prepare_data(
        listed, list(map(unwrap_single_label, as_labels(labels, len(listed)))), settings.test_share, test_rows, seed
    )
    settings = settings.for_size(len(corpus.train))
    with (
        _draft_of(folder) as draft,
        torch.random.fork_rng([place] if place.type == "cuda" else []),
        torch.enable_grad(),
    ):
        torch.default_generator.manual_seed(seed)
        if place.type == "cuda":
            torch.cuda.default_generators[place.index].manual_seed(seed)
        if kind == "distilbert":
            from whyword.training.encoders import fine_tune

            predicted = fine_tune(corpus, settings, place, draft, progress)
        else:
            predicted = train_network(kind, corpus, settings, place, draft, progress)
        right = predicted == corpus.columns[[*corpus.train, *corpus.test]]
        figures = {
            "train_accuracy": float(right[: len(corpus.train)].mean()),
            "test_accuracy": float(right[len(corpus.train) :].mean()),
            "train_size": len(corpus.train),
            "test_size": len(corpus.test),
        }
        used = asdict(settings) | {"seed": int(seed), "test_share": settings.test_share if test_rows is None else None}
        filled = sum(corpus.cleaned[row].count(" ") + 1 >= settings.length for row in corpus.train) / len(corpus.train)
        training = {"settings": used, "figures": figures, "filled": filled}
        write_card(draft, kind, corpus.classes, settings.length, training)
        (draft / _TEST_ROWS).write_text(json.dumps(corpus.test.tolist()))
    return read_training(folder)


def read_training(folder: Path) -> Training:
    rows = json.loads((folder / _TEST_ROWS).read_bytes())
    return Training(folder=folder, test_rows=rows, **read_card(folder)["training"]["figures"])


def _check_free(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise WhywordError(f"{folder} is in use, and nothing is overwritten. Choose a new or empty folder.")


@contextmanager
def _draft_of(folder: Path) -> Iterator[Path]:
    """A folder beside `folder` that takes its name once it is complete."""
    folder = folder.resolve()
    draft = folder.with_name(f".{folder.name}{UNFINISHED}")
    folder.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.with_name(f".{folder.name}.lock"), timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise WhywordError(f"Another process is training into {folder}. Choose another folder.") from None
    try:
        _check_free(folder)
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        try:
            yield draft
        except BaseException:
            shutil.rmtree(draft)
            raise
        try:
            # Windows renames nothing onto a folder, even an empty one.
            if folder.exists():
                folder.rmdir()
            draft.replace(folder)
        except OSError as error:
            raise WhywordError(f"Cannot fill {folder}: {error.strerror}. The model is safe in {draft}.") from None
    finally:
        lock.release()
        Path(lock.lock_file).unlink(missing_ok=True)
