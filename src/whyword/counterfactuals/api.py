"""`counterfactual`: check the request, search, and confirm the result."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from whyword.counterfactuals.fluency import Fluency, knows_language
from whyword.counterfactuals.goal import Goal
from whyword.counterfactuals.result import Counterfactual
from whyword.counterfactuals.search import EditSearch
from whyword.display.progress import progress_if_slow
from whyword.errors import TextError, WhywordError, check_count, quoted_list, warn
from whyword.models.contract import Model
from whyword.models.defaults import MASKED_MODEL
from whyword.models.loading import load
from whyword.querying.cuts import describe_cut
from whyword.querying.outcomes import outcomes_of
from whyword.querying.predictor import Predictor
from whyword.querying.querier import Budget, Querier
from whyword.querying.settings import DEFAULT_BUDGET, MAX_BUDGET
from whyword.text.edits import Edit, apply_edits
from whyword.text.search import find_whole_words
from whyword.text.units import Span, Text, check_text, overlap

# A word or phrase, the index of one text of a pair, or several of those.
Keep = str | int | Iterable[str | int]

_UNKNOWN_LANGUAGE = (
    "The masked model {source} knows too few words of this text's language, so what it proposes may be nonsense. "
    "Name one for that language with --masked-model, or use --delete-only."
)
_LABELS_ONLY = "The model gave only 0 and 1, which cannot guide the search, so it may have missed a smaller edit."
_NOT_FLUENT = "No fluent edit was found to change the decision, so this one may read badly."
_NOT_MINIMAL = "The search ended before it had shown that every edit is needed."
_ONLY_DELETED = "Words were only deleted. With a masked language model, the search also replaces words."
_KEPT = "The decision may rest on the words that you asked to keep, which were not edited."


def counterfactual(
    model: Any,
    text: Text,
    *,
    target: str | int | None = None,
    keep: Keep = (),
    budget: int = DEFAULT_BUDGET,
    seed: int = 0,
    masked_model: str | os.PathLike[str] | None = MASKED_MODEL,
    progress: bool = True,
) -> Counterfactual:
    """Find the smallest fluent edit that changes the model's decision.

    Parameters
    ----------
    model
        Anything that `load` takes.
    text
        A string, or a pair of strings.
    target
        The class to reach, by name or index. By default, any other than the predicted one.
    keep
        Words or phrases that stay wherever they stand, in any case. For a pair, 0 or 1 keeps that whole text.
    budget
        The most queries, of whole texts and single words together.
    seed
        Fixes all that is random.
    masked_model
        The hub id or folder of the model that proposes words. With None, words are only deleted, and nothing is
        downloaded.
    progress
        Whether a slow search shows how far it is.

    Returns
    -------
    Counterfactual
        The edit and some alternatives or, if none was found, the nearest try and the reason.

    Examples
    --------
    >>> import whyword
    >>> model = lambda texts: [0.9 if "great" in text else 0.2 for text in texts]
    >>> whyword.counterfactual(model, "a great lamp", masked_model=None).edited
    'a lamp'
    >>> whyword.counterfactual(model, "a great lamp", keep="great", masked_model=None).reason
    'exhausted'
    """
    text = check_text(text)
    check_count("budget", budget, 2, MAX_BUDGET)
    check_count("seed", seed, 0)
    model = load(model)
    if progress:
        model.announce(budget)
    masked_source = None if masked_model is None else os.fspath(masked_model)
    with progress_if_slow("Looking for a counterfactual", progress):
        result = find_counterfactual(model, text, target, Budget(int(budget)), int(seed), masked_source, keep)
    for note in result.notes:
        warn(note)
    return result


def find_counterfactual(
    model: Model,
    text: Text,
    target: str | int | None,
    budget: Budget,
    seed: int,
    masked_source: str | None,
    keep: Keep = (),
) -> Counterfactual:
    """Do the work of `counterfactual` without issuing warnings, on a budget that may be part of a larger one."""
    if model.outputs.regression:
        raise WhywordError("A counterfactual needs classes to change between, and this model is a regression.")
    parsed = model.read(text, "words")
    if not any(word[:1].isalnum() for word in parsed.words):
        raise TextError(f"The text {str(text)[:40]!r} has no words that the model sees, so there is nothing to edit.")
    kept, keep_notes = _find_kept(text, keep)
    editable = [span for span, *_ in parsed.units if not any(overlap(span, other) for other in kept)]
    if not editable:
        raise TextError(f"keep covers all that the model sees of {str(text)[:40]!r}, so nothing can be edited.")
    querier = Querier(model, budget)
    # First, since a function shows its classes only by answering.
    querier.answer([text])
    notes = [*describe_cut(text, parsed.unseen), *keep_notes, *querier.caveats(originals=1)]
    goal = Goal(Predictor(querier, outcomes_of(model)), text, None if target is None else model.column(target))
    if goal.progress([text]).reached[0]:
        return replace(_result_of(goal, goal.predictor, []), notes=notes)

    fluency = None
    if masked_source is not None:
        from whyword.models.masked import load_masked_model

        masked = load_masked_model(masked_source, model.device)
        fluency = Fluency(masked, text)
        if not knows_language(masked.words, text):
            notes.append(_UNKNOWN_LANGUAGE.format(source=masked_source))
    search = EditSearch(goal, editable, fluency, seed)
    search.run()
    offers = search.offers()

    edits = offers[0].edits if offers else search.climb.edits
    predictor = goal.predictor
    if edits and budget.remaining:
        # Confirmed anew and alone, as the user would ask.
        predictor = Predictor(Querier(model, budget), predictor.outcomes)
    result = _result_of(goal, predictor, edits, search.climb.word_queries)
    if result.found:
        alternatives = [_result_of(goal, goal.predictor, flip.edits, result.word_queries) for flip in offers[1:]]
        result = replace(result, alternatives=alternatives)
    elif offers:
        result = replace(result, reason="unstable")
    else:
        result = replace(result, reason="exhausted" if search.is_exhausted else "budget")
    applies = {
        _LABELS_ONLY: result.labels_only,
        _NOT_FLUENT: result.found and offers and offers[0].reads_badly,
        _NOT_MINIMAL: result.found and offers and not offers[0].is_minimal,
        _ONLY_DELETED: result.reason == "exhausted" and fluency is None,
        _KEPT: not result.found and kept,
    }
    return replace(result, notes=[*notes, *querier.failure_notes(), *(note for note in applies if applies[note])])


def _result_of(goal: Goal, predictor: Predictor, edits: Sequence[Edit], word_queries: int = 0) -> Counterfactual:
    """Ask `predictor` about the edited text, and name the outcome that it reaches, or else comes nearest."""
    edited = apply_edits(goal.text, edits)
    prediction = predictor.predict([edited])
    probabilities, decided = prediction.values[0], prediction.decided[0]
    outcome = goal.outcome
    if goal.leaving:
        # An outcome that the model decides for comes before any that is only likelier.
        outcome = int(np.where(predictor.outcomes.rivals[outcome], probabilities + decided, -np.inf).argmax())
    return Counterfactual(
        found=bool(decided[outcome]),
        text=goal.text,
        edited=edited,
        edits=sorted(edits, key=lambda edit: (edit.segment, edit.start)),
        predicted=goal.start_name,
        target=predictor.outcomes.names[outcome],
        probability=float(probabilities[outcome]),
        queries=goal.budget.spent - word_queries,
        word_queries=word_queries,
        labels_only=goal.predictor.querier.gives_only_labels(),
    )


def _find_kept(text: Text, keep: Keep) -> tuple[list[Span], list[str]]:
    """Find the spans that `keep` protects, with a note if it names words that the text lacks."""
    spans: list[Span] = []
    absent = []
    for entry in [keep] if isinstance(keep, str) or not isinstance(keep, Iterable) else keep:
        if isinstance(entry, str) and entry.strip():
            occurrences = find_whole_words(text, entry)
            spans += occurrences
            if not occurrences:
                absent.append(entry)
        elif isinstance(entry, bool) or not isinstance(entry, Integral) or int(entry) not in (0, 1):
            raise WhywordError(f"keep takes words, or 0 or 1 for one text of a pair, but got {repr(entry)[:60]}.")
        elif isinstance(text, str):
            raise WhywordError(f"keep={entry} names one text of a pair, but this is a single text. Give words to keep.")
        else:
            spans.append(Span(0, len(text[int(entry)]), int(entry)))
    return spans, [f"The text has no whole word {quoted_list(absent)} to keep."] if absent else []
