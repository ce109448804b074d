"""whyword demo: an explanation, a counterfactual, a verdict and an audit, on bundled texts."""

import argparse
import shlex
import time
from importlib.resources import as_file, files
from pathlib import Path
from typing import TYPE_CHECKING

from whyword.options import MethodName

if TYPE_CHECKING:
    from whyword.audits.result import Audit
    from whyword.evaluation.run import Run
    from whyword.models.contract import Model

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
REVIEW = (
    "I went in expecting very little, since the trailer gives away most of the story and the first half hour is a slow "
    "walk through things we have seen before. The town is grey, the father drinks, and the daughter wants to leave. "
    "Then the two of them are stuck in a car for a night, and they begin to talk. The camera hardly moves, there is no "
    "music, and the scene lasts twenty minutes. It is wonderful. The ending comes a little too soon, and a few of the "
    "side characters are never more than sketches, but I have thought about that drive every day since."
)
# Quick enough for two cores. LIME would take several minutes on these reviews.
_METHODS: list[MethodName] = ["gates", "omission", "gradient_x_input", "random"]
_DATA_NAME = "model-written, model-labelled long reviews"
# The demo of version 0.1.0 gave its run this name.
_FIRST_RELEASE_DATA_NAME = "model-written, model-labelled reviews"
_TRAINING_TICKETS = 600
_AUDITED_TICKETS = 400


def register(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("output")
    group.add_argument("--out", metavar="RUN", type=Path, default="runs/demo", help="default: runs/demo")


def run(args: argparse.Namespace) -> None:
    from whyword.cli.demo_page import render_demo_page
    from whyword.counterfactuals.api import counterfactual
    from whyword.display.terminal import print_difference, print_explanation, print_note, print_text
    from whyword.evaluation.store.folder import REPORT, check_usable
    from whyword.explanations.api import explain
    from whyword.files import write_atomically
    from whyword.models.loading import load

    out: Path = args.out
    check_usable(out)
    print_note("All texts here are model-written. The first use downloads four models, of 1 GB in all.")
    model = load(MODEL)

    print_text("1. Which words drove the decision?\n$ whyword explain MODEL TEXT --method auto")
    start_time = time.perf_counter()
    explanation = explain(model, REVIEW, method="auto")
    seconds = time.perf_counter() - start_time
    print_explanation(explanation.to_dict())

    print_text("2. What would have changed it?\n$ whyword counterfactual MODEL TEXT")
    edit = counterfactual(model, REVIEW)
    print_difference(str(edit), edit.text, edit.edits)

    # The run comes before the audit, since it needs a folder without other files.
    print_text("3. Which explanation can I trust?\n$ whyword evaluate MODEL DATA --out RUN")
    verdict = _evaluate_reviews(model, out).verdict()
    print_text(f"{verdict}\n")

    model_folder = out / "ticket-model"
    data_file = out / "tickets.csv"
    audit_folder = out / "audit"
    command = shlex.join(["whyword", "audit", str(model_folder), str(data_file), "--out", str(audit_folder)])
    print_text(f"4. What is wrong with my model? This one sorts support tickets.\n$ {command}")
    audit = _audit_ticket_model(model_folder, data_file, audit_folder)

    page_file = out / "demo.html"
    write_atomically(page_file, [render_demo_page(explanation, seconds, edit, audit.findings, verdict)])
    print_text(f"{audit}\n")
    print_text(f"All four: {page_file}\nThe report: {out / REPORT}\nThe audit: {audit_folder / 'audit.html'}")


def _evaluate_reviews(model: "Model", out: Path) -> "Run":
    from whyword.data.reader import read_data
    from whyword.evaluation.api import evaluate
    from whyword.evaluation.run import load_run
    from whyword.evaluation.store.folder import MANIFEST, read_manifest

    if (out / MANIFEST).exists() and read_manifest(out).data == _FIRST_RELEASE_DATA_NAME:
        # That run continues with the settings that it began with.
        return evaluate(model, load_run(out).texts, budget=120, repeats=3, out=out)
    with as_file(files("whyword.cli") / "reviews.csv") as path:
        data = read_data(path)
    return evaluate(
        model, data.texts, data.labels, methods=_METHODS, repeats=1, reference=False, out=out, data_name=_DATA_NAME
    )


def _audit_ticket_model(model_folder: Path, data_file: Path, out: Path) -> "Audit":
    """Train a small CNN on tickets with a shortcut, and audit it on new tickets, which are saved in `data_file`."""
    import pandas as pd

    from whyword.audits.api import audit
    from whyword.cli.demo_tickets import make_tickets
    from whyword.training.api import train

    if not model_folder.exists():
        train_texts, train_labels = make_tickets(_TRAINING_TICKETS, seed=0)
        train("cnn", train_texts, train_labels, out=model_folder, length=24, epochs=8, progress=False)
    texts, labels = make_tickets(_AUDITED_TICKETS, seed=1)
    pd.DataFrame({"text": texts, "label": labels}).to_csv(data_file, index=False)
    return audit(model_folder, texts, labels, out=out)
