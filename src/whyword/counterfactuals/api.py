"""`counterfactual`: check the request, search, and confirm the result."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from whyword.counterfactuals.goal import Goal
from whyword.counterfactuals.keeping import Keep, find_kept
from whyword.counterfactuals.language import knows_language
from whyword.counterfactuals.notes import UNKNOWN_LANGUAGE, describe_search
from whyword.counterfactuals.result import Counterfactual
from whyword.counterfactuals.search import EditSearch
from whyword.counterfactuals.trials import Trials
from whyword.display.progress import progress_if_slow
from whyword.errors import TextError, WhywordError, check_count, warn
from whyword.models.contract import Model
from whyword.models.loading import load
from whyword.models.options import MASKED_MODEL
from whyword.models.parsing import ParsedText
from whyword.querying.budget import Budget
from whyword.querying.cuts import describe_cut
from whyword.querying.outcomes import outcomes_of
from whyword.querying.predictor import Predictor
from whyword.querying.querier import Querier
from whyword.querying.settings import DEFAULT_BUDGET, MAX_BUDGET
from whyword.text.edits import Edit, apply_edits
from whyword.text.units import Span, Text, check_text, overlap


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
    parsed = _read_searchable(model, text)
    kept = find_kept(text, keep)
    editable = _editable_spans(parsed, kept.spans)
    querier = Querier(model, budget)
    # First, since a function shows its classes only by answering.
    querier.answer([text])
    notes = [*describe_cut(text, parsed.unseen), *kept.notes, *querier.caveats(originals=1)]
    goal = Goal(Predictor(querier, outcomes_of(model)), text, None if target is None else model.column(target))
    if goal.progress([text]).reached[0]:
        return replace(_result_of(goal, goal.predictor, text, []), notes=notes)

    masked = None
    if masked_source is not None:
        from whyword.models.masked import load_masked_model

        masked = load_masked_model(masked_source, model.device)
        if not knows_language(masked.words, text):
            notes.append(UNKNOWN_LANGUAGE.format(source=masked_source))
    search = EditSearch(Trials(goal, text), editable, masked, seed)
    search.run()
    offers = search.offers()

    edits = offers[0].edits if offers else search.climb.edits
    predictor = goal.predictor
    if edits and budget.remaining:
        # Confirmed anew and alone, as the user would ask.
        predictor = Predictor(Querier(model, budget), predictor.outcomes)
    result = _result_of(goal, predictor, text, edits, search.climb.word_queries)
    if result.found:
        alternatives = [_result_of(goal, goal.predictor, text, flip.edits, result.word_queries) for flip in offers[1:]]
        result = replace(result, alternatives=alternatives)
    elif offers:
        result = replace(result, reason="unstable")
    else:
        result = replace(result, reason="exhausted" if search.is_exhausted else "budget")
    notes += querier.failure_notes()
    notes += describe_search(result, offers, only_deletes=masked is None, keeps=bool(kept.spans))
    return replace(result, notes=notes)


def _result_of(
    goal: Goal, predictor: Predictor, text: Text, edits: Sequence[Edit], word_queries: int = 0
) -> Counterfactual:
    edited = apply_edits(text, edits)
    destination = goal.destination(predictor.predict([edited]))
    querier = goal.predictor.querier
    return Counterfactual(
        found=destination.reached,
        text=text,
        edited=edited,
        edits=sorted(edits, key=lambda edit: (edit.segment, edit.start)),
        predicted=goal.start_name,
        target=destination.name,
        probability=destination.probability,
        queries=querier.budget.spent - word_queries,
        word_queries=word_queries,
        labels_only=querier.model.labels_only or querier.gives_only_labels(),
    )


def _read_searchable(model: Model, text: Text) -> ParsedText:
    if model.outputs.regression:
        raise WhywordError("A counterfactual needs classes to change between, and this model is a regression.")
    parsed = model.read(text, "words")
    if not any(word[:1].isalnum() for word in parsed.words):
        raise TextError(f"The text {str(text)[:40]!r} has no words that the model sees, so there is nothing to edit.")
    return parsed


def _editable_spans(parsed: ParsedText, kept: Sequence[Span]) -> list[Span]:
    spans = [unit[0] for unit in parsed.units if not any(overlap(unit[0], span) for span in kept)]
    if not spans:
        raise TextError(f"keep covers all that the model sees of {str(parsed.text)[:40]!r}, so nothing can be edited.")
    return spans
