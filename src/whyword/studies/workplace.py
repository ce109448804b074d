"""A study's folder, and training that resumes."""

import hashlib
import json
from pathlib import Path
from typing import Any

from filelock import FileLock

from whyword.errors import WhywordError
from whyword.files import write_atomically
from whyword.studies.data_sets import StudyData
from whyword.training.api import Training, read_training, train

REPORT = "report.html"
_MARK = ".whyword-study"


def open_study(out: Path, name: str) -> None:
    mark = out / f"{_MARK}-{name}"
    if out.exists() and not mark.exists() and (not out.is_dir() or any(out.iterdir())):
        raise WhywordError(f"{out} holds other files. Choose a new or empty folder.")
    out.mkdir(parents=True, exist_ok=True)
    mark.touch()


def hold_to(folder: Path, corpus: StudyData, settings: dict[str, Any]) -> None:
    """Record the data and settings that a model is trained with, and refuse others later."""
    digest = hashlib.sha256(json.dumps([corpus.texts, corpus.labels]).encode()).hexdigest()[:16]
    path, plan = folder / "plan.json", settings | {"data": digest}
    if not path.exists():
        folder.mkdir(exist_ok=True)
        write_atomically(path, [json.dumps(plan)])
    earlier = json.loads(path.read_bytes())
    if differing := [name for name in plan if earlier.get(name) != plan[name]]:
        raise WhywordError(f"{folder} was made with other {' and '.join(differing)}. Choose another --out.")


def trained(kind: str, corpus: StudyData, folder: Path, settings: dict[str, Any]) -> Training:
    if (folder / "model").exists():
        return read_training(folder / "model")
    return train(kind, corpus.texts, corpus.labels, out=folder / "model", **settings)


def write_report(out: Path, page: str) -> Path:
    # Several processes may each work on some of a study's models.
    with FileLock(out / f"{_MARK}.lock"):
        write_atomically(out / REPORT, [page])
    return out / REPORT
