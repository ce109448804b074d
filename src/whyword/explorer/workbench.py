"""The models, the data and the audit behind one page. Each public method answers one of its routes."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TypeVar

from whyword.data.reader import Dataset
from whyword.display.wording import plural
from whyword.errors import WhywordError
from whyword.explorer import answers, what_if
from whyword.explorer.filling import Filler
from whyword.explorer.labelling import Labelling
from whyword.explorer.messages import MAX_CHARACTERS, AboutText, Question, RowChoice, RowFilter, View
from whyword.explorer.open_audit import OpenAudit
from whyword.explorer.rows import ROWS_PER_PAGE, Rows
from whyword.explorer.scheduler import Job, Scheduler, Urgency
from whyword.explorer.similar import TrainingIndex
from whyword.models.contract import Capability, Model
from whyword.models.options import MASKED_MODEL
from whyword.querying.outcomes import outcomes_of
from whyword.querying.predictor import match_columns
from whyword.querying.querier import Querier
from whyword.querying.settings import DEFAULT_BUDGET
from whyword.text.units import Text

Part = TypeVar("Part")

# A function shows its classes on one of so many texts, spread over the data. Looking through all would delay the page.
_TRIAL_TEXTS = 100


@dataclass(frozen=True, kw_only=True)
class Sources:
    """What the command line names. The second of `models` is that of --against."""

    models: Sequence[Model]
    data: Dataset | None = None
    audit: OpenAudit | None = None
    training: Dataset | None = None
    label_map: Mapping[str, str] | None = None
    masked_model: str | None = MASKED_MODEL


class Workbench:
    """Answers the page's requests. It keeps no answer about a typed text, since the page does."""

    def __init__(self, sources: Sources) -> None:
        self.scheduler = Scheduler()
        self._models = sources.models
        self._first = sources.models[0]
        self._is_paid = any(model.path == "server" for model in self._models)
        self._audit = sources.audit
        self._labelling = Labelling(sources.audit.folder) if sources.audit else None
        self._masked_model = sources.masked_model
        # Two searches at once would each load the masked model.
        self._flipping = threading.Lock()
        self._rows: Rows | None = None
        self._filler: Filler | None = None
        self._training: TrainingIndex | None = None
        self._has_started = threading.Lock()
        self._open(sources)

    def close(self) -> None:
        self.scheduler.close()

    @property
    def audit(self) -> OpenAudit:
        return _given(self._audit, "--audit")

    @property
    def labelling(self) -> Labelling:
        return _given(self._labelling, "--audit")

    def overview(self) -> View:
        return {
            "models": [model.name for model in self._models],
            "classes": self._first.classes,
            "isRegression": self._first.outputs.regression,
            "isPaid": self._is_paid,
            "budget": DEFAULT_BUDGET,
            "maxCharacters": MAX_CHARACTERS,
            "hasPairs": self._rows is not None and not isinstance(self._rows.texts[0], str),
            "takesPairs": self._takes_pairs(),
            "data": self._rows.overview() if self._rows else None,
            "hasAudit": self._audit is not None,
            "hasLiveTexts": self._labelling is not None and self._labelling.has_texts,
            "hasTraining": self._training is not None,
        }

    def status(self) -> View:
        """Report progress. The first call starts the background work, which would otherwise slow the page's opening."""
        if self._has_started.acquire(blocking=False):
            self._start_background_work()
        # Two models behind a server share one count.
        return {
            "requests": max(model.requests_sent for model in self._models),
            "filling": self._filler.progress() if self._filler else None,
            "isTrainingRead": bool(self._training and self._training.is_ready),
        }

    def predict(self, question: Question, job: Job) -> View:
        job.urgency = Urgency.PREDICTION
        with self._model_for(question, job) as model:
            return answers.prediction_view(model, question.text, self._first.classes)

    def explain(self, question: Question, job: Job) -> View:
        with self._model_for(question, job) as model:
            return answers.explanation_view(model, question.text, question.target, question.stage, self._first.classes)

    def flip(self, question: Question, job: Job) -> View:
        with self._flipping, self._model_for(question, job) as model:
            return what_if.flips_view(model, question.text, question.target, self._masked_model)

    def stress(self, question: Question, job: Job) -> View:
        with self._model_for(question, job) as model:
            return what_if.stress_view(model, question.text)

    def similar(self, request: AboutText) -> View:
        return {"texts": _given(self._training, "--train").nearest(request.text)}

    def row(self, choice: RowChoice) -> View:
        return _given(self._rows, "DATA").whole(choice.index)

    def rows(self, wanted: RowFilter) -> View:
        """Return one page of the data's rows that match the filter."""
        rows = _given(self._rows, "DATA")
        among, marks = (None, []) if wanted.problem is None else self.audit.texts_behind(wanted.problem)
        matching = rows.matching(wanted, among)
        page_count = max(-(-len(matching) // ROWS_PER_PAGE), 1)
        page = min(max(wanted.page, 0), page_count - 1)
        shown = matching[page * ROWS_PER_PAGE :][:ROWS_PER_PAGE].tolist()
        _given(self._filler, "DATA").shown = shown
        missing = among.difference(rows.texts) if among else ()
        return {
            "count": len(matching),
            "page": page,
            "pageCount": page_count,
            "rows": [rows.summary(index, [wanted.search, *marks], wanted.column) for index in shown],
            "values": rows.common_values(wanted.column) if wanted.column else [],
            "note": f"This data lacks {plural(len(missing), 'text')} of this problem." if missing else "",
        }

    def predict_rows(self, wanted: RowFilter, job: Job) -> View:
        """Predict the rows of one page, for a paid model, whose rows are not predicted in the background."""
        with self.scheduler.running(job):
            models = [self.scheduler.model_for(job, model) for model in self._models]
            _given(self._filler, "DATA").predict([row["index"] for row in self.rows(wanted)["rows"]], models)
        return self.rows(wanted)

    def _start_background_work(self) -> None:
        if self._filler and not self._is_paid:
            self._filler.start()
        if self._training:
            self._training.start()

    def _takes_pairs(self) -> bool:
        """Try the model on a pair of texts. A paid model is not tried, and refuses a pair itself."""
        if self._is_paid:
            return True
        with suppress(WhywordError), self.scheduler.running(Job()) as job:
            answers.decide_one(Querier(self.scheduler.model_for(job, self._first)), ("A text.", "Another text."))
            return True
        return False

    @contextmanager
    def _model_for(self, question: Question, job: Job) -> Iterator[Model]:
        if not 0 <= question.model < len(self._models):
            raise WhywordError(f"There is no model {question.model}.")
        with self.scheduler.running(job):
            yield self.scheduler.model_for(job, self._models[question.model])

    def _open(self, sources: Sources) -> None:
        data = sources.data or (sources.audit.as_data() if sources.audit else None)
        labelled = data or sources.training
        for model in self._models:
            model.expect_labels((labelled.labels or ()) if labelled else ())
            self._warm_up(self.scheduler.model_for(Job(), model), labelled.texts if labelled else [])
        self._check_classes()
        if data and data.texts:
            self._rows = Rows(data, sources.models, sources.label_map)
            self._filler = Filler(self._rows, self._models, self.scheduler)
        if sources.training:
            self._training = TrainingIndex(sources.training, self._first, sources.label_map)

    def _warm_up(self, model: Model, texts: Sequence[Text]) -> None:
        """Let a function show its classes by answering, and try a network out before its first gradient."""
        if not model.classes and texts:
            Querier(model).discover_classes(texts[:: len(texts) // _TRIAL_TEXTS + 1])
        model.has(Capability.GATES)

    def _check_classes(self) -> None:
        if not all(model.classes for model in self._models):
            return
        for model in self._models[1:]:
            match_columns(model, outcomes_of(self._first))
        if self._audit and self._audit.header:
            try:
                match_columns(self._first, self._audit.header.to_outcomes())
            except WhywordError as error:
                raise WhywordError(f"The audit in {self._audit.folder} is of another kind of model. {error}") from None


def _given(part: Part | None, argument: str) -> Part:
    if part is None:
        raise WhywordError(f"This needs {argument} on the command line.")
    return part
