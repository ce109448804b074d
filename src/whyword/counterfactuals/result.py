"""What `counterfactual` returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from whyword.text.edits import Edit
from whyword.text.units import Text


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
        The class of the text as it was, and the class that the edit aims at.
    probability : float
        That of `target` on the edited text.
    queries, word_queries : int
        How many whole texts the model was sent, and how many single words besides.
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

    def __str__(self) -> str:
        probability = f"probability {self.probability:.3f}"
        changes = ", ".join(map(_describe_edit, self.edits))
        if self.found and not self.edits:
            return f"The model says {self.target} already ({probability})."
        if self.found:
            return f"With {changes}, the model would say {self.target} ({probability}) instead of {self.predicted}."
        if self.edits:
            nearest = f"The nearest try has {changes}, and leaves {self.target} at {probability}."
        else:
            nearest = f"Nothing that was tried raised {self.target} above {probability}."
        return (
            f"No edit that changes {self.predicted} to {self.target} was found in {self.queries + self.word_queries:,} "
            f"queries. {nearest} A larger budget may find one."
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain data that JSON can hold."""
        return vars(self) | {"edits": [edit._asdict() for edit in self.edits]}

    def to_html(self) -> str:
        """The text with its edits marked, as a fragment that brings its style with it."""
        # Here, so that the search does not wait for pandas and jinja2.
        from whyword.display.blocks import Difference, Paragraph
        from whyword.display.document import render_fragment

        return render_fragment([Paragraph(str(self)), Difference(self.text, self.edits, whole=True)])

    def _repr_html_(self) -> str:
        return self.to_html()


def _describe_edit(edit: Edit) -> str:
    if edit.new:
        return f'"{edit.new.strip()}" for "{edit.old}"'
    return f'no "{edit.old.strip()}"'
