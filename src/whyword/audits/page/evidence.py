"""The texts behind an audit's findings."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from whyword.audits.changes import Change
from whyword.audits.inquiry import Inquiry
from whyword.audits.page.sentences import quoted
from whyword.audits.page.tables import named
from whyword.audits.reliance import Reliance
from whyword.audits.trials import Effect
from whyword.display.blocks import Block, Difference, Paragraph
from whyword.display.wording import format_number, plural

_EXAMPLES = 3


def of_pattern(found: Inquiry, own: Reliance) -> Iterator[Block]:
    if own.variants:
        variants = ", ".join(quoted(variant.name) for variant in own.variants[:6])
        yield Paragraph(f"It also stands for {variants}, which it overlaps.", tone="quiet")
    yield from _tried(found, own.cue.side, own.removed, "removed")
    yield from _tried(found, own.cue.side, own.inserted, "inserted")


def of_change(found: Inquiry, own: Change) -> Iterator[Block]:
    yield from _tried(found, own.cue.side, own.before, own.test, "Before. ")
    yield from _tried(found, own.cue.side, own.after, own.test, "After. ")


def _tried(found: Inquiry, side: int, effect: Effect, test: str, when: str = "") -> Iterator[Block]:
    measure, texts = found.sides.measure(side), plural(len(effect.rows), "text")
    if not len(effect.rows):
        yield Paragraph(f"{when}There was no text to put it into.")
        return
    deed, change = (f"Taken out of {texts}", -effect.gain) if test == "removed" else (f"Put into {texts}", effect.gain)
    odds = math.exp(np.clip(-effect.logit if test == "removed" else effect.logit, -30, 30))
    factor = "" if found.sides.regression else f" (its odds by a factor of {format_number(odds)})"
    yield Paragraph(
        f"{when}{deed}, it changes {measure} by {format_number(change)} on average{factor}, "
        f"and the decision on {plural(int(effect.flipped.sum()), 'text')}."
    )
    if example := effect.strongest:
        row = found.corpus.numbers[example.row]
        caption = (
            f"The strongest case, text {row}: from {format_number(example.before)} to {format_number(example.after)}."
        )
        yield Difference(example.text, example.edits, caption)


def of_mistakes(found: Inquiry, rows: Iterable[int], most: int = _EXAMPLES) -> Iterator[Block]:
    corpus = found.corpus
    for row in list(rows)[:most]:
        label, predicted = named(found, corpus.truth[row]), named(found, corpus.answers.decided[row])
        sure = corpus.answers.values[row][corpus.answers.decided[row] & ~corpus.truth[row]]
        how_sure = f" ({format_number(sure.max())})" if len(sure) and not found.sides.regression else ""
        caption = f"Text {corpus.numbers[row]}: labelled {label}, predicted {predicted}{how_sure}."
        yield Difference(corpus.texts[row], (), caption)


def of_disagreements(found: Inquiry, rows: Iterable[int], most: int = _EXAMPLES) -> Iterator[Block]:
    corpus, changed = found.corpus, found.changes
    assert changed
    for row in list(rows)[:most]:
        before, after = (named(found, answers.decided[row]) for answers in (changed.before, corpus.answers))
        labelled = corpus.labels is not None and corpus.known[row]
        label = f", labelled {named(found, corpus.truth[row])}" if labelled else ""
        yield Difference(corpus.texts[row], (), f"Text {corpus.numbers[row]}: {before} before, {after} now{label}.")
