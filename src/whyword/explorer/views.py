"""The answers to the page's requests. Most hold `parts`: HTML, by the id of the element that it goes into."""

import math
from functools import partial
from typing import Any

from markupsafe import Markup
from msgspec import to_builtins

from whyword.audits.live.records import BATCH_SIZE, NONE_OF_THESE, SKIP, distinct
from whyword.display.answers import class_name, describe_change, percent
from whyword.display.colours import CLASS_COLOURS, TargetColours, class_colours
from whyword.display.document import templates_with
from whyword.explorer.answers import spelling_in
from whyword.explorer.bench import Kind, Question, Screen
from whyword.explorer.open_audit import LiveAnswer, OpenAudit
from whyword.explorer.rows import RowFilter, Rows, excerpt
from whyword.explorer.scheduler import Job
from whyword.explorer.workbench import Workbench
from whyword.querying.settings import DEFAULT_BUDGET
from whyword.text.edits import Edit, apply_edits, deletions
from whyword.text.units import Span, Text, is_blank, replace_surrogates, segments, slice_of

View = dict[str, Any]

_ROWS_PER_PAGE = 10


class Views:
    """Each public method but `page` answers the route of its name. The routes' threads may call them at once."""

    def __init__(self, workbench: Workbench) -> None:
        self._workbench = workbench
        self._templates = templates_with("whyword.explorer")
        self._shared = {
            **vars(workbench),
            "budget": DEFAULT_BUDGET,
            "max_bars": len(CLASS_COLOURS),
            "class_name": class_name,
            "percent": percent,
            "colours_for": self._colours_for,
            "describe_change": describe_change,
            "excerpt": excerpt,
            "segments": segments,
        }

    def page(self, name: str) -> str:
        template = self._templates.get_template(name)
        return replace_surrogates(template.render(self._shared, takes_pairs=self._workbench.takes_pairs))

    def status(self) -> View:
        """Report progress. The first call starts the background work, which would otherwise slow the page's opening."""
        self._workbench.start_background_work()
        rows, training = self._workbench.rows, self._workbench.training
        predicted = int(rows.is_asked.sum()) if rows else 0
        view = self._parts("status.html", predicted=predicted)
        return view | {"predicted": predicted, "isTrainingRead": bool(training and training.is_ready)}

    def screen(self, screen: Screen) -> View:
        """Draw what is known about the typed and the pinned texts, and list the questions to ask next."""
        bench, rows = self._workbench.bench, self._workbench.rows
        bench.forget_old_answers(screen)
        # Listed first, so that an answer that arrives meanwhile is drawn or asked again, and never missed.
        questions = bench.open_questions(screen)
        answers, failures = bench.answers.copy(), bench.failures.copy()

        def look_up(kept: dict[Question, Any], kind: Kind, model: int, text: Text = screen.text) -> Any:
            return kept.get(screen.question(kind, text, model))

        # The typed text is a row of the data only until it is edited.
        is_row = rows is not None and screen.row is not None and rows.data.texts[screen.row] == screen.text
        view = self._parts(
            "screen.html",
            screen=screen,
            is_blank=is_blank(screen.text),
            row=screen.row if is_row else None,
            answer=partial(look_up, answers),
            failure=partial(look_up, failures),
        )
        return view | {"questions": to_builtins(questions)}

    def retry(self) -> None:
        self._workbench.bench.failures.clear()

    def ask(self, question: Question, job: Job) -> None:
        self._workbench.bench.answer(question, job)

    def edit(self, text: Text, span: Span, replacement: str) -> View:
        """Replace a word, or remove it if the replacement is empty."""
        (edit,) = deletions(text, [span])
        if replacement:
            edit = Edit(span.start, span.end, slice_of(text, span), replacement, span.segment)
        return {"text": apply_edits(text, [edit])}

    def row(self, rows: Rows, index: int) -> View:
        return {"text": rows.data.texts[index]}

    def rows(self, rows: Rows, wanted: RowFilter) -> View:
        """Draw one page of the data's rows that match the filter."""
        audit = self._workbench.audit
        among, marks = audit.texts_behind(int(wanted.problem)) if audit and wanted.problem else (None, [])
        matching = rows.matching(wanted, among)
        page_count = max(math.ceil(len(matching) / _ROWS_PER_PAGE), 1)
        page = min(wanted.page, page_count - 1)
        rows.shown = shown = matching[page * _ROWS_PER_PAGE :][:_ROWS_PER_PAGE].tolist()
        view = self._parts(
            "rows.html",
            wanted=wanted,
            shown=shown,
            marks=[wanted.search, *marks],
            match_count=len(matching),
            missing_count=len(among.difference(rows.data.texts)) if among else 0,
            page=page,
            page_count=page_count,
        )
        return view | {"shown": shown}

    def predict_rows(self, rows: Rows, indices: list[int], job: Job) -> None:
        with self._workbench.scheduler.running(job):
            rows.predict(indices, self._workbench.models_for(job))

    def audit(self, audit: OpenAudit) -> View:
        audit.reload()
        return self._parts("audit.html")

    def label(self, audit: OpenAudit, answer: LiveAnswer | None) -> View:
        """Store a label, and show the next live text. The model's answer is left out, since it would sway the user."""
        live = audit.label(answer)
        names = {name.casefold() for name in live.header.classes}
        following = next(({"row": one.row, "text": one.text} for one in live.to_label), None)
        view = self._parts(
            "labelling.html",
            classes=live.header.classes,
            others=[answer for answer in (NONE_OF_THESE, SKIP) if answer not in names],
            takes_several=live.header.is_multilabel,
            following=following,
            labelled=len(distinct(one for one in live.sample if one.label)),
            goal=min(BATCH_SIZE, len(distinct(live.sample))),
        )
        return view | {"next": following}

    def _parts(self, template: str, **values: Any) -> View:
        """Each `{% set name %}` block of the template is the part for the element with that id."""
        module = self._templates.get_template(template).make_module(self._shared | values)
        parts = {name.replace("_", "-"): html.strip() for name, html in vars(module).items() if type(html) is Markup}
        return {"parts": parts}

    def _colours_for(self, model: int, target: str) -> TargetColours:
        """Both models take their colours from the order of the first one's classes."""
        first, own = self._workbench.models[0], self._workbench.models[model]
        classes = first.classes if spelling_in(first.classes, target) in first.classes else own.classes
        name = spelling_in(classes, target)
        return class_colours(classes, own.outputs.kind, [name]).by_target[name]
