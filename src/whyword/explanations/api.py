"""`explain`, and the explanation that it returns."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from whyword.arrays import Floats
from whyword.display.progress import progress_if_slow
from whyword.errors import WhywordError, check_count, warn
from whyword.explainers.catalogue import method_styles, resolve_method
from whyword.explainers.contract import Explainer, Phrase, max_queries, run_method, to_plain
from whyword.models.loading import load
from whyword.models.options import MASKED_MODEL
from whyword.querying.probe import Probe
from whyword.querying.settings import DEFAULT_BUDGET, ProbeSettings
from whyword.text.units import Span, Splitter, Text, Unit, check_text, slice_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, kw_only=True, eq=False)
class Explanation:
    """One method's scores for one text. A positive score supports `target`.

    `spans` holds, for each unit, the places where it stands. `unseen` is what lies past the model's length
    limit. `probability` is the target's on the whole text, or a regression's value. `errors`, `phrases`,
    `details` and `notes` are as in `Scores`. `classes` and `outputs` are the model's, as in `load`.
    """

    text: Text
    method: str
    spans: list[Unit] = field(repr=False)
    scores: Floats
    target: str
    probability: float
    queries: int
    unseen: Sequence[Span] = field(default=(), repr=False)
    errors: Floats | None = field(default=None, repr=False)
    phrases: Sequence[Phrase] = field(default=(), repr=False)
    details: Mapping[str, Any] = field(default_factory=dict)
    notes: Sequence[str] = field(default=(), repr=False)
    classes: Sequence[str] = field(default=(), repr=False)
    outputs: str = field(default="probabilities", repr=False)

    @property
    def words(self) -> list[str]:
        """Each unit as a slice of the text."""
        return [slice_of(self.text, unit[0]) for unit in self.spans]

    def to_dict(self) -> dict[str, Any]:
        """Plain data that JSON can hold. A span is [start, end, segment]."""
        return {
            "text": self.text if isinstance(self.text, str) else list(self.text),
            "method": self.method,
            "target": self.target,
            "probability": self.probability,
            "words": self.words,
            "scores": self.scores.tolist(),
            "errors": None if self.errors is None else self.errors.tolist(),
            "spans": [[list(span) for span in unit] for unit in self.spans],
            "unseen": [list(span) for span in self.unseen],
            "phrases": [phrase._asdict() for phrase in self.phrases],
            "queries": self.queries,
            "details": to_plain(dict(self.details)),
            "notes": list(self.notes),
            "classes": list(self.classes),
            "outputs": self.outputs,
        }

    def to_html(self) -> str:
        """The text with each unit shaded by its score, as a fragment that brings its own style."""
        return compare([self]).to_html()

    def _repr_html_(self) -> str:
        return self.to_html()

    def plot(self, *, top: int = 15) -> "Figure":
        """A bar chart of the `top` largest scores of either sign, with any standard errors."""
        # Here and below, so that explaining does not wait for pandas, jinja2 and matplotlib.
        from whyword.display.explanation_charts import top_words_chart

        check_count("top", top, 1)
        return top_words_chart(self.to_dict(), top)

    def plot_hierarchy(self) -> "Figure":
        """The phrases that stand after each of HEDGE's cuts, shaded by their scores."""
        from whyword.display.explanation_charts import hierarchy_chart

        if not self.phrases:
            raise WhywordError(
                f'This explanation by {self.method} has no hierarchy. Explain a text with method="hedge".'
            )
        return hierarchy_chart(self.to_dict())


@dataclass(frozen=True)
class Comparison:
    """What `compare` returns. A notebook shows it by itself."""

    _explanations: Sequence[Explanation]

    def __repr__(self) -> str:
        return f"Comparison({[explanation.method for explanation in self._explanations]})"

    def to_html(self) -> str:
        """A fragment that brings its own style."""
        from whyword.display.blocks import SideBySide
        from whyword.display.document import render_fragment

        shown = [explanation.to_dict() for explanation in self._explanations]
        return render_fragment([SideBySide(shown, method_styles(own["method"] for own in shown))])

    def _repr_html_(self) -> str:
        return self.to_html()


def compare(explanations: Iterable[Explanation]) -> Comparison:
    """Set several explanations of one text side by side."""
    listed = list(explanations) if isinstance(explanations, Iterable) else []
    if not listed or not all(isinstance(explanation, Explanation) for explanation in listed):
        raise WhywordError(f"compare takes a list of explanations, but got {repr(explanations)[:60]}.")
    if (count := len({explanation.text for explanation in listed})) > 1:
        raise WhywordError(f"compare takes explanations of one text, but these are of {count} texts.")
    return Comparison(listed)


def explain(
    model: Any,
    text: Text,
    *,
    method: str | Explainer = "shap",
    target: str | int | None = None,
    units: str | Splitter = "words",
    removal: str = "delete",
    scale: str = "probability",
    budget: int = DEFAULT_BUDGET,
    seed: int = 0,
    masked_model: str | os.PathLike[str] = MASKED_MODEL,
    progress: bool = True,
) -> Explanation:
    """Score each unit of a text by how much it supports the target, by default the predicted class.

    `model` is anything that `load` takes. `units` is "words", "types", "tokens", "sentences" or a function
    from a string to (start, end) spans. `removal` is "delete", "mask", "unk", "pad" or
    "infill", for which `masked_model` draws other words. `scale` is "probability" or "logit".
    `budget` is the most model rows that a sampling method may spend. `method="auto"` picks a method for this
    model and text. With `progress`, a slow explanation shows its own.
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
    model = load(model)
    settings.check(model)
    explainer = resolve_method(method, model)
    reading = settings.read(model, text)
    if progress:
        model.announce(max_queries(explainer, len(reading.units), budget))
    with progress_if_slow(f"Explaining with {explainer.name}", progress):
        probe = Probe(model, reading, settings)
        scores = run_method(explainer, probe, seed)
    notes = list(scores.notes)
    if reading.unseen:
        cut = sum(span.end - span.start for span in reading.unseen)
        notes.insert(0, f"The text was cut at the model's length limit: {cut:,} characters are not seen or scored.")
    for note in notes:
        warn(note)
    return Explanation(
        text=text,
        method=explainer.name,
        spans=reading.units,
        scores=scores.values,
        target=probe.classes[probe.target],
        probability=float(probe.prediction[probe.target]),
        queries=probe.queries,
        unseen=reading.unseen,
        errors=scores.errors,
        phrases=scores.phrases,
        details=scores.details,
        notes=notes,
        classes=model.classes,
        outputs=model.outputs.kind,
    )
