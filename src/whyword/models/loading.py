"""`load`: from whatever the user has to a Model."""

import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, get_args

from whyword.errors import WhywordError, blame, check_choice, check_count
from whyword.models.adapters.function import FunctionModel
from whyword.models.contract import Model, resolve_class_names
from whyword.models.options import LoadOptions
from whyword.models.outputs import Outputs
from whyword.models.prompts.prompted import Prompted
from whyword.options import OutputKind, Precision

_PICKLE_SUFFIXES = (".pkl", ".pickle", ".joblib")


def load(
    source: Any,
    *,
    classes: Sequence[str] | None = None,
    outputs: OutputKind | None = None,
    precision: Precision = "auto",
    device: str | None = None,
    batch_size: int | None = None,
    allow_pickle: bool = False,
    trust_remote_code: bool = False,
) -> Model:
    """Prepare a model for explaining. What you pass is never changed.

    Parameters
    ----------
    source : str, path, tuple, pipeline, Prompted or callable
        A hub id, a model folder, a pickle, a `(model, tokenizer)` pair, a transformers or scikit-learn pipeline,
        a `Prompted`, an object with `predict_proba`, or a function from `list[str]` to class probabilities.
        A model that is loaded already is returned as it is.
    classes : sequence of str, optional
        Names for the output columns, in their order. For a zero-shot pipeline, its candidate labels.
    outputs : {"probabilities", "logits", "multilabel", "multilabel_logits", "regression"}, optional
        What the columns hold. By default this is read from the source, and a function gives probabilities.
    precision : {"auto", "float32"}, default "auto"
        With "auto", a transformer's matrix products run in bfloat16 where the hardware has it.
    device : str, optional
        "cpu" or "cuda". By default, a hub id or folder goes to a GPU if there is one.
    batch_size : int, optional
        The most texts that the model receives at once, or the most requests that a server has under way.
    allow_pickle : bool, default False
        Whether to load a pickle or pickled weights, which can run any code.
    trust_remote_code : bool, default False
        Whether to run the code that comes with a hub model.

    Returns
    -------
    Model
        It has `name`, `classes`, `precision` and `predict(texts)`, and serves wherever whyword takes a model.

    Examples
    --------
    >>> import whyword
    >>> def sentiment(texts):
    ...     return [0.75 if "good" in text else 0.25 for text in texts]
    >>> model = whyword.load(sentiment, classes=["negative", "positive"])
    >>> model.classes
    ('negative', 'positive')
    >>> model.predict(["a good film", "a dull film"]).tolist()
    [[0.25, 0.75], [0.75, 0.25]]
    """
    check_choice("precision", precision, get_args(Precision))
    if outputs is not None:
        check_choice("outputs", outputs, get_args(OutputKind))
    if batch_size is not None:
        check_count("batch_size", batch_size, 1)
    if classes is not None:
        classes = [classes] if isinstance(classes, str) else [str(name) for name in classes]
    if device is not None:
        device = str(device)
    options = LoadOptions(classes, outputs, precision, device, batch_size, allow_pickle, trust_remote_code)

    if isinstance(source, Model):
        if options != LoadOptions():
            raise WhywordError("This model is loaded already. Give the options to load with its source.")
        return source
    if isinstance(source, os.PathLike):
        source = os.fspath(source)
    model = _adapt(source, options)
    if len(set(model.classes)) < len(model.classes):
        raise WhywordError(f"Class names must differ, but are: {', '.join(model.classes)}. Pass classes=[...].")
    _prepare_for_workers(model, source, options)
    return model


def _prepare_for_workers(model: Model, source: Any, options: LoadOptions) -> None:
    """Record how another process loads the same model, and whether it should get a GPU."""
    if model.precision == "float32":
        # Otherwise a worker on other hardware could take "auto" to mean bfloat16.
        options = replace(options, precision="float32")
    model.recipe = partial(load, source, **asdict(options))
    loaded_by_name = isinstance(source.model if isinstance(source, Prompted) else source, str)
    model.wants_gpu = model.device.startswith("cuda") or (options.device is None and loaded_by_name)


def _adapt(source: Any, options: LoadOptions) -> Model:
    """Wrap the source in the adapter for its kind. Adapters are imported late, since torch takes seconds."""
    if isinstance(source, Prompted):
        return _from_prompted(source, options)
    if isinstance(source, str) and source.endswith(_PICKLE_SUFFIXES):
        return _adapt(_unpickle(Path(source), options.allow_pickle), options)
    base_classes = _base_class_names(source)
    if isinstance(source, str | tuple) or "transformers.Pipeline" in base_classes:
        from whyword.models.adapters.torch_sources import from_torch_source

        return from_torch_source(source, options)
    if "sentence_transformers.CrossEncoder" in base_classes:
        return _adapt(source.predict, options)
    if "torch.Module" in base_classes and not hasattr(source, "predict_proba"):
        raise WhywordError("A torch model needs its tokenizer. Pass the pair (model, tokenizer).")
    if "sklearn.BaseEstimator" in base_classes:
        from whyword.models.adapters.scikit import from_sklearn

        return from_sklearn(source, options)
    # Before `callable`, since calling such an object, as SetFit's models, gives only labels.
    if hasattr(source, "predict_proba") and options.outputs in (None, "probabilities", "multilabel"):
        return _from_predict_proba(source, options)
    if callable(source):
        name = getattr(source, "__name__", type(source).__name__)
        outputs = Outputs(options.outputs or "probabilities")
        return FunctionModel(source, name, outputs, options.classes, options.batch_size)
    raise WhywordError(
        f"Cannot use a {type(source).__name__} as a model. Give a hub id or folder, a (model, tokenizer) "
        "pair, a transformers or scikit-learn pipeline, or a function from a list of texts to probabilities."
    )


def _base_class_names(source: Any) -> set[str]:
    """Its class and all bases as "package.Class", so that it can be recognised without importing the package."""
    return {f"{base.__module__.partition('.')[0]}.{base.__name__}" for base in type(source).__mro__}


def _from_predict_proba(source: Any, options: LoadOptions) -> Model:
    outputs = Outputs(options.outputs or "probabilities")
    # The source's labels serve only to check the order of the user's names.
    labels = getattr(source, "classes_", None) if options.classes else None
    source_classes = None if labels is None else [str(label) for label in labels]
    classes = resolve_class_names(source_classes, options.classes)
    return FunctionModel(source.predict_proba, type(source).__name__, outputs, classes, options.batch_size)


def _from_prompted(prompted: Prompted, options: LoadOptions) -> Model:
    if options.outputs is not None or options.classes is not None:
        raise WhywordError("A prompted model has its classes already, and gives probabilities. Leave both out.")
    if prompted.server is not None:
        from whyword.models.prompts.server import ServerModel

        return ServerModel(prompted, options)
    from whyword.models.prompts.sources import load_local_model

    return load_local_model(prompted, options)


def _unpickle(path: Path, allow_pickle: bool) -> Any:
    if not path.is_file():
        raise WhywordError(f"There is no file {path}.")
    if not allow_pickle:
        raise WhywordError(f"{path} is a pickle, which can run any code. If you trust it, pass --allow-pickle.")
    import joblib

    with blame(f"Loading {path}"):
        return joblib.load(path)
