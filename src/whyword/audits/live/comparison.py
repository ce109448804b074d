"""Comparing the live texts with the audited ones: what is more frequent in them, and which are novel.

A repeated text is no further evidence, so the tests count one occurrence of each text, drawn at random from both sides
together. Keeping one on each side would not do: the larger side would then have more than its share of rare texts.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import pairwise_distances_argmin_min, silhouette_score
from sklearn.neighbors import NearestNeighbors

from whyword.arrays import Floats, Ints, Masks
from whyword.audits.context import AuditContext
from whyword.audits.records import CheckResult, columns_of
from whyword.audits.wording import as_one_line, percent
from whyword.display.progress import name_stage
from whyword.display.wording import one_line
from whyword.errors import WhywordError, warn
from whyword.models.sentence_encoder import encoder_for
from whyword.patterns.index import PhrasePattern, phrase_of
from whyword.patterns.pattern import Pattern, words_in
from whyword.querying.cuts import visible_part
from whyword.stats import SIGNIFICANCE_LEVEL, Estimate, estimate_share, excess_p_values, sum_of_shares
from whyword.text.copies import normal_form
from whyword.text.units import Text, is_blank, segments

# The predictions, the features and the novel texts share one significance level (Bonferroni).
_LEVEL = SIGNIFICANCE_LEVEL / 3
# Of the audited texts, and of the training texts. Encoding is the slow part.
_MOST_KNOWN = 10_000
# A text is novel if it lies further out than this share of the audited ones. The second finds a small new topic.
_QUANTILES = (0.95, 0.99)
_MOST_GROUPS = 8
_FEWEST_MEMBERS = 5
# A group, and a telling word in it, are this many times as frequent as in the audited texts.
_LEAST_FACTOR = 3
_TELLING_WORDS = 5
_DIMENSIONS = 30
_CLUSTERED_TEXTS = 2_000
_EXAMPLES = 3
_SHOWN_CHARACTERS = 120
NOVEL_COLUMNS = columns_of({"row": "count", "novelty": "number", "group": "count", "text": "text"})
_GROUP_COLUMNS = columns_of(
    {"group": "count", "live": "share", "predicted": "text", "words": "text", "examples": "text"}
)


class Difference(NamedTuple):
    """The shares of all audited and all live texts that have something, and the p-values of a rise and of a fall."""

    audited: float
    live: float
    p_rise: float
    p_fall: float

    @property
    def change(self) -> float:
        return self.live - self.audited

    def is_significant(self, test_count: int) -> bool:
        """Whether the share rose or fell significantly, allowing for so many one-sided tests of its kind."""
        return bool(self.change) and (self.p_rise if self.change > 0 else self.p_fall) * test_count <= _LEVEL


class Comparison:
    """The audited texts and then the live ones. Every mask has a value for each of them.

    `holds` has a row for each text, and a column for each of the `words`.
    """

    def __init__(self, audited: Sequence[Text], live: Sequence[Text], rng: np.random.Generator) -> None:
        self.texts = [*audited, *live]
        self.is_live = np.arange(len(self.texts)) >= len(audited)
        self.forms = pd.Series(map(normal_form, self.texts), dtype=object)
        self.is_counted = ~self.forms.sample(frac=1, random_state=rng).duplicated().sort_index().to_numpy()
        vectorizer = CountVectorizer(analyzer=_words_by_segment, binary=True, dtype=bool)
        self.holds = vectorizer.fit_transform(self.texts).tocsc()
        self._columns = vectorizer.vocabulary_
        self.words = [phrase_of((word,), segment) for word, segment in sorted(self._columns)]

    def frequencies(self, among: Masks) -> Floats:
        return np.asarray(self.holds.T @ among.astype(np.float64) / among.sum())

    def texts_with(self, pattern: Pattern) -> Masks:
        is_possible = np.ones(len(self.texts), bool)
        if isinstance(pattern, PhrasePattern):
            columns = [self._columns.get((word, pattern.segment)) for word in pattern.words]
            if None not in columns:
                is_possible = self.holds[:, columns].toarray().all(axis=1)
                if len(columns) == 1:
                    return np.asarray(is_possible)
        candidates = zip(is_possible, self.texts, strict=True)
        return np.array([possible and pattern.is_in(text) for possible, text in candidates])

    def difference(self, has_it: Masks, among: Masks | bool = True) -> Difference:
        sides = [~self.is_live & among, self.is_live & among]
        sizes = [int((side & self.is_counted).sum()) for side in sides]
        hits = [int((side & self.is_counted & has_it).sum()) for side in sides]
        p_fall, p_rise = excess_p_values(hits, sizes, sum(hits), sum(sizes)).tolist()
        return Difference(float(has_it[sides[0]].mean()), float(has_it[sides[1]].mean()), p_rise, p_fall)

    def size_of_change(self, has_it: Masks, among: Masks | bool = True) -> Estimate:
        """How far its share moved, either way, with an interval that repeats do not narrow."""
        lower, higher = sorted(self._share(has_it, side & among) for side in (~self.is_live, self.is_live))
        value, low, high = sum_of_shares([higher, lower.negated()])
        return Estimate(value, max(low, 0.0), high)

    def _share(self, has_it: Masks, side: Masks) -> Estimate:
        by_text = pd.Series(has_it[side]).groupby(pd.factorize(self.forms[side])[0])
        return estimate_share(by_text.mean().to_numpy(), np.asarray(by_text.size(), np.float64))


def _words_by_segment(text: Text) -> list[tuple[str, int]]:
    return [(word, segment) for segment, part in enumerate(segments(text)) for word in words_in(part)]


class _Group(NamedTuple):
    """Novel live texts that are alike: their places in the comparison, the most typical first."""

    places: Ints
    words: list[str]


def report_novelty(context: AuditContext, comparison: Comparison, result: CheckResult) -> None:
    """A text's novelty is its cosine distance to the nearest known text (Sun and others, 2022)."""
    name_stage("Comparing the live texts with the audited ones")
    try:
        vectors, distances = _measure_novelty(context, comparison)
    except WhywordError as error:
        # The cause may name a local path, so it is not stored.
        warn(f"The sentence encoder failed. {error}")
        result.warnings.append("Novel live texts were not looked for, since the encoder (--encoder) failed.")
        return
    finally:
        name_stage("Testing the model")
    known = "audited or training" if context.request.training else "audited"
    result.scope.append(
        f"A live text's novelty is its distance from the nearest {known} text, among up to {_MOST_KNOWN:,} of a kind. "
        "Drift in what the labels mean cannot be seen without labels."
    )
    table = result.add_table("novel", "", NOVEL_COLUMNS, is_private=True)
    numbers = np.full(len(comparison.texts), -1)
    is_measured, is_novel = ~np.isnan(distances), _novel_texts(distances, comparison)
    if is_novel is not None:
        groups = _group_novel(vectors, is_measured, is_novel, comparison)
        for number, group in enumerate(groups, start=1):
            numbers[group.places] = number
        share = comparison.difference(is_novel, is_measured)
        sentence = (
            f"Of the live texts, {percent(share.live)} are like no {known} text, where {percent(share.audited)} would "
            "be usual. The audit's figures may not hold for them."
        )
        advice = "Read the top of novel.csv. Such texts may need training data, or a class of their own."
        harm = comparison.size_of_change(is_novel, is_measured)
        quotes = _report_groups(context, comparison, groups, result)[:_EXAMPLES]
        result.add_problem("drift", "novel texts", harm, sentence, advice, quotes=quotes)
    live = enumerate(context.live_sample, start=len(context.data))
    for place, record in sorted(live, key=lambda pair: (-distances[pair[0]], pair[1].row)):
        table.add_row([record.row, distances[place], numbers[place], _start_of(comparison.texts[place])])


