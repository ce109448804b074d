"""Whether a feature goes with its class in labelled texts from another source, too.

The measure is the odds ratio, which stays the same where only the classes' shares change. The tests are Fisher's, with
the false discovery rate controlled over all features and sources (Benjamini and Hochberg, 1995).
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy import stats

from whyword.arrays import Ints, Masks
from whyword.audits.data import AuditData
from whyword.audits.features.feature import Feature, LiveVerdict
from whyword.audits.live.records import LiveText, distinct
from whyword.audits.slicing import Grouping
from whyword.querying.outcomes import Outcomes
from whyword.stats import SIGNIFICANCE_LEVEL

_SOURCE_NAME = re.compile(r"(?i)(^|[\W_])(source|origin|site|domain|data_?set|corpus|publisher|outlet)s?([\W_]|$)")
# Half of an overwhelming association is still a strong one, and that is no failure.
_STRONG_ODDS_RATIO = 3.0


class Source(NamedTuple):
    """The outcomes of its labelled texts, which of them have each feature, and the audited texts to compare with."""

    truth: Masks
    presence: Callable[[Sequence[Feature]], Masks]
    reference: Masks


def live_sources(records: Sequence[LiveText], data: AuditData) -> list[Source]:
    """Make a source of the labelled live texts that were not audited too, if there are any."""
    audited = set(data.whole_texts)
    labelled = distinct(record for record in records if record.label and record.text not in audited)
    truth = np.array([_outcomes_of(record.label or "", data.outcomes) for record in labelled])

    def presence(features: Sequence[Feature]) -> Masks:
        # Text by text, so that each is put into lower case only once.
        return np.array([[feature.pattern.is_in(record.text) for feature in features] for record in labelled]).T

    return [Source(truth, presence, data.counts_in_tests)] if labelled else []


def column_sources(groupings: Mapping[str, Grouping], data: AuditData, are_named: bool) -> list[Source]:
    """Each value of a column that names sources is held against the column's other values."""

    def source(is_in: Masks) -> Source:
        rows = np.flatnonzero(is_in & data.counts_in_tests)
        others = ~is_in & data.counts_in_tests
        return Source(
            data.truth[rows], lambda features: np.array([np.isin(rows, one.rows) for one in features]), others
        )

    columns = [
        one for name, one in groupings.items() if data.labels is not None and (are_named or _SOURCE_NAME.search(name))
    ]
    return [source(column.groups == group) for column in columns for group in range(len(column.names))]


def judge_in_sources(features: Sequence[Feature], sources: Sequence[Source], data: AuditData) -> list[Feature]:
    """A feature fails if it does in some source, and else holds if it does in some and is weak in none.

    To fail, it must not go with its class there at all, and its log odds ratio must be significantly under half of that
    in the reference texts. To hold, it must significantly go with its class in both.
    """
    tests = []
    for source in sources:
        for feature, presence in zip(features, source.presence(features), strict=True):
            has_feature = data.mask_of(feature.rows)
            there = _counts(presence, source.truth[:, feature.outcome])
            here = _counts(has_feature[source.reference], data.truth[source.reference, feature.outcome])
            if _p_value_above(here) < SIGNIFICANCE_LEVEL and there.sum(axis=0).all() and there.sum(axis=1).all():
                bar = min(_odds_ratio(here) ** 0.5, _STRONG_ODDS_RATIO)
                is_against = there[0, 0] * there[1, 1] <= there[0, 1] * there[1, 0]
                tests.append((feature, _p_value_above(there), _p_value_below(there, bar), is_against))
    if not tests:
        return list(features)
    tested, above, below, against = zip(*tests, strict=True)
    holds, is_weak = (stats.false_discovery_control(p_values) < SIGNIFICANCE_LEVEL for p_values in (above, below))
    verdicts: dict[Feature, LiveVerdict] = {}
    verdicts |= dict.fromkeys(compress(tested, holds), "holds")
    verdicts |= dict.fromkeys(compress(tested, is_weak), "unclear")
    verdicts |= dict.fromkeys(compress(tested, is_weak & np.array(against)), "fails")
    return [replace(feature, live=verdicts.get(feature, "unclear")) for feature in features]


def _outcomes_of(label: str, outcomes: Outcomes) -> Masks:
    if outcomes.regression or not outcomes.has_opposites:
        return np.asarray(np.array(outcomes.names) == label)
    has_class = np.array([[f", {name}, " in f", {label}, " for name in outcomes.classes]])
    return outcomes.from_classes(has_class).ravel()


def _counts(has_feature: Masks, has_outcome: Masks) -> Ints:
    """Count the texts in a table: rows with and without the feature, and columns with and without the outcome."""
    return np.bincount(2 * ~has_feature + ~has_outcome, minlength=4).reshape(2, 2)


def _odds_ratio(counts: Ints) -> float:
    """The table's odds ratio, with half a text added to each cell to keep it finite."""
    (both, feature_only), (outcome_only, neither) = counts + 0.5
    return float(both * neither / (feature_only * outcome_only))


def _p_value_above(counts: Ints) -> float:
    return float(stats.fisher_exact(counts, alternative="greater").pvalue)


def _p_value_below(counts: Ints, odds_ratio: float) -> float:
    margins = counts.sum(), counts[:, 0].sum(), counts[0].sum()
    return min(float(stats.nchypergeom_fisher.cdf(counts[0, 0], *margins, odds_ratio)), 1.0)
