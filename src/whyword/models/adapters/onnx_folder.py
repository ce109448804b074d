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
from whyword.models.contract import LoadOptions
from whyword.text.units import Text

# A batch's attention grows with the square of its length, so this is less than for other functions.
_BATCH_SIZE = 32
# How far an output may move with the other texts in its batch.
_BATCH_TOLERANCE = 1e-4
_INPUT_NAMES = {"input_ids", "attention_mask", "token_type_ids", "position_ids"}
_INPUT_TYPES = {"tensor(int32)": np.int32, "tensor(float)": np.float32, "tensor(bool)": np.bool_}
# These count positions from after the pad token's id, so the first entries of their table hold none.
_POSITIONS_AFTER_PAD = ("roberta", "xlm-roberta", "xlm-roberta-xl", "camembert", "mpnet", "longformer")


class OnnxModel(FunctionModel):
    """An .onnx file. Its config and tokenizer lie beside it, or one folder up, as on the hub."""

    def __init__(self, path: Path, options: LoadOptions) -> None:
        config, tokenizer = _read_config_and_tokenizer(path, options.trust_remote_code)
        self._session = _open_session(path, options.device)
        self._inputs = {graph_input.name: graph_input for graph_input in self._session.get_inputs()}
        if "input_ids" not in self._inputs or not self._inputs.keys() <= _INPUT_NAMES:
            raise WhywordError(f"{path} takes unknown inputs: {quoted_list(self._inputs)}. {trial.WRAP_ADVICE}")
        output_names = [output.name for output in self._session.get_outputs()]
        self._output_name = "logits" if "logits" in output_names else output_names[0]
        kind, classes = declared_outputs(config, options)
        if "prob" in self._output_name:
            kind = {"logits": "probabilities", "multilabel_logits": "multilabel"}.get(kind, kind)
        super().__init__(self._run_graph, str(path), options, kind, classes)

        # An axis that may vary has a name in place of a number.
        length = self._inputs["input_ids"].shape[-1]
        self._fixed_length = length if isinstance(length, int) else None
        unused = config.pad_token_id + 1 if config.model_type in _POSITIONS_AFTER_PAD else 0
        limit = min(declared_positions(config) - unused, tokenizer.model_max_length, self._fixed_length or NO_LIMIT)
        self.tokenizer: FastTokenizer = FastTokenizer(tokenizer, limit)

        with blame(f"Running {path}"):
            alone = [self._run_graph([text]) for text in trial.TEXTS]
        if any(output.shape != (1, config.num_labels) for output in alone):
            raise WhywordError(
                f"{path} is not a sequence classifier with the {config.num_labels} labels of its config: "
                f"for one text, its output {self._output_name} has shape {alone[0].shape}."
            )
        self.batch_size = 1
        # Quantising or padding can make a text's outputs depend on its batch, and a graph may take no batches.
        with suppress(Exception):
            if np.allclose(self._run_graph(trial.TEXTS), np.vstack(alone), rtol=0, atol=_BATCH_TOLERANCE):
                self.batch_size = options.batch_size or _BATCH_SIZE

    def _run_graph(self, texts: Sequence[Text]) -> Floats:
        encodings = self.tokenizer.encode(texts)
        length = self._fixed_length or max(map(len, encodings))
        for encoding in encodings:
            encoding.pad(length, pad_id=self.tokenizer.backend.pad_token_id or 0)
        ids = np.array([encoding.ids for encoding in encodings])
        uses_types = "token_type_ids" in self.tokenizer.backend.model_input_names
        arrays = {
            "input_ids": ids,
            "attention_mask": np.array([encoding.attention_mask for encoding in encodings]),
            "token_type_ids": np.array([encoding.type_ids for encoding in encodings]) * uses_types,
            "position_ids": np.tile(np.arange(length), (len(ids), 1)),
        }
        feed = {name: arrays[name].astype(_INPUT_TYPES.get(slot.type, np.int64)) for name, slot in self._inputs.items()}
        return np.asarray(self._session.run([self._output_name], feed)[0])


def _read_config_and_tokenizer(path: Path, trust_remote_code: bool) -> tuple[Any, Any]:
    # In a hub snapshot the file is a link, and the config lies beside the link, not beside its target.
    places = [path.parent.resolve(), path.resolve().parent]
    for folder in places + [place.parent for place in places]:
        if (folder / "config.json").is_file():
            with translate_load_errors(str(folder)), silence_transformers():
                config = AutoConfig.from_pretrained(folder, trust_remote_code=trust_remote_code)
                return config, load_tokenizer(str(folder), trust_remote_code)
    raise WhywordError(f"{path} needs its config.json and tokenizer beside it. Save both with save_pretrained.")


def _open_session(path: Path, device: str | None) -> Any:
    onnxruntime = import_extra("onnxruntime", "An ONNX model", "onnx")
    provider = "CUDAExecutionProvider" if (device or "").startswith("cuda") else "CPUExecutionProvider"
    if provider not in onnxruntime.get_available_providers():
        raise WhywordError(f"This onnxruntime cannot use {device}. Install onnxruntime-gpu, or use the CPU.")
    with blame(f"Loading {path}"):
        return onnxruntime.InferenceSession(path, providers=[provider])
