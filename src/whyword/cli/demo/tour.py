"""The demo's steps. Each prints a question, the command that a user would type for it, and that command's answer."""

import os
import shlex
import subprocess
from pathlib import Path

import pandas as pd

from whyword import storage
from whyword.audits.api import audit
from whyword.audits.result import Audit
from whyword.cli.demo.classifier import load_named, pickled, train_classifier
from whyword.cli.demo.folder import DemoFolder
from whyword.cli.demo.page import render_demo_page
from whyword.cli.demo.results import DemoResults
from whyword.cli.demo.tickets import MISLEADING_TICKET, SIGNATURES, make_tickets
from whyword.counterfactuals.api import counterfactual
from whyword.counterfactuals.result import Counterfactual
from whyword.data.reader import read_data
from whyword.data.rewriting import DataFile
from whyword.display.reasons import plain_reason
from whyword.display.terminal import print_text
from whyword.evaluation.api import evaluate
from whyword.evaluation.results.verdict import Verdict
from whyword.evaluation.store.folder import check_usable
from whyword.explanations.api import Explanation, explain
from whyword.models.contract import Model
from whyword.options import MethodName
from whyword.regression.api import check
from whyword.regression.result import CheckReport
from whyword.repairs.api import repair_file
from whyword.repairs.summary import Summary

# Each for training and for testing.
_TICKETS = 1000
# A verdict needs about so many texts to tell methods apart.
_EVALUATED_TICKETS = 30
_METHODS: list[MethodName] = ["omission", "lime", "shap"]
_DATA_NAME = "model-written, model-labelled tickets"
# A scikit-learn model is saved as a pickle.
_TRUST = "--allow-pickle"


def run_tour(out: Path) -> None:
    check_usable(out)
    folder = DemoFolder(out)
    print_text("A scikit-learn model sorts support tickets into urgent and routine. The tickets are model-written.\n")
    training_tickets = make_tickets(_TICKETS, seed=0)
    test_tickets = make_tickets(_TICKETS, seed=1)
    first_pipeline = train_classifier(training_tickets.text, training_tickets.label)
    first_model = load_named(first_pipeline, folder.first_model)

    # The verdict is told last, but its run must start in a folder without other files.
    verdict, verdict_subject = _evaluate(first_model, test_tickets.head(_EVALUATED_TICKETS), out)
    _write(folder.training_data, training_tickets.to_csv(index=False))
    _write(folder.test_data, test_tickets.to_csv(index=False))
    _write(folder.first_model, pickled(first_pipeline))

    findings = _find(first_model, test_tickets, folder)
    repair, fixed_model = _repair(folder)
    fixed_check, relapse_check = _keep_out(first_model, fixed_model, folder)
    first_explanation, fixed_explanation, edit = _explain(first_model, fixed_model, folder)
    _announce(f"7. Which explanation can I trust? This is what whyword evaluate says of {verdict_subject}.")
    print_text(f"{verdict}\n")

    explore_command = _command(
        "explore",
        folder.first_model,
        folder.test_data,
        "--audit",
        folder.audit,
        "--against",
        folder.fixed_model,
        _TRUST,
    )
    results = DemoResults(
        audit=findings,
        repair=repair,
        fixed_check=fixed_check,
        relapse_check=relapse_check,
        first_explanation=first_explanation,
        fixed_explanation=fixed_explanation,
        counterfactual=edit,
        verdict=verdict,
        verdict_subject=verdict_subject,
        explore_command=explore_command,
    )
    _write(folder.page, render_demo_page(results, folder))
    print_text(f"All of this on one page, with links to the audit, the repair and the report: {folder.page}\n")
    _announce("Now try tickets of your own on both models:", explore_command)


def _write(path: Path, content: str | bytes) -> None:
    storage.make_way([path], "demo")
    storage.write({path: content}, owner="demo")


def _evaluate(model: Model, tickets: pd.DataFrame, out: Path) -> tuple[Verdict, str]:
    """The verdict, and what it is about."""
    run = evaluate(
        model, tickets.text, tickets.label, methods=_METHODS, repeats=1, out=out, data_name=_DATA_NAME, progress=False
    )
    return run.verdict(), f"the first model on {len(tickets)} tickets"


def _find(model: Model, tickets: pd.DataFrame, folder: DemoFolder) -> Audit:
    rejections = [word for signature in SIGNATURES for word in ("--reject", signature)]
    command = _command("audit", folder.first_model, folder.test_data, *rejections, "--out", folder.audit, _TRUST)
    _announce("1. What is wrong with the model?", command)
    findings = audit(model, tickets.text, tickets.label, reject=SIGNATURES, out=folder.audit)
    print_text(f"{findings}\n")
    return findings


def _repair(folder: DemoFolder) -> tuple[Summary, Model]:
    """Repair the training data, and train on the result."""
    command = _command("repair", folder.training_data, "--audit", folder.audit, "--out", folder.repair.data)
    _announce("2. How do I fix it?", command)
    summary = repair_file(DataFile(folder.training_data), folder.audit, folder.repair)
    print_text(f"{summary}\n")
    repaired = read_data(folder.repair.data)
    pipeline = train_classifier(repaired.texts, repaired.labels or [])
    _write(folder.fixed_model, pickled(pipeline))
    return summary, load_named(pipeline, folder.fixed_model)


def _keep_out(first_model: Model, fixed_model: Model, folder: DemoFolder) -> tuple[CheckReport, CheckReport]:
    command = _command("check", folder.fixed_model, folder.audit, "--update", _TRUST)
    _announce("3. Is it fixed, now that it is trained on the repaired tickets?", command)
    fixed_check = check(fixed_model, folder.audit, update=True)
    print_text(f"{fixed_check}\n")

    command = _command("check", folder.first_model, folder.audit, _TRUST)
    _announce("4. Does it stay out? If the first model comes back, the check should fail and stop the build.", command)
    relapse_check = check(first_model, folder.audit)
    print_text(f"{relapse_check}\n")
    return fixed_check, relapse_check


def _explain(
    first_model: Model, fixed_model: Model, folder: DemoFolder
) -> tuple[Explanation, Explanation, Counterfactual]:
    first_explanation = explain(first_model, MISLEADING_TICKET)
    fixed_explanation = explain(fixed_model, MISLEADING_TICKET)
    _announce("5. Which words drive the decision on a routine ticket that was typed on a phone?")
    for file, explanation in ((folder.first_model, first_explanation), (folder.fixed_model, fixed_explanation)):
        print_text(f"$ {_command('explain', file, MISLEADING_TICKET, _TRUST)}\n{plain_reason(explanation.to_dict())}")

    command = _command("counterfactual", folder.first_model, MISLEADING_TICKET, "--delete-only", _TRUST)
    _announce("\n6. What would have changed the first model's mind?", command)
    edit = counterfactual(first_model, MISLEADING_TICKET, masked_model=None)
    print_text(f"{edit}\n")
    return first_explanation, fixed_explanation, edit


def _command(*arguments: str | Path) -> str:
    """Quoted for this system's shell."""
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join(["whyword", *map(str, arguments)])


def _announce(question: str, command: str | None = None) -> None:
    print_text(question if command is None else f"{question}\n$ {command}")
