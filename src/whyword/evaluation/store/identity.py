"""What makes two calls the same run, and how a later call extends an earlier one."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from whyword.errors import WhywordError
from whyword.evaluation.store.manifest import FORMAT, Manifest


def identity(manifest: Manifest) -> dict[str, Any]:
    """All that decides results, but for each method's settings. A test holds that no field is forgotten."""
    model, fixed = manifest.model, manifest.fixed
    return {
        "model precision": model.precision,
        "model outputs": model.outputs,
        "model classes": model.classes,
        "model weights": model.weights,
        "units": fixed.units,
        "removal": fixed.removal,
        "second_removal": fixed.second_removal,
        "scale": fixed.scale,
        "target": fixed.target,
        "seed": fixed.seed,
        "rules": fixed.rules,
        "masked_model": fixed.masked_model,
    }


def extended(old: Manifest, new: Manifest) -> Manifest:
    """The old run with what the new call adds, or an error that names what it would change."""
    for field, before, now in _compared(old, new):
        if before != now:
            hidden = field == "model weights"
            shown = "or length limit, adapter, template or prompt" if hidden else f"{before!r} there, {now!r} now"
            raise mixing(f"{field} ({shown})")
    methods = {name: replace(method, current=False) for name, method in old.methods.items()}
    for name, own in new.methods.items():
        earlier = old.methods.get(name, own)
        methods[name] = replace(own, named=own.named or earlier.named, hidden=own.hidden and earlier.hidden)
    ks, repeats = sorted({*old.k, *new.k}), max(old.repeats, new.repeats)
    naopc, judges = old.naopc or new.naopc, old.judges | new.judges
    return replace(old, methods=methods, k=ks, naopc=naopc, repeats=repeats, judges=judges, format=FORMAT)


def mixing(difference: str) -> WhywordError:
    return WhywordError(
        f"This folder holds a run that differs in {difference}. Results are never mixed: "
        "restore the setting, or choose another folder."
    )


def _compared(old: Manifest, new: Manifest) -> Iterator[tuple[str, Any, Any]]:
    yield from zip(identity(old), identity(old).values(), identity(new).values(), strict=True)
    for name in old.judges.keys() & new.judges.keys():
        yield f"the masked model of the judge {name}", old.judges[name], new.judges[name]
    for name in (name for name in old.methods if name in new.methods):
        before, now = old.methods[name], new.methods[name]
        yield f"the kind of method called {name}", before.kind, now.kind
        for field in before.settings | now.settings:
            yield f"{name}'s {field}", before.settings.get(field), now.settings.get(field)
        for field, digest in before.inner.items():
            yield f"what {name}'s {field} holds", digest, now.inner.get(field)
