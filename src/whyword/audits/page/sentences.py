"""An audit in plain sentences: its findings, and what they rest on. None of them clears a model."""

import math
from collections import Counter
from typing import NamedTuple

from whyword.audits import mistakes
from whyword.audits.changes import Change, Changes
from whyword.audits.inquiry import Inquiry
from whyword.audits.mistakes import Kind
from whyword.audits.reliance import Reliance
from whyword.audits.slices import Slice
from whyword.audits.trials import Effect
from whyword.display.wording import one_line, plural
from whyword.patterns.index import LONGEST_PHRASE
from whyword.text.labels import label_order_warnings

MOST_FINDINGS = 5
# The patterns that a model leans on keep this many places, whatever else was found.
_KEPT_FOR_RELIANCE = 3
# Below this, a change in probability is told as one in the odds.
_TELLING_GAIN = 0.01


class Finding(NamedTuple):
    sentence: str
    # What the page shows as its evidence.
    about: Reliance | Slice | Change | Changes | Kind | None


def findings(found: Inquiry) -> list[Finding]:
    leaned_on = [own for own in found.reliance if own.used == "yes"]
    # Cues for a rare class outweigh all those for a common one, whose weightiest still gets a place.
    for other in [own for own in leaned_on if own.cue.side != leaned_on[0].cue.side][:1]:
        place = leaned_on.index(other)
        leaned_on.insert(min(place, _KEPT_FOR_RELIANCE - 1), leaned_on.pop(place))
    used = [Finding(_leaning(found, own), own) for own in leaned_on]
    used = used[:MOST_FINDINGS] or [Finding(_nothing(found), None)]
    compared = _compared(found, found.changes) if found.changes else []
    others = [Finding(_leaking(found, own), own) for own in found.leaks[:1]]
    others += [Finding(_failing(own), own) for own in found.slices[:1] if own.real]
    # A leak that outdoes every cue in use is the first thing to know about the data.
    strongest = max((own.cue.association for own in found.reliance if own.used == "yes"), default=0)
    urgent = 1 if found.leaks and found.leaks[0].cue.association > strongest else 0
    kept = max(MOST_FINDINGS - len(compared) - len(others), 1) if compared else _KEPT_FOR_RELIANCE
    ordered = [*compared, *used[:1], *others[:urgent], *used[1:kept], *others[urgent:], *used[kept:]]
    ordered += [Finding(_erring(found), kind) for kind in found.kinds[:1]]
    return ordered[:MOST_FINDINGS]


def quoted(name: str) -> str:
    name = one_line(name, 80)
    return name if name.startswith("[") else f'"{name}"'


def share(part: float) -> str:
    return f"{part:.1%}" if 0 < part < 0.01 or 0.99 < part < 1 else f"{part:.0%}"


def amount(value: float) -> str:
    return f"{value:.2f}" if abs(value) >= 0.095 or value == 0 else f"{value:.2g}"


def _leaning(found: Inquiry, own: Reliance) -> str:
    side = found.sides.spoken(own.cue.side)
    inserting = own.effect == own.inserted.logit
    effect = own.inserted if inserting else own.removed
    deed = "Putting it into other texts" if inserting else "Taking it out"
    decided = f", and changes {effect.flipped.sum()} of {len(effect.rows)} decisions" if effect.flipped.any() else ""
    opening = f"The model leans on {quoted(own.name)} {'for' if own.effect > 0 else 'against'} {side}."
    return f"{opening} {deed} {_moves(found, own.cue.side, effect, inserting)}{decided}. {_spread(found, own)}"


def _moves(found: Inquiry, side: int, effect: Effect, inserting: bool) -> str:
    rises = (effect.logit > 0) == inserting
    if found.sides.regression or (abs(effect.gain) >= _TELLING_GAIN and effect.gain * effect.logit > 0):
        return f"{'raises' if rises else 'lowers'} {found.sides.measure(side)} by {amount(abs(effect.gain))}"
    times = math.exp(min(abs(effect.logit), 30))
    factor = f"{times:.2f}" if times < 10 else f"{times:,.0f}"
    return f"{'multiplies' if rises else 'divides'} the odds of {found.sides.spoken(side)} by {factor}"


def _spread(found: Inquiry, own: Reliance) -> str:
    cue, corpus = own.cue, found.corpus
    held = f"It is in {plural(len(cue.rows), 'text')}"
    if not (known := corpus.known[cue.rows].sum()):
        return f"{held}."
    by = "predicted" if corpus.labels is None else "labelled"
    return f"{held}, {share(cue.hits / known)} of them {by} {found.sides.spoken(cue.side)}."


