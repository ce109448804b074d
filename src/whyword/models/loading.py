"""`load`: from whatever the user has to a Model."""

import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from whyword.errors import WhywordError, blame, check_choice, check_count
from whyword.models.adapters.function import FunctionModel
from whyword.models.contract import Model, resolve_class_names
from whyword.models.options import LoadOptions
from whyword.models.outputs import OUTPUT_KINDS, Outputs
from whyword.models.prompts.prompted import Prompted

PRECISIONS = ("auto", "float32")
_PICKLES = (".pkl", ".pickle", ".joblib")


def load(
    source: Any,
    *,
    classes: Sequence[str] | None = None,
    outputs: str | None = None,
    precision: str = "auto",
    device: str | None = None,
    batch_size: int | None = None,
    allow_pickle: bool = False,
    trust_remote_code: bool = False,
) -> Model:
    """Prepare a model for explaining. What you pass is never changed.

    `source` is a hub id or folder, a `(model, tokenizer)` pair, a transformers or scikit-learn pipeline, a
    `Prompted`, or a function from `list[str]` to class probabilities. `classes` names the output columns.
    `outputs` says what they hold: "probabilities", "logits", "multilabel", "multilabel_logits" or "regression".
    `precision="auto"` runs a transformer's inner products in bfloat16 where the hardware has it.
    `batch_size` is the most texts that the model receives at once, or a server's requests under way.
    """
    check_choice("precision", precision, PRECISIONS)
    if outputs is not None:
        check_choice("outputs", outputs, OUTPUT_KINDS)
    if batch_size is not None:
        check_count("batch_size", batch_size, 1)
    if classes is not None:
        classes = [classes] if isinstance(classes, str) else [str(name) for name in classes]
    device = None if device is None else str(device)
    options = LoadOptions(classes, outputs, precision, device, batch_size, allow_pickle, trust_remote_code)
    if isinstance(source, Model):
        if options != LoadOptions():
            raise WhywordError("This model is loaded already. Give the options to load with its source.")
        return source
    source = os.fspath(source) if isinstance(source, os.PathLike) else source
    model = _adapt(source, options)
    if len(set(model.classes)) < len(model.classes):
        raise WhywordError(f"Class names must differ, but are: {', '.join(model.classes)}. Pass classes=[...].")
    # The precision really used, so that every worker takes the same.
    settled = replace(options, precision="float32") if model.precision == "float32" else options
    model.recipe = partial(load, source, **asdict(settled))
    named = source.model if isinstance(source, Prompted) else source
    model.wants_gpu = model.device.startswith("cuda") or (device is None and isinstance(named, str))
    return model


def _adapt(source: Any, options: LoadOptions) -> Model:
    if isinstance(source, Prompted):
        return _prompted(source, options)
    if isinstance(source, str) and source.endswith(_PICKLES):
        return _adapt(_unpickle(Path(source), options.allow_pickle), options)
    ancestors = {f"{kind.__module__.partition('.')[0]}.{kind.__name__}" for kind in type(source).__mro__}
    if isinstance(source, str | tuple) or "transformers.Pipeline" in ancestors:
        # torch takes seconds to import, and functions do not need it.
        from whyword.models.adapters.torch_sources import adapt

        return adapt(source, options)
    if "sentence_transformers.CrossEncoder" in ancestors:
        return _adapt(source.predict, options)
    if "torch.Module" in ancestors and not hasattr(source, "predict_proba"):
        raise WhywordError("A torch model needs its tokenizer. Pass the pair (model, tokenizer).")
    if "sklearn.BaseEstimator" in ancestors:
        from whyword.models.adapters.scikit import from_sklearn

        return from_sklearn(source, options)
    if hasattr(source, "predict_proba") and options.outputs in (None, "probabilities", "multilabel"):
        # Calling such an object, as SetFit's models, gives only labels.
        outputs = Outputs(options.outputs or "probabilities")
        own = getattr(source, "classes_", None) if options.classes else None
        classes = resolve_class_names(None if own is None else [str(name) for name in own], options.classes)
        return FunctionModel(source.predict_proba, type(source).__name__, outputs, classes, options.batch_size)
    if callable(source):
        name = getattr(source, "__name__", type(source).__name__)
        outputs = Outputs(options.outputs or "probabilities")
        return FunctionModel(source, name, outputs, options.classes, options.batch_size)
    raise WhywordError(
        f"Cannot use a {type(source).__name__} as a model. Give a hub id or folder, a (model, tokenizer) "
        "pair, a transformers or scikit-learn pipeline, or a function from a list of texts to probabilities."
    )


def _prompted(request: Prompted, options: LoadOptions) -> Model:
    if options.outputs is not None or options.classes is not None:
        raise WhywordError("A prompted model has its classes already, and gives probabilities. Leave both out.")
    if request.server is not None:
        from whyword.models.prompts.server import ServerModel

        return ServerModel(request, options)
    from whyword.models.prompts.sources import adapt

    return adapt(request, options)


def _unpickle(path: Path, allowed: bool) -> Any:
    if not path.is_file():
        raise WhywordError(f"There is no file {path}.")
    if not allowed:
        raise WhywordError(f"{path} is a pickle, which can run any code. If you trust it, pass --allow-pickle.")
    import joblib

    with blame(f"Loading {path}"):
        return joblib.load(path)