def _report_groups(
    context: AuditContext, comparison: Comparison, groups: list[_Group], result: CheckResult
) -> list[str]:
    """Add their table, and return a line on each."""
    title = "Groups of live texts like nothing audited"
    table = result.add_table("novel_groups", title, _GROUP_COLUMNS, is_private=True)
    live = context.live_sample
    lines = []
    for number, (places, words) in enumerate(groups, start=1):
        share = len(places) / len(live)
        name, count = Counter(live[place].predicted for place in places - len(context.data)).most_common(1)[0]
        predicted = f"{name} ({percent(count / len(places))})"
        examples = [f'"{start}"' for start in dict.fromkeys(_start_of(comparison.texts[place]) for place in places)]
        table.add_row([number, share, predicted, ", ".join(words), " · ".join(examples[:_EXAMPLES])])
        about = "; ".join(filter(None, [", ".join(words), f"predicted {predicted}"]))
        lines.append(f"Group {number}, {percent(share)} of the texts: {about}. As in {examples[0]}")
    return lines


def _start_of(text: Text) -> str:
    return one_line(as_one_line(text), _SHOWN_CHARACTERS)


def _measure_novelty(context: AuditContext, comparison: Comparison) -> tuple[Floats, Floats]:
    """Each text's vector, and its distance from the other known texts. An audited text that was not drawn has NaN."""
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
    return np.vstack([known_vectors[places], live_vectors]), distances