def _leaking(found: Inquiry, own: Reliance) -> str:
    verdict = "This model ignores it" if own.used == "no" else "No effect on this model could be shown"
    opening = f"The data leaks its labels through {quoted(own.name)}."
    return f"{opening} {_spread(found, own)} {verdict}, but the next may learn it."


def _failing(own: Slice) -> str:
    which = f"of {own.name[1:-1]}" if own.name.endswith(" words]") else f"with {quoted(own.name)}"
    return (
        f"The model is wrong on {share(own.error_rate)} of the {own.texts:,} texts {which}, "
        f"against {share(own.others_error_rate)} of the rest."
    )


def _erring(found: Inquiry) -> str:
    corpus, kind, spoken = found.corpus, found.kinds[0], found.sides.spoken
    wrong, sure = corpus.wrong(corpus.answers).sum(), {row for row, _ in mistakes.surest(corpus, found.kinds)}
    return (
        f"The model is wrong on {wrong:,} of {corpus.known.sum():,} texts, most often by taking {spoken(kind.label)} "
        f"for {spoken(kind.predicted)} ({len(kind.rows):,})."
        + (f" It is sure of {len(sure):,} of its mistakes, so check those labels." if sure else "")
    )


def _nothing(found: Inquiry) -> str:
    return (
        f"No effect could be shown for the {plural(found.tested, 'pattern')} tested, on up to "
        f"{found.texts_per_test} texts each. The model may lean on what was not tested."
    )


def _compared(found: Inquiry, changed: Changes) -> list[Finding]:
    count, texts = len(changed.disagreeing), len(found.corpus.texts)
    sentence = f"The two models disagree on {count:,} of {texts:,} texts ({share(count / texts)})."
    if count and found.corpus.labels is not None:
        sure = "more than chance" if changed.chance < 0.05 else "within chance"
        sentence += (
            f" This one mends {len(changed.mended):,} of the other's mistakes and adds {len(changed.added):,}, "
            f"a difference that is {sure}."
        )
    moved = [
        Finding(
            f"The effect of {quoted(own.name)} changed most. It added {amount(own.before.gain)} to "
            f"{found.sides.measure(own.cue.side)} before, and adds {amount(own.after.gain)} now.",
            own,
        )
        for own in [own for own in changed.patterns if own.real and own.size >= _TELLING_GAIN][:1]
    ]
    return [*moved, Finding(sentence, changed)]


def accuracy(found: Inquiry) -> list[str]:
    corpus = found.corpus
    if corpus.labels is None:
        return []
    wrong, known = corpus.wrong(corpus.answers).sum(), corpus.known.sum()
    return [f"The model is wrong on {wrong:,} of {known:,} labelled texts ({share(wrong / known)})."]


def scope(found: Inquiry) -> list[str]:
    index = found.corpus.index
    next_up = ", ".join(quoted(cue.pattern.name) for cue in found.untested[:3])
    return [
        "whyword cannot know which cues are legitimate. That is for you to judge.",
        f"It screened {plural(len(index), 'pattern')} in {len(found.corpus.texts):,} texts, and tested the "
        f"{found.tested:,} likeliest on the model, each by removal and by insertion in up to {found.texts_per_test} "
        f"texts. That took {found.queries:,} queries of a budget of {found.budget:,}."
        + (f" A larger budget (--budget) would test more, starting with {next_up}." if next_up else ""),
        f"Not looked for: patterns in fewer than {index.least} texts, phrases of more than {LONGEST_PHRASE} words, "
        "parts of words, combinations of patterns, and topic or tone.",
    ]


def warnings(found: Inquiry) -> list[str]:
    said = [f"The pattern {quoted(own.label)} matches no text." for own in found.corpus.index.unmatched]
    left = [quoted(cue.pattern.name) for cue in found.untested if cue.pattern.own]
    if left:
        said.append(f"The budget ended before these patterns of yours were tested: {', '.join(left)}. Raise it.")
    decided = found.corpus.answers.decided
    if (decided == decided[0]).all():
        said.append("The model puts every text in the same class.")
    corpus = found.corpus
    if corpus.labels is not None and not found.sides.paired:
        labelled, predicted = (sides[corpus.known].argmax(axis=1).tolist() for sides in (corpus.labels, decided))
        said += label_order_warnings(Counter(zip(labelled, predicted, strict=True)), found.sides.names)
    return [*said, *found.caveats]
