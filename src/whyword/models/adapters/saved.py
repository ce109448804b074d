"""Reading a saved model back into the object that was saved: a pickle, a skops file, or spaCy's or SetFit's folder."""

from pathlib import Path
from typing import Any

from whyword.errors import WhywordError, blame, import_extra, quoted_list
from whyword.models.contract import LoadOptions

# SetFit keeps its head in this pickle. Without the file, it would make up an untrained head.
SETFIT_HEAD_FILE = "model_head.pkl"
_PICKLE_SUFFIXES = (".pkl", ".pickle", ".joblib")
PICKLED_WEIGHTS = ("pytorch_model.bin", "pytorch_model.bin.index.json", "adapter_model.bin")
_TORCH_WEIGHTS = ("*.safetensors", *PICKLED_WEIGHTS)


def read_saved(name: str, options: LoadOptions) -> Any | None:
    """Load a pickle, a skops file, or a folder of spaCy or SetFit. Return None for any other name."""
    path = Path(name)
    if name.endswith((*_PICKLE_SUFFIXES, ".skops", ".onnx")) and not path.exists():
        raise WhywordError(f"There is no file {path}.")
    with blame(f"Loading {path}"):
        if name.endswith(_PICKLE_SUFFIXES):
            _check_pickle_allowed(f"{path} is a pickle", options)
            import joblib

            return joblib.load(path)
        if name.endswith(".skops"):
            return _read_skops(path)
        if (path / "config.cfg").is_file() and (path / "meta.json").is_file():
            return import_extra("spacy", "A spaCy pipeline", "spacy").load(path)
    return read_setfit(name, options) if (path / SETFIT_HEAD_FILE).is_file() else None


def find_onnx_file(name: str) -> Path | None:
    """The named .onnx file, or that of a folder without torch weights, which would offer more methods."""
    path = Path(name)
    if name.endswith(".onnx") and not path.is_dir():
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
    from whyword.models.adapters.hub import silence_transformers

    _check_pickle_allowed(f"{name} is a SetFit model. Its head is a pickle", options)
    model_class = import_extra("setfit", "A SetFit model", "setfit").SetFitModel
    with blame(f"Loading {name}"), silence_transformers():
        return model_class.from_pretrained(name, device=options.device, trust_remote_code=options.trust_remote_code)


def _check_pickle_allowed(description: str, options: LoadOptions) -> None:
    if not options.allow_pickle:
        raise WhywordError(f"{description}, which can run any code. If you trust it, pass --allow-pickle.")


def _read_skops(path: Path) -> Any:
    skops = import_extra("skops.io", "A skops file", "skops")
    if untrusted := skops.get_untrusted_types(file=path):
        raise WhywordError(
            f"{path} holds types that skops does not trust: {', '.join(map(repr, untrusted))}. If you do, load it "
            "with skops.io.load(path, trusted=[...]), and pass that object (module:name on the command line)."
        )
    return skops.load(path)
