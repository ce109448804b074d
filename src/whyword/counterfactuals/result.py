"""What `counterfactual` returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from whyword.display.answers import class_name, describe_edits, percent
from whyword.display.escaping import printable
from whyword.text.edits import Edit
from whyword.text.units import Text

if TYPE_CHECKING:
    from whyword.display.blocks import Block

Reason = Literal["budget", "exhausted", "unstable"]

_REASONS: dict[Reason, str] = {
    "budget": "The search stopped at its limit of queries, so a larger budget (--budget) may find one.",
    "exhausted": "The search ran out of edits to try, so more queries would not help.",
    "unstable": "That try changed the decision once, but not when the model was asked again.",
}


@dataclass(frozen=True, kw_only=True)
class Counterfactual:
    """An edit of a text that changes the model's decision, or the nearest try. Print it for a sentence.

    Attributes
    ----------
    found : bool
        Whether the edit reaches `target`.
    text, edits, edited
        The text as it was, the changes to it, and the text that they give.
    predicted, target : str
        The class of the text as it was, and the class that you asked for, or else the edited text's likeliest other.
    probability : float
        That of `target` on the edited text.
    queries, word_queries : int
        How many whole texts the model was sent, and how many single words besides.
    alternatives : sequence of Counterfactual
        Up to three other edits that the search saw change the decision.
    reason : str or None
        Why no edit was found: "budget" if the queries ran out, "exhausted" if the edits to try did, and "unstable" if
        the model did not repeat its answer.
    notes : sequence of str
        Caveats, each of which was also issued as a warning.
    labels_only : bool
        Whether the model gave only 0 and 1, so that `probability` says nothing of how sure it is.
    """

    found: bool
    text: Text
    edited: Text
    edits: Sequence[Edit]
    predicted: str
    target: str
    probability: float
    queries: int
    word_queries: int = field(repr=False)
    alternatives: Sequence["Counterfactual"] = field(default=(), repr=False)
    reason: Reason | None = None
    notes: Sequence[str] = field(default=(), repr=False)
    labels_only: bool = field(default=False, repr=False)

    def __str__(self) -> str:
        edits = describe_edits(self.edits) if self.edits else ""
        if not self.found:
            nearest = f"The nearest try has {edits}. " if edits else ""
            queries = f"{self.queries + self.word_queries:,} queries to the model"
            return printable(f"No counterfactual was found in {queries}. {nearest}{_REASONS[self.reason or 'budget']}")
        answer = class_name(self.target) + ("" if self.labels_only else f" ({percent(self.probability)})")
        if not edits:
            return printable(f"The model says {answer} already.")
        return printable(f"With {edits}, the model says {answer} instead of {class_name(self.predicted)}.")

    def to_dict(self) -> dict[str, Any]:
        """Plain data that JSON can hold."""
        return vars(self) | {
            "edits": [edit._asdict() for edit in self.edits],
            "alternatives": [alternative.to_dict() for alternative in self.alternatives],
            "notes": list(self.notes),
        }

    def to_html(self) -> str:
        """The text with its edits marked, as a fragment that brings its style with it."""
        # Here and below, so that the search does not wait for pandas and jinja2.
        from whyword.display.document import render_fragment

        return render_fragment(as_blocks(self))

    def _repr_html_(self) -> str:
        return self.to_html()


def as_blocks(result: Counterfactual) -> list["Block"]:
    """Lay out the result for a page or a notebook: its sentence, the marked text, alternatives and notes."""
    from whyword.display.blocks import Difference, Paragraph

    return [
        Paragraph(str(result)),
        Difference(result.text, result.edits, whole=True),
        *(Paragraph(f"Or: {alternative}") for alternative in result.alternatives),
        *(Paragraph(note, tone="quiet") for note in result.notes),
    ]
