"""The public interface as plain data: every name, signature, default, member, command and flag."""

import argparse
import dataclasses
import inspect
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import whyword
from whyword.cli import main

COMMANDS = ("demo", "explain", "evaluate", "report", "words", "train", "profile", "reproduce")
COMMANDS += ("audit", "counterfactual", "plant", "repair", "check", "explore")
BUILT_BY_WHYWORD = ("Probe", "Run", "Model", "Audit", "Repair", "CheckReport")


def describe_interface():
    exported = {name: getattr(whyword, name) for name in whyword.__all__}
    built_by_users = {name: thing for name, thing in exported.items() if name not in BUILT_BY_WHYWORD}
    calls = {name: thing for name, thing in built_by_users.items() if not name.startswith("Whyword")}
    members = {}
    for kind, (thing, promised) in _returned().items():
        members[kind] = promised or [name for name in dir(thing) if not name.startswith("_")]
        found = {name: getattr(thing, name) for name in members[kind]}
        calls |= {f"{kind}.{name}": member for name, member in found.items() if inspect.ismethod(member)}
    return {
        "names": sorted(exported),
        "calls": {name: _parameters(call) for name, call in calls.items()},
        "members": members,
        "commands": {name: _flags(name) for name in COMMANDS},
    }


def _returned():
    """An instance of each class that users get, and its public members where those are only some."""
    probes = []
    model = whyword.load(lambda texts: [min(len(text) / 10, 1) for text in texts])
    explanation = whyword.explain(model, "a b", method=lambda probe, rng: probes.append(probe) or [1, 2])
    run = whyword.evaluate(model, ["a b"], methods=["omission"], progress=False)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "data.csv").write_text("text,label\n" + "".join(f"lamp {n},{n % 2}\n" for n in range(8)))
        data = whyword.read_data(Path(folder, "data.csv"))
        trained = whyword.train("cnn", data.texts, data.labels, out=Path(folder, "model"), epochs=1, progress=False)
    edited = whyword.counterfactual(model, "aaa bbb", masked_model=None)
    texts = ["a" * size for size in range(1, 11)]
    labels = [int(len(text) > 5) for text in texts]
    audit = whyword.audit(model, texts, labels, second_opinion=None, budget=100, progress=False)
    things = {
        "Explanation": explanation,
        "Comparison": whyword.compare([explanation]),
        "Probe": probes[0],
        "Run": run,
        "Verdict": run.verdict(),
        "Dataset": data,
        "Training": trained,
        "Audit": audit,
        "Repair": whyword.repair(["a b", "c d"], [0, 1], audit),
        "CheckReport": whyword.check(model, audit),
        "Counterfactual": edited,
    }
    return {name: (thing, None) for name, thing in things.items()} | {
        "Model": (model, ["name", "classes", "precision", "predict"]),
        "Span": (explanation.spans[0][0], ["start", "end", "segment"]),
        "Edit": (edited.edits[0], ["start", "end", "old", "new", "segment"]),
        "Scores": (whyword.Scores([]), [field.name for field in dataclasses.fields(whyword.Scores)]),
    }


def _parameters(call):
    """By name: the place where it may be given by position, and its default."""
    return {
        name: f"{'keyword' if found.kind == found.KEYWORD_ONLY else place} = "
        + ("required" if found.default is found.empty else repr(found.default))
        for place, (name, found) in enumerate(inspect.signature(call).parameters.items())
    }


def _flags(command):
    parsers = []

    def capture(parser, arguments):
        parsers.append(parser)
        raise SystemExit

    with patch.object(argparse.ArgumentParser, "parse_intermixed_args", capture), suppress(SystemExit):
        main([command])
    actions = parsers[0]._actions
    places = [action for action in actions if not action.option_strings]
    return {
        name: f"{'required' if action.required else 'optional'}, takes {action.nargs}, default {action.default}"
        for action in actions
        for name in action.option_strings or [f"argument {places.index(action)}"]
    } | {f"{action.dest} {choice}": "optional" for action in actions for choice in action.choices or ()}
