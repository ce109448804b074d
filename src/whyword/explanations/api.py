"""The entry points `explain` and `compare`."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from whyword.display.progress import progress_if_slow
from whyword.errors import WhywordError, warn
from whyword.explainers.catalogue import resolve_method
from whyword.explainers.contract import Method, MethodLike, max_queries, run_method
from whyword.explanations.reason import confirm_reason
from whyword.explanations.results import Comparison, Explanation
from whyword.models.contract import Model
from whyword.models.defaults import MASKED_MODEL
from whyword.models.loading import load
from whyword.options import RemovalName, Scale, Units
from whyword.querying.cuts import describe_cut
from whyword.querying.probe import MarginProbe, Probe
from whyword.querying.querier import Querier
from whyword.querying.settings import DEFAULT_BUDGET, ProbeSettings
from whyword.text.units import Splitter, Text, check_text


def explain(
    model: Any,
    text: Text,
    *,
    method: MethodLike = "auto",
    target: str | int | None = None,
    versus: str | int | None = None,
    units: Units | Splitter = "words",
    removal: RemovalName = "delete",
    scale: Scale = "probability",
    budget: int = DEFAULT_BUDGET,
    seed: int = 0,
    masked_model: str | os.PathLike[str] = MASKED_MODEL,
    progress: bool = True,
) -> Explanation:
    """Score each unit of a text by how much it supports the target, by default the predicted class.

    Parameters
    ----------
    model : object
        Anything that `load` takes.
    text : str or (str, str)
        A text, or a pair of texts.
    method : str, explainer or function, default "auto"
        A method's name, a method with settings such as `Lime(budget=5000)`, or a function of a `Probe` and a random
        generator that returns a score per unit. "auto" picks a method for this model and text.
    target : str or int, optional
        The class to explain, by its name or its column. By default, the predicted class.
    versus : str or int, optional
        Explain why the target and not this class: the scores are those of the model with only these two classes.
    units : {"words", "types", "tokens", "sentences"} or function, default "words"
        What gets one score. A type is all occurrences of a word. A function maps a string to (start, end) spans.
    removal : {"delete", "mask", "unk", "pad", "infill"}, default "delete"
        How a unit is taken out: deleted, replaced by that special token, or replaced by other words.
    scale : {"probability", "logit"}, default "probability"
        The output whose changes the scores measure. The logit helps where a model is very sure.
    budget : int, default 500
        The most model rows that a sampling method may spend. Testing the reason takes a few more.
    seed : int, default 0
        With the text and the method's name, it decides all random draws.
    masked_model : str or path, optional
        The masked language model that draws the words for `removal="infill"`.
    progress : bool, default True
        Show progress if the explanation is slow.

    Returns
    -------
    Explanation
        The units as `words`, and their `scores`. A positive score supports the target.

    Examples
    --------
    >>> import whyword
    >>> def model(texts):
    ...     return [0.9 if "great" in text else 0.2 for text in texts]
    >>> explanation = whyword.explain(model, "a great film")
    >>> explanation.words
    ['a', 'great', 'film']
    >>> explanation.scores.round(2).tolist()
    [0.0, 0.7, 0.0]
    """
    text = check_text(text)
    settings = ProbeSettings(
        units=units,
        removal=removal,
        scale=scale,
        target=target,
        budget=budget,
        seed=seed,
        masked_model=os.fspath(masked_model),
    )
    return explain_text(load(model), text, method, settings, versus=versus, progress=progress)


def explain_text(
    model: Model,
    text: Text,
    method: MethodLike,
    settings: ProbeSettings,
    *,
    versus: str | int | None = None,
    progress: bool = False,
    tests_reason: bool = True,
    predicted_by: Querier | None = None,
) -> Explanation:
    """Do the work of `explain`. Without `tests_reason`, the result's sentence must not be shown.

    `predicted_by` has asked about this text and no other, which saves asking again.
    """
    settings.check(model)
    explainer = resolve_method(method, model)
    parsed = settings.read(model, text)

    if progress:
        model.announce(max_queries(explainer, len(parsed.units), settings.budget))
    with progress_if_slow(f"Explaining with {explainer.name}", progress):
        probe = Probe(model, parsed, settings, predicted_by=predicted_by)
        explained = probe if versus is None else MarginProbe(probe, versus)
        scores = run_method(explainer, explained, settings.seed)

    notes = [*describe_cut(text, parsed.unseen), *scores.notes]
    for note in notes:
        warn(note)
    explanation = Explanation(
        text=text,
        method=explainer.name,
        spans=parsed.units,
        scores=scores.values,
        target=probe.classes[probe.target],
        versus=None if versus is None else probe.classes[model.column(versus)],
        probability=float(probe.prediction[probe.target]),
        queries=probe.queries,
        unseen=parsed.unseen,
        errors=scores.errors,
        phrases=scores.phrases,
        details=scores.details,
        notes=notes,
        classes=model.classes,
        outputs=model.outputs.kind,
        model=model.name,
        predicted=None if probe.regression else [probe.classes[column] for column in probe.predicted],
        probabilities=probe.prediction.tolist(),
        scale=settings.scale,
        role=explainer.role if isinstance(explainer, Method) else "method",
    )
    tested = confirm_reason(explanation.to_dict(), probe, explained) if tests_reason else None
    return replace(explanation, tested=tested, queries=probe.queries)


def compare(explanations: Iterable[Explanation]) -> Comparison:
    """Set explanations side by side: by several methods or models, or of several wordings.

    Parameters
    ----------
    explanations : iterable of Explanation
        One or more. A text that differs from the first is shown with its edits, and with what they changed.

    Returns
    -------
    Comparison
        A view that a notebook shows by itself. `to_html()` gives it as HTML.

    Examples
    --------
    >>> import whyword
    >>> def model(texts):
    ...     return [0.9 if "great" in text else 0.2 for text in texts]
    >>> by_omission = whyword.explain(model, "a great film", method="omission")
    >>> by_shap = whyword.explain(model, "a great film", method="shap")
    >>> whyword.compare([by_omission, by_shap])
    Comparison(['omission', 'shap'])
    """
    explanation_list = list(explanations) if isinstance(explanations, Iterable) else []
    if not explanation_list or not all(isinstance(explanation, Explanation) for explanation in explanation_list):
        raise WhywordError(f"compare takes a list of explanations, but got {explanations!r:.60}.")
    return Comparison(explanation_list)
