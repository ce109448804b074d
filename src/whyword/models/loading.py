"""`load`: from whatever the user has to a Model."""

import copy
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, get_args

from whyword.display.wording import without_folders
from whyword.errors import WhywordError, check_choice, check_count, warn
from whyword.models.adapters.function import FunctionModel, from_method, from_spacy, own_class_names
from whyword.models.adapters.saved import SETFIT_HEAD_FILE, find_onnx_file, read_saved, read_setfit
from whyword.models.adapters.tokenizing import tokenizer_of_encoder
from whyword.models.contract import LoadOptions, Model, resolve_class_names
from whyword.models.defaults import DefaultModel
from whyword.models.outputs import Threshold, as_threshold
from whyword.models.prompts.prompted import Prompted
from whyword.models.windows import with_windows
from whyword.options import OutputKind, Precision


def load(
    source: Any,
    *,
    classes: Sequence[str] | None = None,
    outputs: OutputKind | None = None,
    threshold: Mapping[Any, float] | None = None,
    precision: Precision = "auto",
    device: str | None = None,
    batch_size: int | None = None,
    allow_pickle: bool = False,
    trust_remote_code: bool = False,
    cache: str | os.PathLike[str] | None = None,
    windows: bool = False,
    fixed: Mapping[str, Any] | None = None,
) -> Model:
    """Prepare a model for explaining. What you pass is never changed.

    Parameters
    ----------
    source : str, path, tuple, pipeline, Prompted or callable
        A hub id; a model folder; a pickle, skops or ONNX file; a `(model, tokenizer)` or `(sentence_encoder, head)`
        pair; a transformers, scikit-learn or spaCy pipeline; a SetFit model; a `Prompted`; an object with
        `predict_proba` or `predict`; or a function from `list[str]` to class probabilities or labels.
        A model that is loaded already is returned as it is, or as a copy if you give a `threshold`.
    classes : sequence of str, optional
        Names for the output columns, in their order. For a zero-shot pipeline, its candidate labels.
    outputs : {"probabilities", "logits", "multilabel", "multilabel_logits", "regression"}, optional
        What the columns hold. By default this is read from the source, and a function gives probabilities.
    threshold : mapping, optional
        The deployed decision, as {class: p}. That class is predicted from the probability p up, and else the best of
        the others. Independent labels each take their own. Every function that is given the model obeys it.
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
    cache : str or path, optional
        A folder that keeps a function's answers, so that no text is asked twice. Use another for each model.
    windows : bool, default False
        Whether to read a text past the model's length limit in windows, whose outputs are averaged.
    fixed : mapping, optional
        For a scikit-learn pipeline over a DataFrame: a value for each column but the text's. A row of the data serves.

    Returns
    -------
    Model
        It has `name`, `classes`, `precision`, `threshold` and `predict(texts)`, and serves wherever a model is taken.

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
    device = None if device is None else str(device)
    threshold = as_threshold({} if threshold is None else threshold)
    cache = None if cache is None else os.fspath(cache)
    if fixed is not None:
        if not hasattr(fixed, "items") or getattr(fixed, "ndim", 1) != 1:
            raise WhywordError(f"fixed takes a dict or frame.iloc[0], but got a {type(fixed).__name__}.")
        fixed = {str(column): value for column, value in fixed.items()}
    options = LoadOptions(
        classes, outputs, precision, device, batch_size, allow_pickle, trust_remote_code, cache, bool(windows), fixed
    )

    if isinstance(source, Model):
        if options != LoadOptions():
            raise WhywordError("This model is loaded already. Give the options to load with its source.")
        return _with_threshold(source, threshold)
    if isinstance(source, os.PathLike):
        source = os.fspath(source)
    model = _adapt(source, options)
    if cache is not None and not model.prompted:
        _add_cache(model, source, cache)
    if windows:
        model = with_windows(model)
    # Two pipelines often have the same steps, so a saved model is named after its file or folder.
    model.name = without_folders(source if isinstance(source, str) else model.name)
    if len(set(model.classes)) < len(model.classes):
        raise WhywordError(f"Class names must differ, but are: {', '.join(model.classes)}. Pass classes=[...].")
    _prepare_for_workers(model, source, options)
    return _with_threshold(model, threshold)


def _with_threshold(original: Model, threshold: Threshold) -> Model:
    """A copy that shares the original's weights, and decides by this threshold."""
    if not threshold:
        return original
    model = copy.copy(original)
    model.threshold = threshold
    model.check_threshold()
    model.recipe = partial(original.recipe, threshold=threshold)
    # The source's own rule still has a say on the other independent labels, and on refusals.
    if not model.outputs.multilabel and not model.prompted:
        model.decide = None
    return model