def _drawn(texts: dict[str, Text], rng: np.random.Generator) -> dict[str, Text]:
    items = list(texts.items())
    return dict(items[place] for place in np.sort(rng.permutation(len(items))[:_MOST_KNOWN]))


def _novel_texts(distances: Floats, comparison: Comparison) -> Masks | None:
    """Which texts of both sides are novel. None unless significantly more of the live ones are.

    Each cut is the distance of an audited text, which keeps Fisher's test exact although the data chose it.
    """
    is_measured = ~np.isnan(distances)
    audited = distances[is_measured & comparison.is_counted & ~comparison.is_live]
    for cut in np.quantile(audited, _QUANTILES, method="higher") if len(audited) else ():
        is_novel = np.asarray(distances > cut)
        difference = comparison.difference(is_novel, is_measured)
        if difference.change > 0 and difference.is_significant(len(_QUANTILES)):
            return is_novel
    return None


def _group_novel(vectors: Floats, is_measured: Masks, is_novel: Masks, comparison: Comparison) -> list[_Group]:
    """Cluster the novel texts, the largest group first. A group that the audited texts have too is left out."""
    # The live texts are in random order, so the first ones are a sample.
    centres = _centres(vectors[is_novel & comparison.is_live & comparison.is_counted][:_CLUSTERED_TEXTS])
    clusters, distances = pairwise_distances_argmin_min(vectors, centres)
    groups = []
    for cluster in range(len(centres)):
        is_member = is_novel & (clusters == cluster)
        share = comparison.difference(is_member, is_measured)
        is_member &= comparison.is_live
        is_counted = is_member & comparison.is_counted
        if is_counted.sum() >= _FEWEST_MEMBERS and share.live >= _LEAST_FACTOR * share.audited:
            words = _telling_words(is_counted, comparison)
            lacks_words = comparison.holds[:, words] @ np.ones(len(words)) == 0
            order = np.lexsort((distances, lacks_words))
            groups.append(_Group(order[is_member[order]], [comparison.words[column].name for column in words]))
    return sorted(groups, key=lambda group: -len(group.places))


def _centres(vectors: Floats) -> Floats:
    """The centres of k-means, with the number of clusters that has the best silhouette."""
    counts = range(2, min(len(np.unique(vectors, axis=0)) // _FEWEST_MEMBERS, _MOST_GROUPS) + 1)
    if not counts:
        return np.asarray(vectors.mean(axis=0, keepdims=True))
    points = PCA(min(_DIMENSIONS, *vectors.shape), random_state=0).fit_transform(vectors)
    fits = [KMeans(count, n_init=3, random_state=0).fit_predict(points) for count in counts]
    best = max(fits, key=lambda fit: silhouette_score(points, fit))
    return np.array([vectors[best == cluster].mean(axis=0) for cluster in np.unique(best)])


def _telling_words(is_member: Masks, comparison: Comparison) -> list[int]:
    """The columns with the largest terms in the Kullback-Leibler divergence of the group from all other texts."""
    inside = comparison.frequencies(is_member)
    others = comparison.is_counted & ~is_member
    audited = comparison.frequencies(~comparison.is_live)
    ratios = inside / (np.maximum(comparison.frequencies(others), audited) + 1 / others.sum())
    is_telling = (ratios >= _LEAST_FACTOR) & (inside > 1 / is_member.sum())
    columns = sorted(np.flatnonzero(is_telling).tolist(), key=lambda column: -inside[column] * np.log(ratios[column]))
    return [column for column in columns if comparison.words[column].label[0].isalnum()][:_TELLING_WORDS]
