"""What the page sends. These are private to it, and may change in any release."""

from typing import Literal

from msgspec import Struct

from whyword.text.units import Text

# "quick" and "better" are the two explanations of a text.
Kind = Literal["predict", "quick", "better", "flip", "stress", "similar"]


class Question(Struct, frozen=True):
    """`model` is 0, or 1 for that of --against. Without a `target`, the predicted class is meant."""

    kind: Kind
    text: Text
    model: int = 0
    target: str | None = None


class Screen(Struct):
    """The typed text, the user's choices around it, and the kinds of question that may be asked."""

    text: Text
    pins: list[Text] = []
    target: str | None = None
    row: int | None = None
    wanted: list[Kind] = []

    def question(self, kind: Kind, text: Text, model: int = 0) -> Question:
        has_target = kind in ("quick", "better", "flip")
        return Question(kind, text, model, self.target if has_target else None)


class WordEdit(Struct):
    """An empty `replacement` removes the word. The span counts code points, as the server gave it."""

    text: Text
    span: tuple[int, int, int]
    replacement: str


class RowFilter(Struct):
    """An empty field lets every row pass. `problem` is a place in the audit's list, and `row` is the open one."""

    search: str = ""
    outcome: Literal["", "wrong", "right", "regressed", "fixed", "disagree"] = ""
    label: str = ""
    predicted: str = ""
    column: str = ""
    value: str = ""
    problem: str = ""
    page: int = 0
    row: int | None = None


class Judgement(Struct):
    """A `verdict` of None takes an earlier one back."""

    feature: str
    verdict: Literal["accept", "reject"] | None


class RequiredCase(Struct):
    """`labels` has one class, or any number of independent labels. None takes the case out."""

    text: Text
    labels: list[str] | None


class LiveAnswer(Struct):
    """A live text as the page showed it, and the answer to store. None takes an answer back."""

    row: int
    text: Text
    label: str | None
