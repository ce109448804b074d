"""A spaCy pipeline with a text categorizer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from spacy.pipeline import TextCategorizer

from whyword.arrays import Floats
from whyword.errors import WhywordError
from whyword.models.adapters.function import FunctionModel
from whyword.models.options import LoadOptions
from whyword.text.cleaning import replace_surrogates
from whyword.text.units import check_single_texts


def from_spacy(nlp: Any, options: LoadOptions) -> FunctionModel:
    categorizers = [part for _, part in nlp.pipeline if isinstance(part, TextCategorizer) and part.labels]
    if len(categorizers) != 1:
        raise WhywordError(
            f"This spaCy pipeline has {len(categorizers) or 'no'} textcat components with labels, among "
            f"{nlp.pipe_names}. It needs exactly one. Turn others off with nlp.disable_pipe."
        )
    (categorizer,) = categorizers
    labels = list(categorizer.labels)

    def scores(texts: Sequence[str]) -> Floats:
        check_single_texts("A spaCy pipeline", texts)
        # A batch of nothing but empty texts gets zeros without a look at the model, so one more text joins each.
        batch = [*map(replace_surrogates, texts), "."]
        docs = list(nlp.pipe(batch, batch_size=len(batch)))[:-1]
        return np.array([[doc.cats[label] for label in labels] for doc in docs])

    # Only the categorizer of independent labels lets some be missing.
    kind = "multilabel" if categorizer.support_missing_values else "probabilities"
    model = FunctionModel(scores, f"spaCy {nlp.meta['lang']}_{nlp.meta['name']}", options, kind, labels)
    threshold = categorizer.cfg.get("threshold")
    if kind == "multilabel" and threshold not in (None, 0.5):
        model.decide = lambda texts: np.asarray(scores(texts) >= threshold)
    return model
