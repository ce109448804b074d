import argparse
import shlex
from importlib.resources import as_file, files
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from whyword.audits.api import Audit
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
_METHODS = ["gates", "omission", "gradient_x_input", "random"]
_DATA = "model-written, model-labelled long reviews"


def register(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("output")
    group.add_argument("--out", metavar="RUN", type=Path, default="runs/demo", help="default: runs/demo")


def run(args: argparse.Namespace) -> None:
    import time

    from whyword.cli.demo_page import tour
    from whyword.counterfactuals.api import counterfactual
    from whyword.display.terminal import print_difference, print_explanation, print_note, print_text
    from whyword.evaluation.store.folder import REPORT, check_usable
    from whyword.explanations.api import explain
    from whyword.files import write_atomically
    from whyword.models.loading import load

    out: Path = args.out
    check_usable(out)
    print_note("All texts here are model-written. The first use downloads two models of 270 MB each.")
    model = load(MODEL)
    print_text("1. Which words drove the decision?\n$ whyword explain MODEL TEXT --method auto")
    started = time.perf_counter()
    explained = explain(model, REVIEW, method="auto")
    seconds = time.perf_counter() - started
    print_explanation(explained.to_dict())
    print_text("2. What would have changed it?\n$ whyword counterfactual MODEL TEXT")
    edited = counterfactual(model, REVIEW)
    print_difference(str(edited), edited.text, edited.edits)
    # The run comes first, since it needs a folder without other files.
    print_text("3. Which explanation can I trust?\n$ whyword evaluate MODEL DATA --out RUN")
    measured = _evaluated(model, out)
    print_text(f"{measured.verdict()}\n")
    command = shlex.join(
        ["whyword", "audit", str(out / "ticket-model"), str(out / "tickets.csv"), "--out", str(out / "audit")]
    )
    print_text(f"4. What is wrong with my model? This one sorts support tickets.\n$ {command}")
    audited = _audited(out)
    write_atomically(out / "demo.html", [tour(explained, seconds, edited, audited.findings, measured.verdict())])
    print_text(f"{audited}\n")
    print_text(f"All four: {out / 'demo.html'}\nThe report: {out / REPORT}\nThe audit: {out / 'audit' / 'audit.html'}")


def _evaluated(model: "Model", out: Path) -> "Run":
    from whyword.data.reader import read_data
    from whyword.evaluation.api import evaluate
    from whyword.evaluation.run import load_run
    from whyword.evaluation.store.folder import MANIFEST, read_manifest

    if (out / MANIFEST).exists() and read_manifest(out).data == "model-written, model-labelled reviews":
        # The demo of version 0.1.0 started this run, and it continues as it began.
        return evaluate(model, load_run(out).texts, budget=120, repeats=3, out=out)
    with as_file(files("whyword.cli") / "reviews.csv") as path:
        data = read_data(path)
    return evaluate(
        model, data.texts, data.labels, methods=_METHODS, repeats=1, reference=False, out=out, data_name=_DATA
    )


def _audited(out: Path) -> "Audit":
    import pandas as pd

    from whyword.audits.api import audit
    from whyword.cli.tickets import tickets
    from whyword.training.api import train

    if not (out / "ticket-model").exists():
        train("cnn", *tickets(600, seed=0), out=out / "ticket-model", length=24, epochs=8, progress=False)
    texts, labels = tickets(400, seed=1)
    pd.DataFrame({"text": texts, "label": labels}).to_csv(out / "tickets.csv", index=False)
    return audit(out / "ticket-model", texts, labels, out=out / "audit")
