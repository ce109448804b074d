"""What makes two calls the same run, and how a later call extends an earlier one."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any, NamedTuple

from msgspec.structs import replace

from whyword.errors import WhywordError
from whyword.evaluation.store.manifest import FORMAT, RULES, MethodFacts, RunManifest

_WEIGHTS = "model weights"
# What gives other results today than under an earlier version of the rules: in every run, and by kind of method.
_CHANGED_IN_EVERY_RUN = {1: ["the splitting of texts at <br />", "the switching point"]}
_CHANGED_METHODS = {1: ["search"], 2: ["auto", "search", "xprob"]}


class _ComparedSetting(NamedTuple):
    name: str
    old: Any
    new: Any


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
    for setting in _settings_to_compare(old, new):
        if setting.old == setting.new:
            continue
        if setting.name == _WEIGHTS:
            # Two digests would tell the reader nothing, and they cover more than the weights.
            raise mismatch_error(f"{setting.name} (or length limit, adapter, template or prompt)")
        raise mismatch_error(f"{setting.name} ({setting.old!r} there, {setting.new!r} now)")


def _settings_to_compare(old: RunManifest, new: RunManifest) -> Iterator[_ComparedSetting]:
    new_identity = _run_identity(new)
    for name, old_value in _run_identity(old).items():
        yield _ComparedSetting(name, old_value, new_identity[name])
    for judge in old.judges.keys() & new.judges.keys():
        yield _ComparedSetting(f"the masked model of the judge {judge}", old.judges[judge], new.judges[judge])
    for name, old_method in old.methods.items():
        if name in new.methods:
            yield from _method_settings_to_compare(name, old_method, new.methods[name])


def _run_identity(manifest: RunManifest) -> dict[str, Any]:
    """The settings that decide a run's results, apart from each method's own. A test checks that none is missing."""
    model, fixed = manifest.model, manifest.fixed
    return {
        "model precision": model.precision,
        "model outputs": model.outputs,
        "model classes": model.classes,
        "threshold": model.threshold,
        _WEIGHTS: model.weights,
        "units": fixed.units,
        "removal": fixed.removal,
        "second_removal": fixed.second_removal,
        "scale": fixed.scale,
        "target": fixed.target,
        "seed": fixed.seed,
        "masked_model": fixed.masked_model,
    }


def _method_settings_to_compare(name: str, old: MethodFacts, new: MethodFacts) -> Iterator[_ComparedSetting]:
    yield _ComparedSetting(f"the kind of method called {name}", old.kind, new.kind)
    for field in old.settings | new.settings:
        yield _ComparedSetting(f"{name}'s {field}", old.settings.get(field), new.settings.get(field))
    for field, new_digest in zip_longest(old.inner, new.inner.values()):
        yield _ComparedSetting(f"what {name}'s {field or 'settings'} holds", old.inner.get(field), new_digest)


def _merge_methods(old: dict[str, MethodFacts], new: dict[str, MethodFacts]) -> dict[str, MethodFacts]:
    """Combine the methods of both calls. A method stays named or shown if either call made it so."""
    methods = {name: replace(facts, current=False) for name, facts in old.items()}
    for name, facts in new.items():
        earlier = old.get(name, facts)
        methods[name] = replace(facts, named=facts.named or earlier.named, hidden=facts.hidden and earlier.hidden)
    return methods
