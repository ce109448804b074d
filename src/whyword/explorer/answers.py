"""A model's prediction and explanation for one text, in the form that the page draws."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from whyword.arrays import Floats, Masks
from whyword.display.answers import class_name, name_classes, percent
from whyword.display.colours import CLASS_COLOURS, TargetColours, class_colours, css
from whyword.display.highlighting import UNSEEN, split_by_edits, split_by_units
from whyword.display.reasons import plain_reason
from whyword.display.wording import format_number, replace_undrawable
from whyword.display.wordings import describe_change
from whyword.errors import TextError, check_choice
from whyword.explainers.contract import MethodLike
from whyword.explainers.focus import Focus
from whyword.explainers.gates import Gates
from whyword.explanations.api import explain_text
from whyword.explorer.messages import Stage, TwoWordings, View, WordEdit
from whyword.models.contract import Capability, Model
from whyword.querying.querier import Querier
from whyword.querying.settings import ProbeSettings
from whyword.text.deletion import deletions
from whyword.text.edits import Edit, apply_edits
from whyword.text.units import Span, Text, slice_of, split_spans

# Omission costs a query a word. Beyond this many words, a short pass of focus comes first instead.
_MAX_OMITTED_WORDS = 200
_QUICK_FOCUS_QUERIES = 60
# Half of the passes that `auto` takes. A plain gradient costs as much, but is no better than chance on a transformer.
_QUICK_GATE_POINTS = 1
# A shortened text shows only its first few edits, so one with more than this is shown whole.
_MAX_EDITS_IN_EXCERPT = 3


class Decision(NamedTuple):
    """The classes that a model gives a text, and its probability or value for every class."""

    decided: Masks
    values: Floats

    def name(self, model: Model) -> str:
        if model.outputs.regression:
            return ", ".join(map(format_number, self.values))
        return name_classes(model.classes[column] for column in np.flatnonzero(self.decided))

    def describe(self, model: Model) -> str:
        """Name the decision with its probability, as in "spam (93%)"."""
        certainty = self.certainty(model)
        return f"{self.name(model)} ({certainty})" if certainty else self.name(model)

    def certainty(self, model: Model) -> str:
        """Format the decision's probability. It is empty where no single one goes with the decision."""
        if model.outputs.regression or model.labels_only or self.decided.sum() != 1:
            return ""
        return percent(float(self.values[self.decided][0]))


def decide(querier: Querier, texts: Sequence[Text]) -> list[Decision | None]:
    """Return the model's decision for each text, or None for a text on which it fails."""
    answers = querier.answer(texts)
    with np.errstate(invalid="ignore"):
        values = querier.model.outputs.values(answers.raw)
    rows = zip(answers.decided, values, answers.failed, strict=True)
    return [None if failed else Decision(decided, row_values) for decided, row_values, failed in rows]


def decide_one(querier: Querier, text: Text) -> Decision:
    (decision,) = decide(querier, [text])
    if decision is None:
        raise TextError(querier.failures[0])
    return decision


def spelling_in(classes: Sequence[str], name: str) -> str:
    """Find the name among the classes, which another model may spell in another case."""
    if name in classes:
        return name
    return next((known for known in classes if known.casefold() == name.casefold()), name)


def column_of(model: Model, name: str) -> int:
    check_choice("class", spelling_in(model.classes, name), model.classes)
    return model.classes.index(spelling_in(model.classes, name))


def prediction_view(model: Model, text: Text, palette: Sequence[str]) -> View:
    """Predict a text, with a bar for each likely class. Classes take their colours in the order of `palette`."""
    decision = decide_one(Querier(model), text)
    bars = []
    if not model.outputs.regression and not model.labels_only:
        likeliest = np.argsort(-decision.values, kind="stable")[: len(CLASS_COLOURS)].tolist()
        # While all classes fit, they keep their places as the text changes.
        shown = likeliest if len(model.classes) > len(CLASS_COLOURS) else sorted(likeliest)
        bars = [_bar(model, decision, column, palette) for column in shown]
    return {
        "decision": decision.name(model),
        "certainty": decision.certainty(model),
        "decided": [model.classes[column] for column in np.flatnonzero(decision.decided)],
        "bars": bars,
        "classes": model.classes,
    }