def load_default(classifier: DefaultModel) -> Model:
    """Load one of whyword's default classifiers at its pinned revision."""
    from whyword.models.adapters.hub import load_classifier
    from whyword.models.tokens.borrowing import choose_device

    return load(load_classifier(classifier.name, None), device=str(choose_device(None)))


def _prepare_for_workers(model: Model, source: Any, options: LoadOptions) -> None:
    """Record how another process loads the same model, and whether it should get a GPU."""
    if model.precision == "float32":
        # Otherwise a worker on other hardware could take "auto" to mean bfloat16.
        options = replace(options, precision="float32")
    model.recipe = partial(load, source, **asdict(options))
    loaded_by_name = isinstance(source.model if isinstance(source, Prompted) else source, str)
    if options.device is not None and model.device == "cpu":
        # A function runs where it likes, but the masked model that serves it goes to this device.
        model.device = options.device
    model.wants_gpu = model.device.startswith("cuda") or (options.device is None and loaded_by_name)


def _add_cache(model: Model, source: Any, folder: str) -> None:
    """Cache only the user's own code. Weights may change under the same name, and old answers would then be wrong."""
    from whyword.models.caching import CachedFunction

    function = getattr(model, "function", None)
    is_users_code = function is source or getattr(function, "__self__", None) is source
    has_weights = _base_class_names(source) & {"sklearn.BaseEstimator", "torch.Module"}
    if isinstance(model, FunctionModel) and is_users_code and not has_weights:
        cached = CachedFunction(model.function, folder)
        model.function, model.on_unusable_answers = cached, cached.forget
    else:
        warn("cache does nothing here: it is for functions and servers, and this model has weights of its own.")


def _adapt(source: Any, options: LoadOptions) -> Model:
    """Wrap the source in the adapter for its kind. Adapters are imported late, since torch takes seconds."""
    if isinstance(source, str) and (saved := read_saved(source, options)) is not None:
        return _adapt(saved, options)
    base_classes = _base_class_names(source)
    if "sklearn.BaseEstimator" in base_classes:
        from whyword.models.adapters.scikit import from_sklearn

        return from_sklearn(source, options)
    if options.fixed is not None:
        raise WhywordError("fixed is only for a scikit-learn pipeline over a DataFrame. Leave it out.")
    if isinstance(source, Prompted):
        return _from_prompted(source, options)
    if isinstance(source, str) and (onnx_file := find_onnx_file(source)):
        from whyword.models.adapters.onnx_folder import OnnxModel

        return OnnxModel(onnx_file, options)
    # A subclass of SetFit's model may predict differently, so it is called as any other object.
    is_setfit = "setfit.SetFitModel" in base_classes and type(source).__name__ == "SetFitModel"
    if isinstance(source, str | tuple) or "transformers.Pipeline" in base_classes or is_setfit:
        from whyword.models.tokens.borrowing import building_networks

        with building_networks():
            return _from_name(source, options) if isinstance(source, str) else _from_torch_objects(source, options)
    if "spacy.Language" in base_classes:
        return from_spacy(source, options)
    if "sentence_transformers.CrossEncoder" in base_classes:
        model = FunctionModel(source.predict, "predict", options)
        model.tokenizer = tokenizer_of_encoder(source)
        return model
    # Before `callable`, since calling such an object often gives only labels.
    if hasattr(source, "predict_proba") and options.outputs in (None, "probabilities", "multilabel"):
        return from_method(source, "predict_proba", options)
    if "sentence_transformers.SentenceTransformer" in base_classes:
        raise WhywordError("A sentence encoder gives vectors, not classes. Pass the pair (sentence_encoder, head).")
    if "torch.Module" in base_classes and not hasattr(source, "predict_proba"):
        raise WhywordError("A torch model needs its tokenizer. Pass the pair (model, tokenizer).")
    if callable(source):
        return FunctionModel(source, getattr(source, "__name__", type(source).__name__), options)
    for method in ("predict", "predict_proba"):
        if hasattr(source, method):
            return from_method(source, method, options)
    raise WhywordError(
        f"Cannot use a {type(source).__name__} as a model. Give a hub id or folder, a (model, tokenizer) pair, a "
        "pipeline, or a function from a list of texts to probabilities. docs/models.md lists all."
    )


