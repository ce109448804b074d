"""`counterfactual`, and what it returns."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from whyword.counterfactuals.goal import Goal
from whyword.counterfactuals.search import EditSearch
from whyword.display.progress import progress_if_slow
from whyword.errors import TextError, WhywordError, check_count, warn
from whyword.models.contract import Model
from whyword.models.loading import load
from whyword.models.options import MASKED_MODEL
from whyword.querying.settings import DEFAULT_BUDGET, MAX_BUDGET
from whyword.querying.sides import sides_of
from whyword.querying.subject import Subject
from whyword.text.edits import Edit, apply_edits
from whyword.text.units import Text, check_text


@dataclass(frozen=True, kw_only=True)
class Counterfactual:
    """`edits`, applied to `text`, give `edited`. Unless one was `found`, that is the nearest try.

    `probability` is that of `target` on the edited text, and `predicted` the class of the text as it was.
    `queries` counts whole texts, and `word_queries` the single words that were asked besides.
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
        chance = f"probability {self.probability:.3f}"
        if self.found and not self.edits:
            return f"The model says {self.target} already ({chance})."
        changes = ", ".join(
            f'"{edit.new.strip()}" for "{edit.old}"' if edit.new else f'no "{edit.old.strip()}"' for edit in self.edits
        )
        if self.found:
            return f"With {changes}, the model would say {self.target} ({chance}) instead of {self.predicted}."
        nearest = f"The nearest try has {changes}, and leaves" if self.edits else "Nothing that was tried raised"
        return (
            f"No edit that changes {self.predicted} to {self.target} was found in {self.queries + self.word_queries:,} "
            f"queries. {nearest} {self.target} {'at' if self.edits else 'above'} {chance}. "
            "A larger budget may find one."
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain data that JSON can hold."""
        return vars(self) | {"edits": [edit._asdict() for edit in self.edits]}

    def to_html(self) -> str:
        """The text with its edits marked, as a fragment that brings its own style."""
        # Here, so that the search does not wait for pandas and jinja2.
        from whyword.display.blocks import Difference, Paragraph
        from whyword.display.document import render_fragment

        return render_fragment([Paragraph(str(self)), Difference(self.text, self.edits, whole=True)])

    def _repr_html_(self) -> str:
        return self.to_html()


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
    """Find the smallest fluent edit that gives the class `target`, or any other than the predicted one.

    `budget` is the most queries, of whole texts and single words together. `masked_model` is the hub id or folder
    of the model that proposes words. With None, words are only deleted, and nothing is downloaded.
    """
    text = check_text(text)
    check_count("budget", budget, 2, MAX_BUDGET)
    check_count("seed", seed, 0)
    model = load(model)
    if progress:
        model.announce(budget)
    source = None if masked_model is None else os.fspath(masked_model)
    with progress_if_slow("Looking for a counterfactual", progress):
        return find_counterfactual(model, text, target, int(budget), int(seed), source)


def find_counterfactual(
    model: Model, text: Text, target: str | int | None, budget: int, seed: int, source: str | None
) -> Counterfactual:
    if model.outputs.regression:
        raise WhywordError("A counterfactual needs classes to change between, and this model is a regression.")
    reading = model.read(text, "words")
    if not any(word[:1].isalnum() for word in reading.words):
        raise TextError(f"The text {str(text)[:40]!r} has no words that the model sees, so there is nothing to edit.")
    learning = not model.classes
    if learning:
        model.predict([text])
    subject = Subject(model, sides_of(model))
    goal = Goal(subject, text, None if target is None else model.column(target))
    for caveat in subject.caveats([text]):
        warn(caveat)
    masked = None
    if source is not None and not goal.nearness([text])[1][0]:
        from whyword.models.masked import load_masked_model

        masked = load_masked_model(source)
    search = EditSearch(goal, text, masked, budget - learning, seed)
    search.run()
    edited = apply_edits(text, search.edits)
    # Asked anew and alone, as the user would.
    found, name, probability = goal.outcome((Subject(model, subject.sides) if search.edits else subject).ask([edited]))
    return Counterfactual(
        found=found,
        text=text,
        edited=edited,
        edits=sorted(search.edits, key=lambda edit: (edit.segment, edit.start)),
        predicted=goal.start,
        target=name,
        probability=probability,
        queries=search.queries + learning + bool(search.edits),
        word_queries=search.word_queries,
    )
