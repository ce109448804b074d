"""Which live texts a repair adds, and how often: those that people labelled, and those that a teacher is sure of.

The teacher is kernel ridge regression on sentence vectors and character n-grams. Live texts have a second, centred copy
of those features (Daumé, 2007), so a few labels can overrule the training rows where the two differ. Each live text is
also averaged with its neighbours, so that a label reaches the texts around it.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import KernelCenterer, normalize
from sklearn.utils.class_weight import compute_sample_weight

from whyword.arrays import Floats
from whyword.audits.live.records import NONE_OF_THESE, SKIP, LiveText, distinct
from whyword.display.wording import plural
from whyword.models.sentence_encoder import EncoderSource, encoder_for
from whyword.repairs.summary import Kind
from whyword.text.copies import CopyFinder
from whyword.text.units import Text, is_blank, segments

_FEWEST_LABELS = 20
# The teacher's memory grows with the square of the texts that it reads.
_MOST_EXAMPLES = 2_000
_MOST_UNLABELLED = 4_000
# Of the texts that the teacher gives to each class, the surest are kept.
_KEPT_SHARE = 0.9
# The rows to add, as shares of the training rows, so that they neither drown those nor vanish among them.
_LABELLED_SHARE = 0.25
_MODEL_LABELLED_SHARE = 0.5
_MOST_REPEATS = 40
# A class with fewer gets a smaller part of the rows, or many classes of one text each would drown a common one.
_TEXTS_FOR_A_FULL_PART = 10
_TRAINING_WEIGHT = 1 / 3
_NEIGHBOURS = 25
# About as much as the encoder reads.
_MOST_CHARACTERS = 500
_COMMON_SHARE = 0.02


class Example(NamedTuple):
    text: Text
    label: str


class Addition(NamedTuple):
    text: Text
    label: str
    origin: Kind
    reason: str


def live_additions(
    training_texts: Sequence[Text],
    training_labels: Sequence[str | None],
    live: Sequence[LiveText],
    classes: Sequence[str],
    *,
    test_texts: Iterable[Text] = (),
    training_size: int | None = None,
    encoder: EncoderSource | None = None,
    seed: int,
) -> tuple[list[Addition], list[str]]:
    """The rows to add, each as often as it is to count, and notes. All labels are worded as the audit words them.

    No copy of a held-out text or of one of the audited `test_texts` is added, or teaches. The training texts may be
    a random sample out of `training_size` rows.
    """
    size = training_size or len(training_texts)
    reserved = CopyFinder([*test_texts, *(one.text for one in live if one.is_held_out)])
    usable = [one for one in distinct(live) if not reserved.is_copy(one.text)]
    labelled = [Example(one.text, one.label) for one in usable if one.label]
    if not labelled:
        return [], []
    peoples = _repeated(labelled, _LABELLED_SHARE * size, 1, _MOST_REPEATS)

    rows = zip(training_texts, training_labels, strict=True)
    training = [Example(text, label) for text, label in rows if label and not is_blank(text)]
    sure, note = _model_labelled(training, usable, classes, encoder, np.random.default_rng(seed))
    # The teacher's label is repeated at most half as often as a person's is on average.
    teachers = _repeated(sure, _MODEL_LABELLED_SHARE * size, 0, max(len(peoples) / len(labelled) / 2, 1))

    added = [Addition(*one, "live", "labelled by you") for one in peoples]
    added += [Addition(*one, "model-labelled", "labelled by the teacher") for one in teachers]
    notes = [note]
    if len(peoples) > len(labelled):
        notes.append(
            "Live texts are repeated, so that they count beside the training rows and their classes weigh alike. "
            "Keep the repeats, and take no validation texts from these rows."
        )
    return added, notes


def _model_labelled(
    training: list[Example],
    live: list[LiveText],
    classes: Sequence[str],
    encoder: EncoderSource | None,
    rng: np.random.Generator,
) -> tuple[list[Example], str]:
    """The unlabelled texts that the teacher is sure of, and a note on how good it is or on why there are none."""
    only_yours = "Only the live texts that you labelled were added, because"
    # "None of these" is a class to the teacher, so that it leaves such texts out.
    answers = [Example(one.text, one.answer) for one in live if one.answer and one.no_class != SKIP]
    if not {one.label for one in (*training, *answers)} <= {*classes, NONE_OF_THESE}:
        return [], f"{only_yours} the teacher gives one class to a text, and so does not suit independent labels."
    answers = _even_sample(answers, rng)
    # The model is no rival on texts that it was trained on.
    predicted = {one.text: one.predicted for one in live if one.training != "learned"}
    contested = [one for one in answers if one.text in predicted]
    if len(contested) < _FEWEST_LABELS or len({one.label for one in answers}) < 2:
        return [], (
            f"{only_yours} the teacher needs {_FEWEST_LABELS} labels, of two classes or more, on texts that are "
            f"neither held out nor known to the model. It has {len(contested):,}."
        )
    answered = CopyFinder(one.text for one in live if one.answer)
    unlabelled = [one.text for one in live if not answered.is_copy(one.text)][:_MOST_UNLABELLED]
    if not unlabelled:
        return [], f"{only_yours} no other is left for the teacher."

    guesses, margins, left_out = _teach(_even_sample(training, rng), answers, unlabelled, encoder)
    teachers, models = _balanced_accuracy(contested, left_out), _balanced_accuracy(contested, predicted)
    note = (
        f"On {plural(len(contested), 'labelled live text')}, the teacher's balanced accuracy is {teachers:.0%} by "
        f"leave-one-out cross-validation, and the model's is {models:.0%}."
    )
    is_right = pd.Series([left_out[one.text] == one.label for one in contested])
    precision = is_right.groupby(np.array([left_out[one.text] for one in contested])).mean()
    note += f" The teacher's lowest precision is {precision.min():.0%}, on {precision.idxmin()}."
    if teachers <= models:
        return [], f"{only_yours} the teacher is no better than the model. {note}"
    ranks = pd.Series(margins).groupby(np.array([one.label for one in guesses])).rank(pct=True)
    return [one for one in compress(guesses, ranks > 1 - _KEPT_SHARE) if one.label != NONE_OF_THESE], note


def _even_sample(examples: list[Example], rng: np.random.Generator) -> list[Example]:
    """A random sample in which the classes take turns, so that a rare one is not lost."""
    labels = pd.Series([one.label for one in examples]).sample(frac=1, random_state=rng)
    turns = labels.groupby(labels).cumcount()
    return [examples[place] for place in turns.nsmallest(_MOST_EXAMPLES).index]


def _balanced_accuracy(examples: list[Example], guesses: dict[Text, str]) -> float:
    is_right = pd.Series([guesses[one.text] == one.label for one in examples])
    return float(is_right.groupby(np.array([one.label for one in examples])).mean().mean())


def _repeated(examples: list[Example], total: float, fewest: float, most: float) -> list[Example]:
    """About `total` rows, with each text from `fewest` to `most` times.

    The classes get equal parts. Otherwise a model would learn that whatever looks live is of the commonest class.
    """
    by_class = defaultdict(list)
    for example in examples:
        by_class[example.label].append(example)
    parts = {label: min(len(members), _TEXTS_FOR_A_FULL_PART) for label, members in by_class.items()}
    rows = []
    for label, members in by_class.items():
        repeats = np.clip(total * parts[label] / sum(parts.values()) / len(members), fewest, most)
        count = round(repeats * len(members))
        rows += [members[turn * len(members) // count] for turn in range(count)]
    return rows


def _teach(
    training: Sequence[Example], labelled: Sequence[Example], unlabelled: Sequence[Text], encoder: EncoderSource | None
) -> tuple[list[Example], Floats, dict[Text, str]]:
    """Return a guess for each unlabelled text, and how far that is ahead of the next class.

    The third result has a guess for each labelled live text, as the teacher makes it without that text's label.
    """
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
    guesses = list(map(Example, unlabelled, classes[scores.argmax(axis=1)].tolist()))
    by_text = {one.text: str(classes[row.argmax()]) for one, row in zip(labelled, left_out, strict=True)}
    return guesses, best - second, by_text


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
