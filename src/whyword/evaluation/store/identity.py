"""What makes two calls the same run, and how a later call extends an earlier one."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec.structs import replace

from whyword.errors import WhywordError
from whyword.evaluation.store.manifest import FORMAT, HOLDS_MODEL, MethodFacts, RunManifest

_WEIGHTS = "model weights"


class _ComparedSetting(NamedTuple):
    name: str
    old: Any
    new: Any


def extend_manifest(old: RunManifest, new: RunManifest) -> RunManifest:
    """The old run with what the new call adds, or an error that names what it would change."""
    _check_same_settings(old, new)
    return replace(
        old,
        methods=_merge_methods(old.methods, new.methods),
        k=sorted({*old.k, *new.k}),
        naopc=old.naopc or new.naopc,
        repeats=max(old.repeats, new.repeats),
        judges=old.judges | new.judges,
        format=FORMAT,
    )


def mismatch_error(difference: str) -> WhywordError:
    """The error for a call that cannot continue the run in its folder."""
    return WhywordError(
        f"This folder holds a run that differs in {difference}. Results are never mixed: "
        "restore the setting, or choose another folder."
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
    """All that decides results, but for each method's settings. A test checks that no field is forgotten."""
    model, fixed = manifest.model, manifest.fixed
    return {
        "model precision": model.precision,
        "model outputs": model.outputs,
        "model classes": model.classes,
        _WEIGHTS: model.weights,
        "units": fixed.units,
        "removal": fixed.removal,
        "second_removal": fixed.second_removal,
        "scale": fixed.scale,
        "target": fixed.target,
        "seed": fixed.seed,
        "rules": fixed.rules,
        "masked_model": fixed.masked_model,
    }


def _method_settings_to_compare(name: str, old: MethodFacts, new: MethodFacts) -> Iterator[_ComparedSetting]:
    yield _ComparedSetting(f"the kind of method called {name}", old.kind, new.kind)
    for field in old.settings | new.settings:
        yield _ComparedSetting(f"{name}'s {field}", old.settings.get(field), new.settings.get(field))
    for field, old_digest in old.inner.items():
        # Up to 0.2, a field with a loaded model had a digest of that model's internals, which cannot be made again.
        if field + HOLDS_MODEL not in new.inner:
            yield _ComparedSetting(f"what {name}'s {field} holds", old_digest, new.inner.get(field))


def _merge_methods(old: dict[str, MethodFacts], new: dict[str, MethodFacts]) -> dict[str, MethodFacts]:
    """The methods of both calls. One that either call named, or showed, stays so."""
    methods = {name: replace(facts, current=False) for name, facts in old.items()}
    for name, facts in new.items():
        earlier = old.get(name, facts)
        methods[name] = replace(facts, named=facts.named or earlier.named, hidden=facts.hidden and earlier.hidden)
    return methods
