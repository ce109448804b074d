"""Reading a saved model back into the object that was saved: a pickle, a skops file, or spaCy's or SetFit's folder."""

from pathlib import Path
from typing import Any

from whyword.errors import WhywordError, blame, missing_extra_error, quoted_list
from whyword.models.options import LoadOptions

# SetFit keeps its head in this pickle. Without the file, it would make up an untrained head.
SETFIT_HEAD_FILE = "model_head.pkl"
_PICKLE_SUFFIXES = (".pkl", ".pickle", ".joblib")
PICKLED_WEIGHTS = ("pytorch_model.bin", "pytorch_model.bin.index.json", "adapter_model.bin")
_TORCH_WEIGHTS = ("*.safetensors", *PICKLED_WEIGHTS)


def read_saved(name: str, options: LoadOptions) -> Any | None:
    """Load a pickle, a skops file, or a folder of spaCy or SetFit. Return None for any other name."""
    path = Path(name)
    if name.endswith(_PICKLE_SUFFIXES):
        return _unpickle(path, options.allow_pickle)
    if name.endswith(".skops"):
        return _read_skops(path)
    if (path / "config.cfg").is_file() and (path / "meta.json").is_file():
        return _read_spacy(path)
    if (path / SETFIT_HEAD_FILE).is_file():
        return read_setfit(name, options)
    return None


def find_onnx_file(name: str) -> Path | None:
    """The named .onnx file, or that of a folder without torch weights, which would offer more methods."""
    path = Path(name)
    if name.endswith(".onnx") and not path.is_dir():
        _check_exists(path)
        return path
    if not path.is_dir() or any(any(path.glob(pattern)) for pattern in _TORCH_WEIGHTS):
        return None
    files = sorted(path.glob("*.onnx")) or sorted(path.glob("onnx/*.onnx"))
    # The others are usually its quantised forms.
    files = [file for file in files if file.name == "model.onnx"] or files
    if len(files) > 1:
        raise WhywordError(f"{path} holds {quoted_list(file.name for file in files)}. Give the path of one of them.")
    return files[0] if files else None


def read_setfit(name: str, options: LoadOptions) -> Any:
    if not options.allow_pickle:
        raise WhywordError(
            f"{name} is a SetFit model. Its head is a pickle, which can run any code. If you trust it, pass "
            "--allow-pickle."
        )
    try:
        from setfit import SetFitModel
    except ModuleNotFoundError:
        raise missing_extra_error("A SetFit model", "setfit") from None
    from whyword.models.adapters.hub import silence_transformers

    with blame(f"Loading {name}"), silence_transformers():
        return SetFitModel.from_pretrained(name, device=options.device, trust_remote_code=options.trust_remote_code)


def _check_exists(path: Path) -> None:
    if not path.is_file():
        raise WhywordError(f"There is no file {path}.")


def _unpickle(path: Path, allow_pickle: bool) -> Any:
    _check_exists(path)
    if not allow_pickle:
        raise WhywordError(f"{path} is a pickle, which can run any code. If you trust it, pass --allow-pickle.")
    import joblib

    with blame(f"Loading {path}"):
        return joblib.load(path)


def _read_skops(path: Path) -> Any:
    _check_exists(path)
    try:
        import skops.io
    except ModuleNotFoundError:
        raise missing_extra_error("A skops file", "skops") from None
    with blame(f"Loading {path}"):
        if untrusted := skops.io.get_untrusted_types(file=path):
            raise WhywordError(
                f"{path} holds types that skops does not trust: {', '.join(map(repr, untrusted))}. If you do, load it "
                "with skops.io.load(path, trusted=[...]), and pass that object (module:name on the command line)."
            )
        return skops.io.load(path)


def _read_spacy(path: Path) -> Any:
    try:
        import spacy
    except ModuleNotFoundError:
        raise missing_extra_error("A spaCy pipeline", "spacy") from None
    with blame(f"Loading {path}"):
        return spacy.load(path)