def explanation_view(model: Model, text: Text, target: str | None, stage: Stage, palette: Sequence[str]) -> View:
    """Explain one text, quickly or in full as `stage` says, and return what the page needs to draw it."""
    method = _quick_method(model, text) if stage == "quick" else "auto"
    if target is not None and not model.classes:
        decide_one(Querier(model), text)
    column = None if target is None else column_of(model, target)
    # Testing the reason would take longer than the quick gates themselves.
    has_reason = not isinstance(method, Gates)
    record = explain_text(model, text, method, ProbeSettings(target=column), tests_reason=has_reason).to_dict()
    colours = _colours(model, record["target"], palette)
    return {
        "record": record,
        "reason": plain_reason(record) if has_reason else "The reason follows with the better method.",
        "method": record["details"].get("method") or record["method"],
        "cost": f"{record['queries']:,} {'query' if record['queries'] == 1 else 'queries'}",
        "words": _shaded_words(record),
        "supports": css(colours.supporting),
        "opposes": colours.opposing and css(colours.opposing),
        "key": _key(model, record["target"]),
    }


def change_view(wordings: TwoWordings) -> View:
    return {"sentence": describe_change(wordings.before, wordings.after)}


def edited_view(request: WordEdit) -> View:
    span = Span(*request.span)
    (edit,) = deletions(request.text, [span])
    if request.replacement:
        edit = Edit(span.start, span.end, slice_of(request.text, span), request.replacement, span.segment)
    return {"text": apply_edits(request.text, [edit])}


def difference_view(text: Text, edits: Sequence[Edit]) -> list[list[tuple[str, str]]]:
    """Split each text of a pair into stretches, each marked as "same", "old" or "new"."""
    differences = split_by_edits(text, edits, whole=len(edits) > _MAX_EDITS_IN_EXCERPT)
    return [[(replace_undrawable(piece.text), piece.kind) for piece in pieces] for pieces in differences]


def _quick_method(model: Model, text: Text) -> MethodLike:
    if model.has(Capability.GATES):
        return Gates(points=_QUICK_GATE_POINTS)
    if model.has(Capability.GRADIENTS):
        return "gradient_x_input"
    if len(split_spans(text, "words")) <= _MAX_OMITTED_WORDS:
        return "omission"
    return Focus(budget=_QUICK_FOCUS_QUERIES)


def _bar(model: Model, decision: Decision, column: int, palette: Sequence[str]) -> View:
    name, share = model.classes[column], float(decision.values[column])
    is_decided = bool(decision.decided[column])
    has_colour = is_decided or len(model.classes) <= len(CLASS_COLOURS)
    colour = _colours(model, name, palette).supporting if has_colour else None
    return {
        "name": class_name(name),
        "share": share,
        "text": percent(share),
        "isDecided": is_decided,
        "colour": css(colour),
    }


def _colours(model: Model, target: str, palette: Sequence[str]) -> TargetColours:
    classes = palette if spelling_in(palette, target) in palette else model.classes
    name = spelling_in(classes, target)
    return class_colours(classes, model.outputs.kind, [name]).by_target[name]


def _key(model: Model, target: str) -> tuple[str, str]:
    """Say what the supporting and the opposing colour stand for."""
    if model.outputs.regression:
        return "raises the value", "lowers it"
    others = [name for name in model.classes if name != target]
    has_one_rival = len(others) == 1 and not model.outputs.multilabel
    return f"for {class_name(target)}", f"for {class_name(others[0])}" if has_one_rival else "against it"


def _shaded_words(record: View) -> list[list[View]]:
    """Split the text into stretches, so that the script never counts characters: it would count an emoji as two."""
    largest = max(map(abs, record["scores"]), default=0) or 1
    parts = []
    for pieces in split_by_units(record):
        words: list[View] = []
        for piece in pieces:
            word: View = {"text": replace_undrawable(piece.text)}
            if piece.unit == UNSEEN:
                word["isUnseen"] = True
            elif piece.unit is not None:
                score = record["scores"][piece.unit]
                word |= {"span": record["spans"][piece.unit][0], "score": f"{score:+.3g}"}
                word["strength"] = round(score / largest, 2)
            words.append(word)
        parts.append(words)
    return parts
