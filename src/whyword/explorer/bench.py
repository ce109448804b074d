"""The answers about typed texts. Each is kept under its whole question, so none is ever shown for another text."""

import threading
from collections.abc import Sequence
from itertools import product, starmap
from typing import Any, Literal

from msgspec import Struct

from whyword.errors import WhywordError, describe_error
from whyword.explorer import answers
from whyword.explorer.scheduler import Job, Scheduler, Urgency
from whyword.explorer.similar import TrainingIndex
from whyword.models.contract import Model
from whyword.querying.querier import Querier
from whyword.text.units import Text, is_blank, segments

# Beyond some ten thousand words, a browser is slow to draw them and nobody reads their colours.
_MAX_CHARACTERS = 50_000
# Enough to go back a few texts, or to reload the page, without asking again, which may cost money.
_MAX_ANSWERS = 100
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


class Bench:
    """Says which questions a screen still has, and answers them."""

    def __init__(
        self, models: Sequence[Model], scheduler: Scheduler, training: TrainingIndex | None, masked_model: str | None
    ) -> None:
        self.answers: dict[Question, Any] = {}
        self.failures: dict[Question, str] = {}
        self._models = models
        self._scheduler = scheduler
        self._training = training
        self._masked_model = masked_model
        # Two searches at once would each load the masked model.
        self._flipping = threading.Lock()

    def open_questions(self, screen: Screen) -> list[Question]:
        """List those to ask now. The prediction comes first, and then one question of each sort at a time."""
        typed = [] if is_blank(screen.text) else [screen.text]
        if predictions := self._missing(screen, ["predict"], typed):
            return predictions
        # A text that its model cannot even predict is not explained.
        explanations = [
            question
            for question in self._missing(screen, ["quick", "better"], [*typed, *screen.pins])
            if Question("predict", question.text, question.model) not in self.failures
        ]
        similar = self._missing(screen, ["similar"], typed) if self._training and self._training.is_ready else []
        return [
            *explanations[:1],
            *self._missing(screen, ["flip"], typed)[:1],
            *self._missing(screen, ["stress"], typed)[:1],
            *[question for question in similar if question.model == 0],
        ]

    def answer(self, question: Question, job: Job) -> None:
        job.urgency = Urgency.PREDICTION if question.kind == "predict" else Urgency.REQUEST
        model = self._scheduler.model_for(job, self._models[question.model])
        try:
            with self._scheduler.running(job):
                self.answers[question] = self._ask(model, question)
        except Exception as error:
            self.failures[question] = describe_error(error)

    def forget_old_answers(self, screen: Screen) -> None:
        for kept in (self.answers, self.failures):
            for question in list(kept)[:-_MAX_ANSWERS]:
                if question.text not in (screen.text, *screen.pins):
                    kept.pop(question, None)

    def _missing(self, screen: Screen, kinds: Sequence[Kind], texts: Sequence[Text]) -> list[Question]:
        wanted = [kind for kind in kinds if kind in screen.wanted]
        questions = starmap(screen.question, product(wanted, texts, range(len(self._models))))
        return [question for question in questions if question not in self.answers and question not in self.failures]

    def _ask(self, model: Model, question: Question) -> Any:
        text, target = question.text, question.target
        if (length := sum(map(len, segments(text)))) > _MAX_CHARACTERS:
            raise WhywordError(
                f"This text has {length:,} characters, and the page takes up to {_MAX_CHARACTERS:,}. Shorten it, or "
                "use whyword explain --file."
            )
        match question.kind:
            case "predict":
                return answers.decide_one(Querier(model), text)
            case "quick" | "better":
                prediction = self.answers.get(Question("predict", text, question.model))
                return answers.explain(model, text, target, prediction, quickly=question.kind == "quick")
            case "stress":
                return answers.stress(model, text)
            case "flip":
                with self._flipping:
                    return answers.flip(model, text, target, self._masked_model)
            case "similar":
                return self._training.nearest(text) if self._training else []
