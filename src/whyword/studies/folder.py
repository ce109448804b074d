"""A study's folder, and training that resumes."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from whyword import storage
from whyword.display.terminal import print_text
from whyword.errors import WhywordError
from whyword.models.contract import digest
from whyword.studies.data_sets import StudyData
from whyword.training.api import Training, read_training, train
from whyword.training.settings import ModelKind

REPORT = "report.html"
_OWNER = "study"
DIGEST_LENGTH = 16


def open_study(out: Path, name: str) -> None:
    """Mark a new or empty folder as this study's, or accept one that is already marked so."""
    marker = out / f".whyword-study-{name}"
    in_use = out.exists() and (not out.is_dir() or any(out.iterdir()))
    if not marker.exists():
        if in_use:
            raise WhywordError(f"{out} holds other files. Choose a new or empty folder.")
        storage.store(marker, "")


def record_or_check_plan(path: Path, plan: dict[str, Any]) -> dict[str, Any]:
    """Store the settings that a model is trained with, or refuse any that differ from the stored ones. Return those."""
    if not path.exists():
        storage.store(path, json.dumps(plan))
    stored: dict[str, Any] = json.loads(path.read_bytes())
    if differing := [name for name in plan if stored.get(name) != plan[name]]:
        raise WhywordError(f"{path.parent} was made with other {' and '.join(differing)}. Choose another folder.")
    return stored


def start_experiment(folder: Path, data: StudyData, settings: dict[str, Any]) -> None:
    """Record the data and settings of an experiment, or check them against those that it began with."""
    record_or_check_plan(folder / "plan.json", settings | {"data": digest(data.texts, data.labels)[:DIGEST_LENGTH]})


def train_or_load(kind: ModelKind, data: StudyData, folder: Path, settings: dict[str, Any]) -> Training:
    """Train a model in the subfolder "model", unless one is already there."""
    model_folder = folder / "model"
    if model_folder.exists():
        return read_training(model_folder)
    return train(kind, data.texts, data.labels, out=model_folder, **settings)


def write_outputs(out: Path, contents: Mapping[str, str], findings: Sequence[str]) -> None:
    """Print the findings, and write the study's report and tables, which `contents` holds by file name."""
    print_text("\n".join(findings))
    files = {out / name: content for name, content in contents.items()}
    # Several processes may each work on some of a study's models.
    with storage.locked(out, wait=True):
        storage.make_way(files, _OWNER)
        storage.write(files, owner=_OWNER)
    print_text(f"Report: {out / REPORT}")
