"""whyword demo: an explanation, a counterfactual, a verdict, and a shortcut found and mended, on bundled texts."""

import argparse
import time
from importlib.resources import as_file, files
from pathlib import Path
from typing import TYPE_CHECKING

from whyword.options import MethodName

if TYPE_CHECKING:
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


def register(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("output")
    group.add_argument("--out", metavar="RUN", type=Path, default="runs/demo", help="default: runs/demo")


def run(args: argparse.Namespace) -> None:
    from whyword.cli.demo_loop import run_loop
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

    audit_folder = out / "audit"
    loop = run_loop(out / "tickets", audit_folder)

    page_file = out / "demo.html"
    write_atomically(page_file, [render_demo_page(explanation, seconds, edit, verdict, loop)])
    print_text(f"All six: {page_file}\nThe report: {out / REPORT}\nThe audit: {audit_folder / 'audit.html'}")
    print_text(f"The repair: {loop.repair_files.page}")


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
