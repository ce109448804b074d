"""The models, the data and the audit behind one page."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress

from whyword.data.reader import Dataset
from whyword.errors import WhywordError
from whyword.explorer.answers import decide_one
from whyword.explorer.bench import Bench
from whyword.explorer.open_audit import OpenAudit
from whyword.explorer.rows import Rows
from whyword.explorer.scheduler import Job, Scheduler, Urgency
from whyword.explorer.similar import TrainingIndex
from whyword.models.contract import Capability, Model
from whyword.models.defaults import MASKED_MODEL
from whyword.querying.outcomes import outcomes_of
from whyword.querying.predictor import match_columns
from whyword.querying.querier import Querier
from whyword.text.units import Text

# A function shows its classes on one of so many texts, spread over the data. Looking through all would delay the page.
_TRIAL_TEXTS = 100


class Workbench:
    """What the command line names, made ready. The second of `models` is that of --against."""

    def __init__(
        self,
        models: Sequence[Model],
        *,
        data: Dataset | None = None,
        audit: OpenAudit | None = None,
        training: Dataset | None = None,
        label_map: Mapping[str, str] | None = None,
        masked_model: str | None = MASKED_MODEL,
    ) -> None:
        self.models = models
        self.audit = audit
        self.scheduler = Scheduler()
        self.is_paid = any(model.path == "server" for model in models)
        data = data or (audit.as_data() if audit else None)
        labelled = data or training
        for model in self.models_for(Job()):
            model.expect_labels((labelled.labels or ()) if labelled else ())
            _warm_up(model, labelled.texts if labelled else [])
        self._check_classes()
        self.rows = Rows(data, models, label_map) if data and data.texts else None
        self.training = TrainingIndex(training, models[0], label_map) if training else None
        self.bench = Bench(models, self.scheduler, self.training, masked_model)
        self._has_started = threading.Lock()

    def models_for(self, job: Job) -> list[Model]:
        return [self.scheduler.model_for(job, model) for model in self.models]

    def start_background_work(self) -> None:
        """Start it, unless that has been done. A paid model's rows are predicted only on request."""
        if not self._has_started.acquire(blocking=False):
            return
        if self.rows and not self.is_paid:
            self.rows.is_filling = True
            threading.Thread(
                target=self.rows.fill, args=[self.models_for(Job(Urgency.BACKGROUND))], daemon=True
            ).start()
        if self.training:
            threading.Thread(target=self.training.build, daemon=True).start()

    def takes_pairs(self) -> bool:
        """Try the model on a pair of texts. A paid model is not tried, and refuses a pair itself."""
        if self.is_paid:
            return True
        with suppress(WhywordError), self.scheduler.running(Job()) as job:
            decide_one(Querier(self.models_for(job)[0]), ("A text.", "Another text."))
            return True
        return False

    def _check_classes(self) -> None:
        if not all(model.classes for model in self.models):
            return
        first, *others = self.models
        for model in others:
            match_columns(model, outcomes_of(first))
        if self.audit and self.audit.header:
            try:
                match_columns(first, self.audit.header.to_outcomes())
            except WhywordError as error:
                raise WhywordError(f"The audit in {self.audit.folder} is of another kind of model. {error}") from None


def _warm_up(model: Model, texts: Sequence[Text]) -> None:
    """Let a function show its classes by answering, and try a network out before its first gradient."""
    if not model.classes and texts:
        Querier(model).discover_classes(texts[:: len(texts) // _TRIAL_TEXTS + 1])
    model.has(Capability.GATES)
