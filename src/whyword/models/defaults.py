"""The models that whyword downloads by itself. Each is pinned, so that a new upload cannot change a result."""

from typing import NamedTuple


class DefaultModel(NamedTuple):
    name: str
    revision: str
    licence: str

    def __str__(self) -> str:
        return f"{self.name}, licence {self.licence}"


# The zero-shot model that an audit uses to rank features.
ENTAILMENT = DefaultModel(
    "MoritzLaurer/deberta-v3-base-zeroshot-v2.0",
    "8e7e5af5983a0ddb1a5b45a38b129ab69e2258e8",
    "MIT, but trained partly on data for non-commercial use only",
)
SENTENCE_ENCODER = DefaultModel(
    "sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41", "Apache-2.0"
)
# For texts that are not English. It knows 50 languages.
MULTILINGUAL_ENCODER = DefaultModel(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    "Apache-2.0",
)
# The masked model, and the encoder that `train` fine-tunes.
DISTILBERT = DefaultModel(
    "distilbert/distilbert-base-uncased", "12040accade4e8a0f71eabdb258fecc2e7e948be", "Apache-2.0"
)
# The default masked language model. It proposes the words of counterfactuals and of the removal "infill".
MASKED_MODEL = DISTILBERT.name
# The model that the demo explains.
SENTIMENT = DefaultModel(
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "714eb0fa89d2f80546fda750413ed43d93601a13",
    "Apache-2.0",
)
DEFAULT_MODELS = {
    model.name: model for model in (ENTAILMENT, SENTENCE_ENCODER, MULTILINGUAL_ENCODER, DISTILBERT, SENTIMENT)
}
