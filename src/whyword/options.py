"""The options that have fixed choices, as types that an editor can complete and check."""

from typing import Literal

Units = Literal["words", "types", "tokens", "sentences"]
RemovalName = Literal["delete", "mask", "unk", "pad", "infill"]
Scale = Literal["probability", "logit"]
OutputKind = Literal["probabilities", "logits", "multilabel", "multilabel_logits", "regression"]
Precision = Literal["auto", "float32"]
RuleName = Literal["single", "context", "ordered"]
MethodName = Literal[
    "auto",
    "omission",
    "lime",
    "shap",
    "ig",
    "gates",
    "focus",
    "flips",
    "steered",
    "shapley",
    "search",
    "hedge",
    "wordsworth",
    "gradient",
    "gradient_x_input",
    "attention",
    "random",
]
# The metrics by which a verdict can compare methods.
VerdictMetric = Literal[
    "area",
    "area_delete",
    "area_mask",
    "area_unk",
    "area_pad",
    "area_infill",
    "aopc",
    "log_odds",
    "switching_point",
    "switched",
    "comprehensiveness",
    "sufficiency",
    "naopc",
    "precision",
    "rank",
    "token_f1",
    "iou",
    "auprc",
    "identity",
    "stability",
    "seconds",
    "queries",
]
MetricName = Literal[VerdictMetric, "raopc", "clipped"]
