"""The demo's last part: a shortcut is found, mended and kept out, by the commands that a user would type."""

import shlex
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from whyword.audits.api import audit
from whyword.audits.guard.api import check
from whyword.audits.guard.result import CheckReport
from whyword.audits.repair.files import RepairFiles, files_for, repair_file
from whyword.audits.repair.summary import Summary
from whyword.audits.result import Audit
from whyword.cli.demo_tickets import make_tickets
from whyword.data.reader import read_data
from whyword.data.rewriting import DataFile
from whyword.display.terminal import print_text
from whyword.training.api import train

_TRAINING_TICKETS = 600
_AUDITED_TICKETS = 400


class Loop(NamedTuple):
    audit: Audit
    repair: Summary
    repair_files: RepairFiles
    check: CheckReport


def run_loop(folder: Path, audit_folder: Path) -> Loop:
    """The tickets, and the models before and after the repair, go into `folder`."""
    training_file = _write_tickets(folder / "train.csv", _TRAINING_TICKETS, seed=0)
    test_file = _write_tickets(folder / "test.csv", _AUDITED_TICKETS, seed=1)
    first_model = _train(training_file, folder / "model")

    question = "4. What is wrong with my model? This one sorts support tickets."
    _announce(question, "audit", first_model, test_file, "--out", audit_folder)
    tickets = read_data(test_file)
    findings = audit(first_model, tickets.texts, tickets.labels, out=audit_folder)
    print_text(f"{findings}\n")

    files = files_for(folder / "repaired.csv")
    _announce("5. How do I mend it?", "repair", training_file, "--audit", audit_folder, "--out", files.data)
    summary = repair_file(DataFile(training_file), audit_folder, files, split=None, cues=None, seed=0)
    print_text(f"{summary}\n")

    second_model = _train(files.data, folder / "repaired-model")
    _announce("6. Is it mended, once it is trained again?", "check", second_model, audit_folder)
    report = check(second_model, audit_folder)
    print_text(f"{report}\n")
    return Loop(findings, summary, files, report)


def _announce(question: str, *arguments: str | Path) -> None:
    print_text(f"{question}\n$ whyword {shlex.join(map(str, arguments))}")


def _write_tickets(file: Path, count: int, seed: int) -> Path:
    texts, labels = make_tickets(count, seed)
    file.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame({"text": texts, "label": labels}).to_csv(file, index=False)
    return file


def _train(data_file: Path, folder: Path) -> Path:
    if not folder.exists():
        data = read_data(data_file)
        train("cnn", data.texts, data.labels or [], out=folder, length=24, epochs=30, progress=False)
    return folder
