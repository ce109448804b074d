"""The demos of versions 0.1 and 0.2 evaluated DistilBERT on film reviews. Such a run ends as it began."""

from importlib.resources import as_file, files
from pathlib import Path

from whyword.data.reader import Dataset, read_data
from whyword.display.terminal import print_note
from whyword.evaluation.api import evaluate
from whyword.evaluation.run import Run, load_run
from whyword.evaluation.store.folder import MANIFEST, REPORT, read_manifest
from whyword.models.defaults import SENTIMENT
from whyword.models.loading import load_default
from whyword.options import MethodName

# What each version called its data.
DATA_OF_0_1 = "model-written, model-labelled reviews"
DATA_OF_0_2 = "model-written, model-labelled long reviews"
_METHODS_OF_0_2: list[MethodName] = ["gates", "omission", "gradient_x_input", "random"]


def holds_earlier_run(folder: Path) -> bool:
    return (folder / MANIFEST).exists() and read_manifest(folder).data in (DATA_OF_0_1, DATA_OF_0_2)


def finish_earlier_run(folder: Path) -> Run:
    """One that is finished needs no model."""
    run = load_run(folder)
    if not run.partial and (folder / REPORT).exists():
        return run
    print_note(f"An earlier demo left a run on film reviews in {folder}. It is finished first, which takes minutes.")
    model = load_default(SENTIMENT)
    reviews = _read_reviews()
    if read_manifest(folder).data == DATA_OF_0_1:
        # It has no texts if it was stopped at its very start.
        return evaluate(model, run.texts or reviews.texts, budget=120, repeats=3, out=folder, data_name=DATA_OF_0_1)
    return evaluate(
        model,
        reviews.texts,
        reviews.labels,
        methods=_METHODS_OF_0_2,
        repeats=1,
        reference=False,
        out=folder,
        data_name=DATA_OF_0_2,
    )


def _read_reviews() -> Dataset:
    with as_file(files("whyword.cli.demo") / "reviews.csv") as path:
        return read_data(path)
