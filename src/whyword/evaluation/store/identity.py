"""What makes two calls the same run, and how a later call extends an earlier one."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from msgspec.structs import asdict, replace

from whyword.errors import WhywordError
from whyword.evaluation.store.manifest import FORMAT, RULES, MethodFacts, RunManifest

_WEIGHTS = "model weights"
# What gives other results today than under an earlier version of the rules: in every run, and by kind of method.
_CHANGED_IN_EVERY_RUN = {1: ["the splitting of texts at <br />", "the switching point"]}
_CHANGED_METHODS = {1: ["search"], 2: ["auto", "search", "xprob"], 3: ["auto"]}


def extend_manifest(old: RunManifest, new: RunManifest) -> RunManifest:
    """The old run with what the new call adds, or an error that names what it would change."""
    _check_same_algorithms(old)
    _check_same_settings(old, new)
    return replace(
        old,
        fixed=new.fixed,
        methods=_merge_methods(old.methods, new.methods),
        k=sorted({*old.k, *new.k}),
        naopc=old.naopc or new.naopc,
        repeats=max(old.repeats, new.repeats),
        judges=old.judges | new.judges,
        verdict_metric=new.verdict_metric,
        format=FORMAT,
    )


def mismatch_error(difference: str) -> WhywordError:
    """The error for a call that cannot continue the run in its folder."""
    return WhywordError(
        f"This folder holds a run that differs in {difference}. Results are never mixed: "
        "restore the setting, or choose another folder."
    )


def _check_same_algorithms(old: RunManifest) -> None:
    """Refuse to continue a run that holds results which this version would compute differently."""
    rules = old.fixed.rules
    changed = [name for name, method in old.methods.items() if method.kind in _CHANGED_METHODS.get(rules, [])]
    changed += _CHANGED_IN_EVERY_RUN.get(rules, [])
    if changed or rules > RULES:
        raise WhywordError(
            f"This run cannot continue, because whyword {old.versions['whyword']} started it and this version differs "
            f"in: {', '.join(changed or ['its methods'])}. Its results still open with `whyword report` or `load_run`. "
            "Evaluate into a new folder, or continue it with that version."
        )


def _check_same_settings(old: RunManifest, new: RunManifest) -> None:
    """Refuse a call that differs in the model, a fixed setting, or a judge or method that both calls have."""
    for name, old_value, new_value in _settings_to_compare(old, new):
        if old_value != new_value:
            # Two digests would tell the reader nothing, and they cover more than the weights.
            values = (
                "or length limit, adapter, template or prompt"
                if name == _WEIGHTS
                else f"{old_value!r} there, {new_value!r} now"
            )
            raise mismatch_error(f"{name} ({values})")


def _settings_to_compare(old: RunManifest, new: RunManifest) -> Iterator[tuple[str, Any, Any]]:
    """The name, the old value and the new value of each setting that decides a run's results."""
    for field in ("precision", "outputs", "classes", "threshold", "weights"):
        yield f"model {field}", getattr(old.model, field), getattr(new.model, field)
    for field, old_value in asdict(replace(old.fixed, rules=new.fixed.rules)).items():
        yield field, old_value, getattr(new.fixed, field)
    for judge in old.judges.keys() & new.judges.keys():
        yield f"the masked model of the judge {judge}", old.judges[judge], new.judges[judge]
    for name, before in old.methods.items():
        after = new.methods.get(name, before)
        yield f"the kind of method called {name}", before.kind, after.kind
        for field in before.settings | after.settings:
            yield f"{name}'s {field}", before.settings.get(field), after.settings.get(field)
        for field, new_digest in zip_longest(before.inner, after.inner.values()):
            yield f"what {name}'s {field or 'settings'} holds", before.inner.get(field), new_digest


def _merge_methods(old: dict[str, MethodFacts], new: dict[str, MethodFacts]) -> dict[str, MethodFacts]:
    """Combine the methods of both calls. A method stays named or shown if either call made it so."""
    methods = {name: replace(facts, current=False) for name, facts in old.items()}
    for name, facts in new.items():
        earlier = old.get(name, facts)
        methods[name] = replace(facts, named=facts.named or earlier.named, hidden=facts.hidden and earlier.hidden)
    return methods
