"""Live texts that are like nothing audited, by the cosine distance to the nearest known text (Sun and others, 2022)."""

from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import pairwise_distances_argmin_min, silhouette_score
from sklearn.neighbors import NearestNeighbors

from whyword.arrays import Floats, Ints, Masks
from whyword.audits.context import AuditContext
from whyword.audits.live.comparison import Comparison
from whyword.audits.live.drift import Vocabulary
from whyword.models.sentence_encoder import encoder_for
from whyword.querying.cuts import visible_part
from whyword.text.copies import normal_form
from whyword.text.units import Text, is_blank

# Of the audited texts, and of the training texts. Encoding is the slow part.
MOST_KNOWN = 10_000
# A text is novel if it lies further out than this share of the audited ones. The second finds a small new topic.
_QUANTILES = (0.95, 0.99)
_MOST_GROUPS = 8
_FEWEST_MEMBERS = 5
# A group, and a telling word in it, are this many times as frequent as in the audited texts.
_LEAST_FACTOR = 3
_TELLING_WORDS = 5
_DIMENSIONS = 30
_CLUSTERED_TEXTS = 2_000


class Novelty(NamedTuple):
    """For each text of a comparison, its vector and its distance. An audited text that was not drawn has NaN."""

    vectors: Floats
    distances: Floats

    @property
    def is_measured(self) -> Masks:
        return np.asarray(~np.isnan(self.distances))


class Group(NamedTuple):
    """Novel live texts that are alike: their places in the comparison, the most typical first."""

    places: Ints
    words: list[str]


def measure_novelty(context: AuditContext, comparison: Comparison) -> Novelty:
    """A live text is measured against all known texts, and an audited one against the others."""
    request, forms, is_live = context.request, comparison.forms, comparison.is_live
    rng = context.rng("novelty")
    audited = _drawn(dict(zip(forms[~is_live], context.data.texts, strict=True)), rng)
    training_texts = request.training.texts if request.training else ()
    training = {normal_form(text): text for text in training_texts if not is_blank(text)}
    seen = [visible_part(context.predictor.model, text) for text in _drawn(training, rng).values()]
    known = {normal_form(text): text for text in seen} | audited
    live_texts = comparison.texts[len(context.data) :]
    # The audited texts choose the encoder, since live ones in another language are novel to the model too.
    encoder = encoder_for(context.data.texts, request.encoder or request.judgements.encoder)
    known_vectors, live_vectors = np.split(encoder.encode([*known.values(), *live_texts]), [len(known)])

    neighbours = NearestNeighbors(n_neighbors=1, metric="cosine").fit(known_vectors)
    place_of = {form: place for place, form in enumerate(known)}
    places = np.array([place_of[form] if form in audited else -1 for form in forms[~is_live]])
    audited_distances = np.where(places >= 0, neighbours.kneighbors()[0][places, 0], np.nan)
    is_copy = forms[is_live].isin({*forms[~is_live], *training, *known})
    live_distances = np.where(is_copy, 0, neighbours.kneighbors(live_vectors)[0][:, 0])
    distances = np.append(audited_distances, live_distances).round(4)
    return Novelty(np.vstack([known_vectors[places], live_vectors]), distances)


def _drawn(texts: dict[str, Text], rng: np.random.Generator) -> dict[str, Text]:
    items = list(texts.items())
    return dict(items[place] for place in np.sort(rng.permutation(len(items))[:MOST_KNOWN]))


def novel_texts(novelty: Novelty, comparison: Comparison) -> Masks | None:
    """Which texts of both sides are novel. None unless significantly more of the live ones are.

    Each cut is the distance of an audited text, which keeps Fisher's test exact although the data chose it.
    """
    audited = novelty.distances[novelty.is_measured & comparison.is_counted & ~comparison.is_live]
    for cut in np.quantile(audited, _QUANTILES, method="higher") if len(audited) else ():
        is_novel = np.asarray(novelty.distances > cut)
        difference = comparison.difference(is_novel, novelty.is_measured)
        if difference.change > 0 and difference.is_significant(len(_QUANTILES)):
            return is_novel
    return None


def group_novel(novelty: Novelty, is_novel: Masks, comparison: Comparison, vocabulary: Vocabulary) -> list[Group]:
    """The largest first. Any set of texts has outliers, so a group that the audited texts have too is left out."""
    # The live texts are in random order, so the first ones are a sample.
    centres = _centres(novelty.vectors[is_novel & comparison.is_live & comparison.is_counted][:_CLUSTERED_TEXTS])
    clusters, distances = pairwise_distances_argmin_min(novelty.vectors, centres)
    groups = []
    for cluster in range(len(centres)):
        is_member = is_novel & (clusters == cluster)
        share = comparison.difference(is_member, novelty.is_measured)
        is_member &= comparison.is_live
        is_counted = is_member & comparison.is_counted
        if is_counted.sum() >= _FEWEST_MEMBERS and share.live >= _LEAST_FACTOR * share.audited:
            words = _telling_words(is_counted, comparison, vocabulary)
            lacks_words = vocabulary.holds[:, words] @ np.ones(len(words)) == 0
            order = np.lexsort((distances, lacks_words))
            groups.append(Group(order[is_member[order]], [vocabulary.word(column).name for column in words]))
    return sorted(groups, key=lambda group: -len(group.places))


def _centres(vectors: Floats) -> Floats:
    """Of k-means, with the number of clusters that has the best silhouette."""
    counts = range(2, min(len(np.unique(vectors, axis=0)) // _FEWEST_MEMBERS, _MOST_GROUPS) + 1)
    if not counts:
        return np.asarray(vectors.mean(axis=0, keepdims=True))
    points = PCA(min(_DIMENSIONS, *vectors.shape), random_state=0).fit_transform(vectors)
    fits = [KMeans(count, n_init=3, random_state=0).fit_predict(points) for count in counts]
    best = max(fits, key=lambda fit: silhouette_score(points, fit))
    return np.array([vectors[best == cluster].mean(axis=0) for cluster in np.unique(best)])


def _telling_words(is_member: Masks, comparison: Comparison, vocabulary: Vocabulary) -> list[int]:
    """The columns with the largest terms in the Kullback-Leibler divergence of the group from all other texts."""
    inside = vocabulary.frequencies(is_member)
    others = comparison.is_counted & ~is_member
    audited = vocabulary.frequencies(~comparison.is_live)
    ratios = inside / (np.maximum(vocabulary.frequencies(others), audited) + 1 / others.sum())
    is_telling = (ratios >= _LEAST_FACTOR) & (inside > 1 / is_member.sum())
    columns = sorted(np.flatnonzero(is_telling).tolist(), key=lambda column: -inside[column] * np.log(ratios[column]))
    return [column for column in columns if vocabulary.words[column][0][0].isalnum()][:_TELLING_WORDS]
