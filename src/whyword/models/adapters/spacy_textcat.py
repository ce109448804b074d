"""A spaCy pipeline with a text categorizer."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from whyword.arrays import Floats
from whyword.errors import WhywordError, quoted_list
from whyword.models.adapters.function import FunctionModel
from whyword.models.contract import resolve_class_names
from whyword.models.options import LoadOptions
from whyword.models.outputs import Outputs
from whyword.text.cleaning import replace_surrogates
from whyword.text.units import check_single_texts


def from_spacy(nlp: Any, options: LoadOptions) -> FunctionModel:
    categorizer = _find_categorizer(nlp)
    labels = list(categorizer.labels)
    # Only the categorizer of independent labels lets some be missing.
    multilabel = categorizer.support_missing_values

    def scores(texts: Sequence[str]) -> Floats:
        check_single_texts("A spaCy pipeline", texts)
        # A batch of nothing but empty texts gets zeros without a look at the model, so one more text joins each.
        batch = [*map(replace_surrogates, texts), "."]
        docs = list(nlp.pipe(batch, batch_size=len(batch)))[:-1]
        return np.array([[doc.cats[label] for label in labels] for doc in docs])

    outputs = Outputs(options.outputs or ("multilabel" if multilabel else "probabilities"))
    name = f"spaCy {nlp.meta['lang']}_{nlp.meta['name']}"
    model = FunctionModel(scores, name, outputs, resolve_class_names(labels, options.classes), options.batch_size)
    threshold = categorizer.cfg.get("threshold")
    if multilabel and threshold not in (None, 0.5):
        model.decide = lambda texts: np.asarray(scores(texts) >= threshold)
    return model


def _find_categorizer(nlp: Any) -> Any:
    from spacy.pipeline import TextCategorizer

    categorizers = {name: component for name, component in nlp.pipeline if isinstance(component, TextCategorizer)}
    if not categorizers:
        raise WhywordError(f"This spaCy pipeline has no textcat, only: {quoted_list(nlp.pipe_names) or 'a tokenizer'}.")
    if len(categorizers) > 1:
        raise WhywordError(
            f"This spaCy pipeline has several categorizers: {quoted_list(categorizers)}. "
            "Turn off all but one with nlp.disable_pipe."
        )
    (categorizer,) = categorizers.values()
    if not categorizer.labels:
        raise WhywordError("This spaCy pipeline's textcat has no labels. Train it first.")
    return categorizer
