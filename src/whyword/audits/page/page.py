"""An audit's page, in the order of its reader's questions."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from whyword.audits import mistakes
from whyword.audits.changes import Change, Changes
from whyword.audits.inquiry import Inquiry
from whyword.audits.mistakes import Kind
from whyword.audits.page import evidence, sentences
from whyword.audits.reliance import Reliance
from whyword.audits.slices import Slice
from whyword.display.blocks import Block, Bullets, Columns, Difference, Folded, Heading, Numbered, Paragraph, Table
from whyword.display.document import render_page
from whyword.display.wording import plural
from whyword.models.options import MASKED_MODEL

_FIRST_ROWS = 10
_WIDEST_MATRIX = 8


def page(found: Inquiry) -> str:
    said = [Folded(own.sentence, list(_evidence(found, own.about))) for own in sentences.findings(found)]
    blocks = [
        Paragraph("This page shows what the model leans on and where it fails. Open a finding for its evidence."),
        *(Paragraph(remark, tone="warning") for remark in sentences.warnings(found)),
        Heading("Findings"),
        Numbered(said),
        Paragraph(sentences.scope(found)[0], tone="quiet"),
        *_reliance(found),
        *_mistakes(found),
        *(_changes(found, found.changes) if found.changes else ()),
        Heading("What was tested"),
        Bullets(sentences.scope(found)[1:]),
    ]
    against = "".join(f" · against {name}" for name in found.models[1:])
    return render_page(
        f"Audit of {found.models[0]}", blocks, subtitle=plural(len(found.corpus.texts), "text") + against
    )


def _evidence(found: Inquiry, about: object) -> Iterator[Block]:
    match about:
        case Reliance():
            yield from evidence.of_pattern(found, about)
        case Slice():
            yield from evidence.of_mistakes(found, about.wrong)
        case Kind():
            yield from evidence.of_mistakes(found, about.rows)
        case Change():
            yield from evidence.of_change(found, about)
        case Changes():
            yield from evidence.of_disagreements(found, about.disagreeing)
        case _:
            yield Bullets(sentences.scope(found)[1:])


def _reliance(found: Inquiry) -> Iterator[Block]:
    yield Heading("What it leans on")
    by = "predictions" if found.corpus.labels is None else "labels"
    measure = "the output" if found.sides.regression else "that class's probability"
    neutral = f', beyond that from the neutral word "{found.neutral}"' if found.neutral else ""
    yield Paragraph("A pattern is a word, a phrase, or a shape such as [URL]. Each was tested in two ways.")
    yield Bullets(
        [
            f"Removed: the mean loss in {measure} when the pattern is taken out of texts that hold it.",
            f"Inserted: the mean gain when it is put into texts of other classes{neutral}.",
            f"Association: how closely it goes with its class in the {by}, from 0 (not at all) to 1 (always).",
            "Used: yes if either test moves the model clearly, no if both are shown to do next to nothing.",
        ]
    )
    if found.sides.regression:
        middle = ", ".join(f"{value:.3g}" for value in np.ravel(found.sides.middle))
        yield Paragraph(f"This model is a regression. A value counts as high above {middle}.", tone="quiet")
    first, others = found.reliance[:_FIRST_ROWS], found.reliance[_FIRST_ROWS:]
    yield _patterns(found, first, "The weightiest patterns")
    if others:
        yield Folded(f"The other {plural(len(others), 'pattern')}", [_patterns(found, others)])
    examples = [
        block
        for own in first
        if own.used == "yes"
        for block in (Heading(own.name, 3), *evidence.of_pattern(found, own))
    ]
    if examples:
        yield Folded("Examples, before and after", examples)
    if found.leaks:
        yield Heading("Leaks in the data", 3)
        yield Paragraph("These give the label away, though this model was not seen to use them. The next one may.")
        yield _patterns(found, found.leaks[:_FIRST_ROWS])


def _patterns(found: Inquiry, shown: Sequence[Reliance], caption: str = "") -> Table:
    rows = [
        (
            *(own.name, found.sides.names[own.cue.side], len(own.cue.rows), own.cue.association),
            *(own.removed.gain, own.inserted.gain, own.used),
        )
        for own in shown
    ]
    columns = ["Pattern", "Class", "Texts", "Association", "Removed", "Inserted", "Used"]
    return Table(pd.DataFrame(rows, columns=columns, dtype=object), caption)


def _mistakes(found: Inquiry) -> Iterator[Block]:
    corpus = found.corpus
    yield Heading("Where it fails")
    if corpus.labels is None:
        yield Paragraph("The texts have no labels, so mistakes were not looked for.")
        return
    yield from map(Paragraph, sentences.accuracy(found))
    yield _confusion(found)
    if not found.kinds:
        return
    yield Heading("Kinds of text with more mistakes", 3)
    rows = [(own.name, own.texts, own.error_rate, own.others_error_rate, own.real) for own in found.slices]
    frame = pd.DataFrame(rows, columns=["Texts with", "Texts", "Wrong", "Others wrong", "Real"], dtype=object)
    yield Paragraph(
        f"Among {plural(len(corpus.index), 'pattern')}, some have more mistakes by luck. "
        "One is real if its excess is too large for that."
    )
    real = sum(own.real for own in found.slices)
    if real:
        yield Table(frame[:real], percent=["Wrong", "Others wrong"])
    else:
        yield Paragraph("None could be shown to be real here. More texts may show one.")
    if len(frame) > real:
        yield Folded("Those that may be luck", [Table(frame[real:], percent=["Wrong", "Others wrong"])])
    yield Heading("The words that push it wrong", 3)
    yield Paragraph(
        "Likely words were taken out of the mistaken texts, one at a time. Push is the mean loss for the wrong class, "
        "and Mended counts the texts that are then right."
    )
    yield Columns([_culprits(found, kind, *own) for kind, own in zip(found.kinds, found.culprits, strict=False)])
    if rarer := len(found.kinds) - len(found.culprits):
        yield Paragraph(f"Not searched: {plural(rarer, 'rarer kind')} of mistake.", tone="quiet")
    if found.remedies:
        yield Heading("What would have made it right", 3)
        yield Paragraph(
            "The smallest edits found for a few mistakes. Struck words are taken out, and boxed words are put in. "
            f"Words are replaced only with a masked model, such as --masked-model {MASKED_MODEL}."
        )
        for row, own in found.remedies.items():
            yield Difference(own.text, own.edits, f"Text {corpus.numbers[row]}. {own}")
    yield Heading("Labels to check", 3)
    sure = list(dict.fromkeys(row for row, _ in mistakes.surest(corpus, found.kinds)))
    yield Paragraph(
        f"The model is sure of another class than the label on {plural(len(sure), 'text')}. "
        + ("Some of those labels may be wrong. The surest come first." if sure else "")
    )
    yield from evidence.of_mistakes(found, sure, _FIRST_ROWS)


def _confusion(found: Inquiry) -> Table:
    counts, names = mistakes.confusion(found.corpus), found.sides.names
    if len(names) <= _WIDEST_MATRIX and found.sides.rivals.sum() == len(names) * (len(names) - 1):
        rows = [(name, *row) for name, row in zip(names, counts.tolist(), strict=True)]
        columns = ["Label", *(f"Predicted {name}" for name in names)]
        return Table(pd.DataFrame(rows, columns=columns, dtype=object), "Texts by label and prediction")
    rows = [(names[own.label], names[own.predicted], len(own.rows)) for own in found.kinds[: 2 * _FIRST_ROWS]]
    return Table(pd.DataFrame(rows, columns=["Label", "Predicted", "Texts"], dtype=object), "The commonest mistakes")


def _culprits(found: Inquiry, kind: Kind, words: Sequence[mistakes.Culprit], searched: int) -> Table:
    label, predicted = found.sides.spoken(kind.label), found.sides.spoken(kind.predicted)
    return Table(
        pd.DataFrame(list(map(tuple, words)), columns=["Word", "Texts", "Push", "Mended"], dtype=object),
        f"Labelled {label}, predicted {predicted}",
        notes=[f"From {searched:,} of {plural(len(kind.rows), 'such mistake')}."],
    )


def _changes(found: Inquiry, changed: Changes) -> Iterator[Block]:
    yield Heading("What changed")
    yield Paragraph(
        f"Before is the model that this one is held against, {found.models[1]}. Both got the same tests. "
        "Each pattern's effect is that of the test in which they differ more, and is real if it is beyond chance. "
        "A change counts only if the odds move the same way as the probability."
    )
    rows = [
        (own.name, found.sides.names[own.cue.side], own.test, own.before.gain, own.after.gain, own.real)
        for own in changed.patterns[:_FIRST_ROWS]
    ]
    frame = pd.DataFrame(rows, columns=["Pattern", "Class", "Test", "Before", "After", "Real"], dtype=object)
    yield Table(frame, "The patterns whose effect changed most")
    listed = {"Texts on which they disagree": changed.disagreeing}
    if found.corpus.labels is not None:
        listed |= {"Mistakes mended": changed.mended, "Mistakes added": changed.added}
    for title, own in listed.items():
        yield Folded(f"{title}: {len(own):,}", list(evidence.of_disagreements(found, own, _FIRST_ROWS)))
