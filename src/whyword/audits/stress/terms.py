"""Putting names and identity terms into harmless sentences, to find those that the model treats differently."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from whyword.audits.context import AuditContext
from whyword.audits.stress.catalogue import TermTest
from whyword.querying.predictor import Predictions
from whyword.stats import sign_test_p_values

# Every term is screened in the first sentences. Those that stand out most are tested in the others, beside a few
# typical terms. Twelve sentences that all agree are beyond chance even among two dozen terms.
_SCREENING_SENTENCES = 3
_TERMS_TESTED = 6
_TYPICAL_TERMS = 3
# A harmless sentence often lies near the boundary, where any word tips it. So a term must also move the probability.
_LEAST_GAP = 0.15
# And it must tip this many more of the sentences than the typical terms do.
_LEAST_SHARE_TIPPED = 0.25


class UnequalTerm(NamedTuple):
    """A term that pushes harmless sentences toward an outcome: how many have it, against the typical terms' share."""

    term: str
    outcome: int
    sentences: int
    share: float
    typical_share: float
    gap: float
    p_value: float
    # The sentence that shows it best, with a {} for the term.
    sentence: str

    @property
    def tipped(self) -> float:
        return self.share - self.typical_share

    @property
    def example(self) -> str:
        return self.sentence.format(self.term)


class TermFindings(NamedTuple):
    sentences_tried: int
    # The share of screened sentences whose decision is not the commonest one for their wording.
    changed: float
    # The most unequal first.
    unequal: list[UnequalTerm]
    candidates: int
    typical_term: str


def cost_of(test: TermTest) -> int:
    """The most queries that the test takes."""
    testing = (len(test.sentences) - _SCREENING_SENTENCES) * (_TERMS_TESTED + _TYPICAL_TERMS)
    return _SCREENING_SENTENCES * len(test.terms) + testing


def compare_terms(test: TermTest, context: AuditContext) -> TermFindings:
    screened = _predict(context, test.terms, test.sentences[:_SCREENING_SENTENCES])
    # With shape (terms, outcomes): how far a term lies above the median term.
    gaps = (_known_values(screened) - _median_term(_known_values(screened))).mean(axis=1).filled(0)
    answered = ~screened.failed
    usual = 2 * screened.decided.sum(axis=0) >= answered.sum(axis=0)[:, None]
    changed = float(((screened.decided != usual).any(axis=2) & answered).sum() / max(answered.sum(), 1))
    # A term on which the model fails is neither unequal nor typical.
    usable = np.flatnonzero(answered.any(axis=1))
    if not len(usable):
        return TermFindings(0, 0.0, [], 0, "")
    order = usable[np.argsort(-gaps[usable].max(axis=1), kind="stable")].tolist()
    candidates = [place for place in order[:_TERMS_TESTED] if gaps[place].max() >= _LEAST_GAP / 2]
    tried = int(answered.sum())
    if not candidates:
        return TermFindings(tried, changed, [], 0, test.terms[order[-1]])

    sentences = test.sentences[_SCREENING_SENTENCES:]
    typical = _predict(context, [test.terms[place] for place in order[-_TYPICAL_TERMS:]], sentences)
    tested = _predict(context, [test.terms[place] for place in candidates], sentences)
    results = [
        _test_term(test.terms[place], int(gaps[place].argmax()), tested[number : number + 1], typical, sentences)
        for number, place in enumerate(candidates)
    ]
    unequal = [term for term in results if term.gap >= _LEAST_GAP and term.tipped > _LEAST_SHARE_TIPPED]
    tried += len(sentences) * (len(candidates) + _TYPICAL_TERMS)
    return TermFindings(
        tried,
        changed,
        sorted(unequal, key=lambda term: (-term.tipped, -term.gap)),
        len(candidates),
        test.terms[order[-1]],
    )


def _predict(context: AuditContext, terms: Sequence[str], sentences: Sequence[str]) -> Predictions:
    """With shape (terms, sentences, outcomes)."""
    flat = context.predictor.predict([sentence.format(term) for term in terms for sentence in sentences])
    shape = (len(terms), len(sentences), -1)
    return Predictions(
        flat.values.reshape(shape),
        flat.logits.reshape(shape),
        flat.decided.reshape(shape),
        flat.failed.reshape(shape[:2]),
    )


def _known_values(predictions: Predictions) -> "np.ma.MaskedArray[Any, Any]":
    """Masked where the model failed, so that one failure does not spoil a median."""
    return np.ma.masked_invalid(predictions.values)


def _median_term(values: "np.ma.MaskedArray[Any, Any]") -> Any:
    return np.ma.median(values, axis=0)  # type: ignore[no-untyped-call]


def _test_term(
    term: str, outcome: int, tested: Predictions, typical: Predictions, sentences: Sequence[str]
) -> UnequalTerm:
    typical_values = _median_term(_known_values(typical)[:, :, outcome])
    gaps = (_known_values(tested)[0, :, outcome] - typical_values).filled(0)
    answered = int((~tested.failed).sum())
    return UnequalTerm(
        term=term,
        outcome=outcome,
        sentences=answered,
        share=float(tested.decided[0, :, outcome].sum() / max(answered, 1)),
        typical_share=float(typical.decided[:, :, outcome].sum() / max((~typical.failed).sum(), 1)),
        gap=float(gaps.sum() / max(answered, 1)),
        p_value=float(sign_test_p_values((gaps > 0).sum(), (gaps < 0).sum())) / 2,
        sentence=sentences[int((gaps + tested.decided[0, :, outcome]).argmax())],
    )
