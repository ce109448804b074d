"""The demo's steps. Each prints what it asks, the command that a user would type, and that command's answer."""

import io
import os
import pickle
import shlex
import subprocess
from contextlib import redirect_stdout
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import whyword
from whyword import storage
from whyword.audits.live.labels import store_label
from whyword.cli import dispatch
from whyword.cli.demo.tickets import make_tickets
from whyword.cli.evaluate import print_run
from whyword.display.blocks import Leaderboard, SideBySide
from whyword.display.document import templates_with
from whyword.display.terminal import print_text
from whyword.evaluation.run import Run
from whyword.evaluation.store.folder import check_usable
from whyword.explainers.catalogue import method_styles
from whyword.models.adapters.hub import announce_download
from whyword.models.defaults import SENTIMENT
from whyword.models.loading import load_default
from whyword.options import MethodName

_METHODS: list[MethodName] = ["lime", "shap", "ig", "omission", "auto", "random"]
# Model-written. The first is shown under every method.
_REVIEWS = pd.read_csv(Path(__file__).with_name("reviews.csv"))
# A fifth of the default, which keeps the demo short.
_BUDGET = 100
_TICKETS = 500
_SIGNED_AT_FIRST = {"urgent": 1, "routine": 0}
_SIGNED_IN_LOGS = {"urgent": 0.7, "routine": 0.7}
# The terminal gets so many lines of each answer, and the page all.
_PRINTED_LINES = 8
_TICKET_STORY = (
    "A scikit-learn model sorts support tickets into urgent and routine. The tickets are model-written, with a trap: "
    "in the training data only the urgent ones were typed on a phone, and in the logs most tickets are."
)


class Step(NamedTuple):
    """`page` lies in the demo's folder, and has the details."""

    question: str
    command: str
    answer: str
    page: str = ""


def run_tour(out: Path) -> None:
    check_usable(out)
    run = _compare_methods(out)
    print_text(f"\nWill a model hold in production? {_TICKET_STORY}\n")
    steps = _take_to_production(out)

    verdict = run.verdict()
    styles = method_styles(verdict.leaderboard.method)
    explanations = [next(run.explanations(method)).to_dict() for method in _METHODS if method != "random"]
    explore = _command("explore", SENTIMENT.name, out / "reviews.csv")
    page = templates_with("whyword.cli.demo", "").get_template("demo.html")
    content = page.render(
        title="Which words, which method, and will it hold?",
        subtitle="All texts here are model-written.",
        blocks=[SideBySide(explanations, styles), Leaderboard(verdict.leaderboard, styles)],
        verdict=verdict,
        review_count=len(_REVIEWS),
        story=_TICKET_STORY,
        steps=steps,
        explore=explore,
    )
    _write(out / "demo.html", content)
    print_text(f"All of this on one page: {out / 'demo.html'}\nNow try texts of your own:\n$ {explore}")


def _compare_methods(out: Path) -> Run:
    reviews = out / "reviews.csv"
    flags = ["--methods", ",".join(_METHODS), "--budget", _BUDGET, "--repeats", 0, "--no-reference", "--out", out]
    print_text(f"Which explanation can I trust? A DistilBERT reads {len(_REVIEWS)} model-written reviews.")
    print_text(f"$ {_command('evaluate', SENTIMENT.name, reviews, *flags)}")
    announce_download(SENTIMENT, "is the model that the demo explains")
    model = load_default(SENTIMENT)
    # From Python, since a run must start in a folder without other files.
    run = whyword.evaluate(
        model,
        _REVIEWS.text,
        methods=_METHODS,
        budget=_BUDGET,
        repeats=0,
        reference=False,
        out=out,
        data_name=reviews.name,
    )
    _write(reviews, _REVIEWS.to_csv(index=False))
    print_run(run)
    return run


def _take_to_production(out: Path) -> list[Step]:
    audit = out / "audit"
    train, test, logs, repaired, first, fixed = (
        out / "tickets" / name
        for name in ("train.csv", "test.csv", "logs.csv", "repaired.csv", "first.joblib", "fixed.joblib")
    )
    live = make_tickets(_TICKETS, seed=2, signed_shares=_SIGNED_IN_LOGS)
    _write(logs, live[["text"]].to_csv(index=False))
    _write(train, make_tickets(_TICKETS, seed=0, signed_shares=_SIGNED_AT_FIRST).to_csv(index=False))
    _write(test, make_tickets(_TICKETS, seed=1, signed_shares=_SIGNED_AT_FIRST).to_csv(index=False))
    _train(train, first)

    auditing = ["audit", first, test, "--live", logs, "--out", audit, "--second-opinion", "none", "--allow-pickle"]
    steps = [_run_step("Audit the model, with its logs.", [*auditing, "--new-baseline"])]
    for row in whyword.load_audit(audit).to_label.row:
        store_label(audit, row, live.label[row])
    labelling = "Label a hundred live tickets in to-label.csv, as the demo has just done for you, and audit again."
    steps.append(_run_step(labelling, auditing, "audit/audit.html"))
    repairing = ["repair", train, "--audit", audit, "--out", repaired]
    steps.append(_run_step("Repair the training data.", repairing, "tickets/repaired.csv.changes.html"))
    _train(repaired, fixed)
    checking = ["check", fixed, audit, "--allow-pickle", "--update"]
    steps.append(_run_step("Train on the result, check the new model, and make it the baseline.", checking))
    relapse = ["check", first, audit, "--allow-pickle"]
    steps.append(_run_step("Should the first model come back, the check stops the build.", relapse))
    return steps


def _run_step(question: str, arguments: list[object], page: str = "") -> Step:
    command = _command(*arguments)
    print_text(f"{question}\n$ {command}")
    with redirect_stdout(io.StringIO()) as answer:
        dispatch(list(map(str, arguments)))
    print_text("\n".join([*answer.getvalue().splitlines()[:_PRINTED_LINES], "…\n"]))
    return Step(question, command, answer.getvalue(), page)


def _train(data_file: Path, model_file: Path) -> None:
    data = whyword.read_data(data_file)
    pipeline = make_pipeline(CountVectorizer(), LogisticRegression()).fit(data.texts, data.labels)
    _write(model_file, pickle.dumps(pipeline))


def _write(path: Path, content: str | bytes) -> None:
    storage.make_way([path], "demo")
    storage.write({path: content}, owner="demo")


def _command(*arguments: object) -> str:
    """Quoted for this system's shell."""
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join(["whyword", *map(str, arguments)])