def _from_name(name: str, options: LoadOptions) -> Model:
    """A hub id or a folder. A folder that `train` wrote has a card, which says what it holds."""
    from whyword.models.adapters.network import NetworkModel
    from whyword.models.tokens.borrowing import choose_device
    from whyword.models.trained import CARD_FILE, read_card

    options = replace(options, device=str(choose_device(options.device)))
    card = read_card(Path(name)) if Path(name, CARD_FILE).is_file() else {}
    if card and card["kind"] != "distilbert":
        return NetworkModel(Path(name), card, options)
    from whyword.models.adapters import hub, hugging_face

    try:
        return hugging_face.from_pair(*hub.load_classifier(name, options), options, card.get("length"))
    except hub.NoHeadError:
        # Asked only now, so that other hub models cost no further request.
        if not hub.has_file(name, SETFIT_HEAD_FILE):
            raise
    return _from_torch_objects(read_setfit(name, options), options)


def _from_torch_objects(source: Any, options: LoadOptions) -> Model:
    """A pipeline of transformers, a SetFit model, a sentence encoder with its head, or a network with its tokenizer."""
    if "transformers.Pipeline" in _base_class_names(source):
        from whyword.models.adapters.hugging_face import from_pipeline

        return from_pipeline(source, options)
    is_setfit = not isinstance(source, tuple)
    if is_setfit:
        options = replace(options, classes=resolve_class_names(own_class_names(source), options.classes) or None)
    network, partner = (source.model_body, source.model_head) if is_setfit else _unpack_pair(source)
    is_head = hasattr(partner, "predict") or hasattr(partner, "predict_proba") or hasattr(partner, "forward")
    if is_setfit or (is_head and "sentence_transformers.SentenceTransformer" in _base_class_names(network)):
        from whyword.models.adapters.encoder_head import from_encoder_and_head

        return from_encoder_and_head(network, partner, options, is_setfit and source.normalize_embeddings)
    if hasattr(getattr(network, "config", None), "id2label") and hasattr(network, "get_input_embeddings"):
        from whyword.models.adapters.hugging_face import from_pair

        return from_pair(network, partner, options)
    from whyword.models.adapters.module import ModuleModel

    return ModuleModel(network, partner, options)


def _unpack_pair(pair: tuple[Any, ...]) -> tuple[Any, Any]:
    """Check a pair, and strip the wrappers of DataParallel and torch.compile, which only say how its network runs."""
    if len(pair) != 2 or "torch.Module" not in _base_class_names(pair[0]):
        raise WhywordError("A pair must be (model, tokenizer), with a torch model first, or (sentence_encoder, head).")
    network, partner = pair
    if type(network).__name__ == "CrossEncoder":
        raise WhywordError("A CrossEncoder brings its own tokenizer. Pass it alone, or pass its .model in the pair.")
    if _base_class_names(network) & {"torch.DataParallel", "torch.DistributedDataParallel"}:
        return _unpack_pair((network.module, partner))
    return _unpack_pair((network._orig_mod, partner)) if hasattr(network, "_orig_mod") else (network, partner)


def _base_class_names(source: Any) -> set[str]:
    """Name the source's class and its bases as "package.Class", to recognise it without importing the package."""
    return {f"{base.__module__.partition('.')[0]}.{base.__name__}" for base in type(source).__mro__}


def _from_prompted(prompted: Prompted, options: LoadOptions) -> Model:
    if options.outputs is not None or options.classes is not None:
        raise WhywordError("A prompted model has its classes already, and gives probabilities. Leave both out.")
    prompted = replace(prompted, cache=options.cache or prompted.cache)
    if prompted.server is not None:
        from whyword.models.prompts.server import ServerModel

        return ServerModel(prompted, options)
    from whyword.models.prompts.local import load_local_model

    return load_local_model(prompted, options)
