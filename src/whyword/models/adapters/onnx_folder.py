"""A sequence classifier that was exported to ONNX, in a folder with its config and tokenizer."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from transformers import AutoConfig

from whyword.arrays import Floats
from whyword.errors import WhywordError, blame, import_extra, quoted_list
from whyword.models import trial
from whyword.models.adapters.function import FunctionModel
from whyword.models.adapters.hub import load_tokenizer, silence_transformers, translate_load_errors
from whyword.models.adapters.tokenizing import NO_LIMIT, FastTokenizer
from whyword.models.adapters.transformer import declared_outputs, declared_positions
from whyword.models.options import LoadOptions
from whyword.text.units import Text

# A batch's attention grows with the square of its length, so this is less than for other functions.
_BATCH_SIZE = 32
# How far an output may move with the other texts in its batch.
_BATCH_TOLERANCE = 1e-4
_INPUT_NAMES = ("input_ids", "attention_mask", "token_type_ids", "position_ids")
_INPUT_TYPES = {"tensor(int32)": np.int32, "tensor(float)": np.float32, "tensor(bool)": np.bool_}
# These count positions from after the pad token's id, so the first entries of their table hold none.
_POSITIONS_AFTER_PAD = ("roberta", "xlm-roberta", "xlm-roberta-xl", "camembert", "mpnet", "longformer")


def from_onnx(path: Path, options: LoadOptions) -> FunctionModel:
    """Load an .onnx file. Its config and tokenizer lie beside it, or one folder up, as on the hub."""
    # In a hub snapshot the file is a link, and the config lies beside the link, not beside its target.
    places = [path.parent.resolve(), path.resolve().parent]
    places += [place.parent for place in places]
    folder = next((place for place in places if (place / "config.json").is_file()), None)
    if folder is None:
        raise WhywordError(f"{path} needs its config.json and tokenizer beside it. Save both with save_pretrained.")
    session = _open_session(path, options.device)
    with translate_load_errors(str(folder)), silence_transformers():
        config = AutoConfig.from_pretrained(folder, trust_remote_code=options.trust_remote_code)
        graph = _Graph(session, load_tokenizer(str(folder), options.trust_remote_code), config)
    with blame(f"Running {path}"):
        alone = [graph([text]) for text in trial.TEXTS]
    if any(output.shape != (1, config.num_labels) for output in alone):
        raise WhywordError(
            f"{path} is not a sequence classifier with the {config.num_labels} labels of its config: "
            f"for one text, its output {graph.output_name} has shape {alone[0].shape}."
        )
    kind, classes = declared_outputs(config, options)
    if "prob" in graph.output_name:
        kind = {"logits": "probabilities", "multilabel_logits": "multilabel"}.get(kind, kind)
    model = FunctionModel(graph, str(path), options, kind, classes)
    model.tokenizer = graph.tokenizer
    model.batch_size = 1
    # Quantising or padding can make a text's outputs depend on its batch, and a graph may take no batches.
    with suppress(Exception):
        if np.allclose(graph(trial.TEXTS), np.vstack(alone), rtol=0, atol=_BATCH_TOLERANCE):
            model.batch_size = options.batch_size or _BATCH_SIZE
    return model


def _open_session(path: Path, device: str | None) -> Any:
    onnxruntime = import_extra("onnxruntime", "An ONNX model", "onnx")
    provider = "CUDAExecutionProvider" if (device or "").startswith("cuda") else "CPUExecutionProvider"
    if provider not in onnxruntime.get_available_providers():
        raise WhywordError(f"This onnxruntime cannot use {device}. Install onnxruntime-gpu, or use the CPU.")
    with blame(f"Loading {path}"):
        session = onnxruntime.InferenceSession(path, providers=[provider])
    names = [graph_input.name for graph_input in session.get_inputs()]
    if "input_ids" not in names or not set(names) <= set(_INPUT_NAMES):
        raise WhywordError(
            f"{path} takes {quoted_list(names)}, and whyword can give {quoted_list(_INPUT_NAMES)}. {trial.WRAP_ADVICE}"
        )
    return session


class _Graph:
    """Runs the session on texts."""

    def __init__(self, session: Any, tokenizer: Any, config: Any) -> None:
        self._session = session
        self._inputs = {graph_input.name: graph_input for graph_input in session.get_inputs()}
        output_names = [output.name for output in session.get_outputs()]
        self.output_name: str = "logits" if "logits" in output_names else output_names[0]
        # An axis that may vary has a name in place of a number.
        length = self._inputs["input_ids"].shape[-1]
        self._fixed_length = length if isinstance(length, int) else None
        unused_positions = config.pad_token_id + 1 if config.model_type in _POSITIONS_AFTER_PAD else 0
        limit = min(declared_positions(config) - unused_positions, self._fixed_length or NO_LIMIT)
        self.tokenizer = FastTokenizer(tokenizer, min(limit, tokenizer.model_max_length))
        self._pad_id = tokenizer.pad_token_id or 0
        self._uses_types = "token_type_ids" in tokenizer.model_input_names

    def __call__(self, texts: Sequence[Text]) -> Floats:
        encodings = self.tokenizer.encode(texts)
        length = self._fixed_length or max(map(len, encodings))
        for encoding in encodings:
            encoding.pad(length, pad_id=self._pad_id)
        ids = np.array([encoding.ids for encoding in encodings])
        arrays = {
            "input_ids": ids,
            "attention_mask": np.array([encoding.attention_mask for encoding in encodings]),
            "token_type_ids": np.array([encoding.type_ids for encoding in encodings]) * self._uses_types,
            "position_ids": np.tile(np.arange(length), (len(ids), 1)),
        }
        feed = {
            name: arrays[name].astype(_INPUT_TYPES.get(graph_input.type, np.int64))
            for name, graph_input in self._inputs.items()
        }
        return np.asarray(self._session.run([self.output_name], feed)[0])
