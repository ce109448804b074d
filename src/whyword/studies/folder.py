"""A study's folder, and training that resumes."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from whyword import storage
from whyword.errors import WhywordError
from whyword.studies.data_sets import StudyData
from whyword.training.api import Training, read_training, train
from whyword.training.settings import ModelKind

_OWNER = "study"
# An empty file whose name starts with this says which study a folder belongs to.
_MARKER_PREFIX = ".whyword-study"
_DIGEST_LENGTH = 16


def open_study(out: Path, name: str) -> None:
    """Mark a new or empty folder as this study's, or accept one that is already marked so."""
    marker = out / f"{_MARKER_PREFIX}-{name}"
    in_use = out.exists() and (not out.is_dir() or any(out.iterdir()))
    if in_use and not marker.exists():
        raise WhywordError(f"{out} holds other files. Choose a new or empty folder.")
    if not marker.exists():
        storage.store(marker, "")


def record_or_check_plan(folder: Path, data: StudyData, settings: dict[str, Any]) -> None:
    """Record the data and settings that a model is trained with, and refuse others later."""
    data_hash = hashlib.sha256(json.dumps([data.texts, data.labels]).encode())
    plan = settings | {"data": data_hash.hexdigest()[:_DIGEST_LENGTH]}
    path = folder / "plan.json"
    if not path.exists():
        storage.store(path, json.dumps(plan))
    stored = json.loads(path.read_bytes())
    if differing := [name for name in plan if stored.get(name) != plan[name]]:
        raise WhywordError(f"{folder} was made with other {' and '.join(differing)}. Choose another --out.")


def train_or_load(kind: ModelKind, data: StudyData, folder: Path, settings: dict[str, Any]) -> Training:
    """Train a model in the subfolder "model", unless one is already there."""
    model_folder = folder / "model"
    if model_folder.exists():
        return read_training(model_folder)
    return train(kind, data.texts, data.labels, out=model_folder, **settings)


def write_outputs(out: Path, contents: Mapping[str, str]) -> None:
    """The study's report and tables, by their files' names."""
    files = {out / name: content for name, content in contents.items()}
    # Several processes may each work on some of a study's models.
    with storage.locked(out, wait=True):
        storage.make_way(files, _OWNER)
        storage.write(files, owner=_OWNER)
