"""A small model that spreads a few people's labels over the other live texts.

It is kernel ridge regression on sentence vectors and character n-grams. Live texts have a second, centred copy of those
features (Daumé, 2007), so a few labels can overrule the training rows where the two differ. Each live text is also
averaged with its neighbours, so that a label reaches the texts around it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import KernelCenterer, normalize
from sklearn.utils.class_weight import compute_sample_weight

from whyword.arrays import Floats
from whyword.models.sentence_encoder import EncoderSource, encoder_for
from whyword.text.units import Text, segments

_TRAINING_WEIGHT = 1 / 3
_NEIGHBOURS = 25
# About as much as the encoder reads.
_MOST_CHARACTERS = 500
_COMMON_SHARE = 0.02


class Example(NamedTuple):
    text: Text
    label: str


class Guesses(NamedTuple):
    """`labels` are for the unlabelled texts, and `margins` say how far each is ahead of the next class.

    `left_out` has a guess for each labelled live text, as the teacher makes it without that text's label.
    """

    labels: list[str]
    margins: Floats
    left_out: list[str]


def teach(
    training: Sequence[Example], labelled: Sequence[Example], unlabelled: Sequence[Text], encoder: EncoderSource | None
) -> Guesses:
    """Learn from the training rows and the labelled live texts, and guess the labels of the other live texts."""
    known = [*training, *labelled]
    kernel = _kernel([*(one.text for one in known), *unlabelled], len(training), encoder)[:, : len(known)]
    classes, columns = np.unique([one.label for one in known], return_inverse=True)
    targets = np.eye(len(classes))[columns]
    live = slice(len(training), len(known))
    weights = np.full(len(known), _TRAINING_WEIGHT)
    weights[live] = compute_sample_weight("balanced", columns[live])

    inverse = linalg.inv(kernel[: len(known)] + np.diag(1 / weights))
    coefficients = inverse @ targets
    scores = kernel[len(known) :] @ coefficients
    # Leave-one-out has a closed form (Rasmussen and Williams, 2006, section 5.4.2).
    left_out = (targets - coefficients / inverse.diagonal()[:, None])[live]
    second, best = np.sort(scores)[:, -2:].T
    return Guesses(classes[scores.argmax(axis=1)].tolist(), best - second, classes[left_out.argmax(axis=1)].tolist())


def _kernel(texts: Sequence[Text], first_live: int, encoder: EncoderSource | None) -> Floats:
    """How alike each two texts are. Each added 1 is an intercept."""
    vectors = encoder_for(texts[first_live:], encoder).encode(texts).astype(np.float32)
    kernel: Floats = vectors @ vectors.T + _n_gram_kernel(texts) + 1

    live = slice(first_live, None)
    centred = KernelCenterer().fit_transform(kernel[live, live])
    kernel[live, live] += centred + 1
    neighbours = _neighbours(centred)
    kernel[live] = (kernel[live] + neighbours @ kernel[live]) / 2
    kernel[:, live] = (kernel[:, live] + kernel[:, live] @ neighbours.T) / 2
    return kernel


def _n_gram_kernel(texts: Sequence[Text]) -> Floats:
    starts = ["\n".join(part[:_MOST_CHARACTERS] for part in segments(text)) for text in texts]
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 4), sublinear_tf=True, min_df=2, dtype=np.float32)
    n_grams = vectorizer.fit_transform(starts)
    # The common n-grams multiply much faster as a dense array.
    is_common = n_grams.getnnz(axis=0) > _COMMON_SHARE * len(texts)
    common, rare = n_grams[:, is_common].toarray(), n_grams[:, ~is_common]
    return np.asarray(common @ common.T + (rare @ rare.T).toarray())


def _neighbours(likeness: Floats) -> sparse.csr_array:
    """For each text, equal weights on the texts that are nearest to it, and on those to which it is."""
    # Among few texts, a wide neighbourhood would span the classes.
    count = min(_NEIGHBOURS, int(np.sqrt(len(likeness))))
    is_near = likeness >= np.partition(likeness, -count)[:, [-count]]
    return sparse.csr_array(normalize(sparse.csr_array(is_near | is_near.T, dtype=np.float32), "l1"))
