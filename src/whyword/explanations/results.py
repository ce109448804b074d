"""What `explain` and `compare` return."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from whyword.arrays import Floats
from whyword.display.escaping import printable
from whyword.display.reasons import Reason, describe_method, plain_reason
from whyword.display.wording import format_number, one_line
from whyword.errors import WhywordError, check_count
from whyword.explainers.catalogue import method_styles
from whyword.explainers.contract import Phrase, to_json_data
from whyword.text.units import Span, Text, Unit, slice_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PRINTED_WORDS = 10
_PRINTED_CHARACTERS = 60


@dataclass(frozen=True, kw_only=True, eq=False)
class Explanation:
    """One method's scores for one text. A positive score supports `target`.

    `explain` returns one, and a notebook shows it by itself.

    Attributes
    ----------
    text : str or (str, str)
        The text, or pair of texts, that was explained.
    method : str
        The method's name.
    words : list of str
        Each unit as a slice of the text.
    spans : list of tuple
        For each unit, the places where it stands. Each has `start`, `end` and `segment` (0 or 1 in a pair).
    scores : array of shape (units,)
        A score per unit.
    target : str
        The class that was explained.
    versus : str or None
        The class that the target was set against, if the scores are of the margin between two.
    reason : str
        What the model answered and why, in one sentence. `print` opens with it.
    tested : tuple or None
        What the test of the reason found: the units confirmed as `supporting` and `opposing`, the classes that the
        model gives `otherwise` if the supporting ones decide, and the `queries` that it cost. None in a stored run.
    probability : float
        The target's probability on the whole text, or a regression's value.
    queries : int
        The rows that were sent to the model, including those that tested the reason.
    unseen : sequence of spans
        What lies past the model's length limit, and so has no score.
    errors : array of shape (units,) or None
        The scores' standard errors, if the method gives any.
    phrases : sequence of (start, end, score, step)
        A hierarchy over the units, if the method gives one.
    details : mapping
        The method's diagnostics.
    notes : sequence of str
        Caveats, each of which was also issued as a warning.
    classes : sequence of str
        The model's classes.
    outputs : str
        The kind of the model's outputs, as in `load`.
    model : str
        The model's name.
    predicted : sequence of str or None
        The classes that the model decides for, by its own rule. None for a regression.
    probabilities : sequence of float
        Each class's probability on the whole text, or a regression's values.
    scale : str
        What the scores measure, as in `explain`.
    role : str
        "random" or "search" for those two reference methods under any name, and otherwise "method".
    """

    text: Text
    method: str
    spans: list[Unit] = field(repr=False)
    scores: Floats
    target: str
    probability: float
    queries: int
    versus: str | None = field(default=None, repr=False)
    tested: Reason | None = field(default=None, repr=False)
    unseen: Sequence[Span] = field(default=(), repr=False)
    errors: Floats | None = field(default=None, repr=False)
    phrases: Sequence[Phrase] = field(default=(), repr=False)
    details: Mapping[str, Any] = field(default_factory=dict)
    notes: Sequence[str] = field(default=(), repr=False)
    classes: Sequence[str] = field(default=(), repr=False)
    outputs: str = field(default="probabilities", repr=False)
    model: str = field(default="", repr=False)
    predicted: Sequence[str] | None = field(default=None, repr=False)
    probabilities: Sequence[float] = field(default=(), repr=False)
    scale: str = field(default="probability", repr=False)
    role: str = field(default="method", repr=False)

    @property
    def words(self) -> list[str]:
        """Each unit as a slice of the text."""
        return [slice_of(self.text, unit[0]) for unit in self.spans]

    @property
    def reason(self) -> str:
        """What the model answered and why, in one sentence."""
        return plain_reason(self.to_dict())

    def __str__(self) -> str:
        strongest = sorted(zip(self.scores, self.words, strict=True), key=lambda pair: -abs(pair[0]))[:_PRINTED_WORDS]
        rows = [f"{format_number(score):>9}  {one_line(word, _PRINTED_CHARACTERS)}" for score, word in strongest]
        return printable("\n".join([self.reason, describe_method(self.to_dict()), *rows]))

    def to_dict(self) -> dict[str, Any]:
        """Plain data that JSON can hold. A span is [start, end, segment]."""
        records = {
            "words": self.words,
            "tested": self.tested and self.tested._asdict(),
            "phrases": [phrase._asdict() for phrase in self.phrases],
            "details": dict(self.details),
        }
        return dict(to_json_data(vars(self) | records))

    def to_html(self) -> str:
        """The reason in a sentence, and the text shaded by its scores, as an HTML fragment that includes its style."""
        return Comparison([self]).to_html()

    def _repr_html_(self) -> str:
        return self.to_html()

    def plot(self, *, top: int = 15) -> "Figure":
        """Draw a bar chart of the largest scores of either sign, with any standard errors.

        Parameters
        ----------
        top : int, default 15
            The most units to show.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import whyword
        >>> model = lambda texts: [0.9 if "good" in text else 0.4 for text in texts]
        >>> figure = whyword.explain(model, "a good lamp").plot(top=2)
        >>> len(figure.axes)
        1
        """
        # Here and below, so that explaining does not wait for pandas, jinja2 and matplotlib.
        from whyword.display.charts import top_words_chart

        check_count("top", top, 1)
        return top_words_chart(self.to_dict(), top)

    def plot_hierarchy(self) -> "Figure":
        """Draw the phrases that stand after each of HEDGE's cuts, shaded by their scores."""
        from whyword.display.charts import hierarchy_chart

        if not self.phrases:
            raise WhywordError(
                f'This explanation by {self.method} has no hierarchy. Explain a text with method="hedge".'
            )
        return hierarchy_chart(self.to_dict())


@dataclass(frozen=True)
class Comparison:
    """Explanations of one text or of several wordings. `compare` returns one, and a notebook shows it by itself."""

    _explanations: Sequence[Explanation]

    def __repr__(self) -> str:
        return f"Comparison({[explanation.method for explanation in self._explanations]})"

    def to_html(self) -> str:
        """The explanations side by side, as an HTML fragment that includes its style."""
        from whyword.display.pages import comparison_fragment

        records_by_text: dict[Text, list[dict[str, Any]]] = {}
        for explanation in self._explanations:
            records_by_text.setdefault(explanation.text, []).append(explanation.to_dict())
        styles = method_styles(explanation.method for explanation in self._explanations)
        return comparison_fragment(list(records_by_text.values()), styles)

    def _repr_html_(self) -> str:
        return self.to_html()
