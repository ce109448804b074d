"""What the page sends. These are private to it, and may change in any release."""

from typing import Any, Literal

from msgspec import Struct

from whyword.errors import WhywordError
from whyword.text.units import segments

# Beyond some ten thousand words, a browser is slow to draw them and nobody reads their colours.
MAX_CHARACTERS = 50_000

View = dict[str, Any]
Stage = Literal["quick", "better"]


class AboutText(Struct):
    text: str | tuple[str, str]

    def __post_init__(self) -> None:
        length = sum(map(len, segments(self.text)))
        if length > MAX_CHARACTERS:
            raise WhywordError(
                f"This text has {length:,} characters, and the page takes up to {MAX_CHARACTERS:,}. Shorten it, or "
                "use whyword explain --file."
            )


class Question(AboutText):
    """`model` is 0, or 1 for that of --against. Without a `target`, the predicted class is meant."""

    model: int = 0
    target: str | None = None
    stage: Stage = "quick"


class WordEdit(AboutText):
    """An empty `replacement` removes the word. The span counts code points, as the server gave it."""

    span: tuple[int, int, int]
    replacement: str


class TwoWordings(Struct):
    """Each as `Explanation.to_dict()`."""

    before: View
    after: View


class RowFilter(Struct):
    """An empty field lets every row pass. `problem` is a place in the audit's list."""

    search: str = ""
    outcome: Literal["", "wrong", "right", "regressed", "fixed", "disagree"] = ""
    label: str = ""
    predicted: str = ""
    column: str = ""
    value: str = ""
    problem: int | None = None
    page: int = 0


class RowChoice(Struct):
    index: int


class Judgement(Struct):
    """A `verdict` of None takes an earlier one back."""

    feature: str
    verdict: Literal["accept", "reject"] | None


class RequiredCase(AboutText):
    """`labels` has one class, or any number of independent labels. None takes the case out."""

    labels: list[str] | None


class Nothing(Struct):
    pass


class LiveAnswer(Struct):
    """A live text as the page showed it, and the answer to store. None takes an answer back."""

    row: int
    text: str | tuple[str, str]
    label: str | None
