"""`counterfactual`: check the request, search, and confirm the result."""

import os
from typing import Any

from whyword.counterfactuals.goal import Goal
from whyword.counterfactuals.result import Counterfactual
from whyword.counterfactuals.search import EditSearch
from whyword.display.progress import progress_if_slow
from whyword.errors import TextError, WhywordError, check_count, warn
from whyword.models.contract import Model
from whyword.models.loading import load
from whyword.models.options import MASKED_MODEL
from whyword.querying.budget import Budget
from whyword.querying.outcomes import outcomes_of
from whyword.querying.predictor import Predictor
from whyword.querying.querier import Querier
from whyword.querying.settings import DEFAULT_BUDGET, MAX_BUDGET
from whyword.text.edits import apply_edits
from whyword.text.units import Text, check_text


def counterfactual(
    model: Any,
    text: Text,
    *,
    target: str | int | None = None,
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
        The edit or, if none was found, the nearest try.

    Examples
    --------
    >>> import whyword
    >>> model = lambda texts: [0.9 if "great" in text else 0.2 for text in texts]
    >>> whyword.counterfactual(model, "a great lamp", masked_model=None).edited
    'a lamp'
    """
    text = check_text(text)
    check_count("budget", budget, 2, MAX_BUDGET)
    check_count("seed", seed, 0)
    model = load(model)
    if progress:
        model.announce(budget)
    masked_source = None if masked_model is None else os.fspath(masked_model)
    with progress_if_slow("Looking for a counterfactual", progress):
        return find_counterfactual(model, text, target, Budget(int(budget)), int(seed), masked_source)


def find_counterfactual(
    model: Model, text: Text, target: str | int | None, budget: Budget, seed: int, masked_source: str | None
) -> Counterfactual:
    """As `counterfactual`, on a budget that may be a portion of a larger one."""
    _check_searchable(model, text)
    querier = Querier(model, budget)
    # First, since a function shows its classes only by answering.
    querier.answer([text])
    for caveat in querier.caveats(originals=1):
        warn(caveat)
    predictor = Predictor(querier, outcomes_of(model))
    goal = Goal(predictor, text, None if target is None else model.column(target))

    masked = None
    if masked_source is not None and not goal.progress([text]).reached[0]:
        from whyword.models.masked import load_masked_model

        masked = load_masked_model(masked_source)
    search = EditSearch(goal, text, masked, seed)
    search.run()
    for note in querier.failure_notes():
        warn(note)

    edited = apply_edits(text, search.edits)
    if search.edits and budget.remaining:
        # Confirmed anew and alone, as the user would ask.
        predictor = Predictor(Querier(model, budget), predictor.outcomes)
    destination = goal.destination(predictor.predict([edited]))
    return Counterfactual(
        found=destination.reached,
        text=text,
        edited=edited,
        edits=sorted(search.edits, key=lambda edit: (edit.segment, edit.start)),
        predicted=goal.start_name,
        target=destination.name,
        probability=destination.probability,
        queries=budget.spent - search.word_queries,
        word_queries=search.word_queries,
    )


def _check_searchable(model: Model, text: Text) -> None:
    if model.outputs.regression:
        raise WhywordError("A counterfactual needs classes to change between, and this model is a regression.")
    parsed = model.read(text, "words")
    if not any(word[:1].isalnum() for word in parsed.words):
        raise TextError(f"The text {str(text)[:40]!r} has no words that the model sees, so there is nothing to edit.")
    if parsed.unseen:
        cut = sum(span.end - span.start for span in parsed.unseen)
        warn(f"The text was cut at the model's length limit: {cut:,} characters are not seen or edited.")
