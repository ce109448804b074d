"""The options that have fixed choices, as types that an editor can complete and check."""

from typing import Literal

Units = Literal["words", "types", "tokens", "sentences"]
RemovalName = Literal["delete", "mask", "unk", "pad", "infill"]
Scale = Literal["probability", "logit"]
OutputKind = Literal["probabilities", "logits", "multilabel", "multilabel_logits", "regression"]
Precision = Literal["auto", "float32"]
MethodName = Literal[
    "auto",
    "omission",
    "lime",
    "shap",
    "ig",
    "gates",
    "focus",
    "shapley",
    "search",
    "hedge",
    "wordsworth",
    "gradient",
    "gradient_x_input",
    "attention",
    "random",
]
