"""Which words push the model into its mistakes, and which edit would have made it right."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from whyword.audits.confusions import Confusion, find_confusions
from whyword.audits.context import AuditContext, Check, has_labels
from whyword.audits.records import CheckResult, Column, Example, ResultTable, TextSet
from whyword.audits.wording import quoted, series
from whyword.counterfactuals.api import find_counterfactual
from whyword.display.wording import plural
from whyword.errors import TextError, WhywordWarning
from whyword.models.options import MASKED_MODEL
from whyword.patterns.phrases import PhrasePattern, phrase_of
from whyword.patterns.tokens import words_in
from whyword.text.deletion import deletions
from whyword.text.edits import apply_edits
from whyword.text.units import segments

# Past the commonest few kinds of mistake, each would get too few queries to show a word twice.
_CONFUSIONS_SEARCHED = 6
_WORDS_PER_TEXT = 12
_WORDS_PER_CONFUSION = 8
_DECIDING_WORDS = 3
# Counterfactuals only illustrate, so a few get a part of the budget. With fewer queries each, they would find nothing.
_COUNTERFACTUALS = 3
_SHARE_FOR_COUNTERFACTUALS = 0.35
_COUNTERFACTUAL_QUERIES = (20, 500)
_COLUMNS = [
    Column("label", "text", "Label"),
    Column("predicted", "text", "Predicted"),
    Column("word", "text", "Word"),
    Column("texts", "count", "Texts"),
    Column("push", "number", "Push"),
    Column("mended", "count", "Mended"),
]


class _Push(NamedTuple):
    """What the wrong outcome lost when one word was taken out of one text."""

    text_index: int
    logit: float
    probability: float
    mended: bool


def explain_mistakes(context: AuditContext) -> CheckResult:
    confusions = find_confusions(context.data)
    searched = confusions[:_CONFUSIONS_SEARCHED]
    result = CheckResult(title="Mistakes", examples=_counterfactuals(context, searched))
    table = ResultTable("mistake_words", "The words that push it wrong", _COLUMNS)
    result.tables = [table]
    searched_count = 0
    pushes_by_confusion: list[dict[PhrasePattern, list[_Push]]] = []
    # The rarest first, so that what it leaves of the budget goes to the others.
    for confusions_left, confusion in reversed(list(enumerate(searched, start=1))):
        indices = confusion.indices[context.data.is_first[confusion.indices]]
        count = context.budget.remaining // confusions_left // _WORDS_PER_TEXT
        indices = context.rng("mistakes").permutation(indices)[:count].tolist()
        searched_count += len(indices)
        pushes_by_confusion.insert(0, _measure_pushes(context, confusion, indices))
    for confusion, pushes in zip(searched, pushes_by_confusion, strict=True):
        _add_rows(table, confusion, pushes, context)
        _note_deciding_words(pushes, context, result)

    table.notes = [
        f"Likely words were taken out of {searched_count:,} of the "
        f"{plural(int(context.data.is_wrong.sum()), 'mistake')}, "
        "one at a time. Push is the mean loss for the wrong class, and Mended counts the texts that are then right."
    ]
    if len(confusions) > len(searched):
        table.notes.append(f"Not searched: {plural(len(confusions) - len(searched), 'rarer kind')} of mistake.")
    if result.examples:
        result.paragraphs = [
            "These are the smallest edits found that would have made the model right. Struck words are taken out. "
            f"Words are replaced only with a masked model, such as --masked-model {MASKED_MODEL}."
        ]
    return result


def _measure_pushes(
    context: AuditContext, confusion: Confusion, indices: Sequence[int]
) -> dict[PhrasePattern, list[_Push]]:
    """Each text loses, one at a time, those of its words that go most with the wrong outcome in all the texts."""
    data = context.data
    wrong = confusion.predicted
    toward_wrong = data.predictions.logits[:, [wrong]] - data.predictions.logits[:, [confusion.label]]
    leanings = data.correlations(toward_wrong, np.ones(len(data), bool))[:, 0]

    def leaning_of(word: PhrasePattern) -> float:
        column = data.index.column(word)
        return 0.0 if column is None else float(leanings[column])

    pushes: dict[PhrasePattern, list[_Push]] = defaultdict(list)
    for index in indices:
        text = data.texts[index]
        words = [
            phrase_of((word,), segment)
            for segment, part in enumerate(segments(text))
            for word in dict.fromkeys(words_in(part))
        ]
        words = sorted(words, key=leaning_of, reverse=True)[:_WORDS_PER_TEXT]
        without = context.predictor.predict([apply_edits(text, deletions(text, word.find(text))) for word in words])
        logit_losses = data.predictions.logits[index, wrong] - without.logits[:, wrong]
        losses = data.predictions.values[index, wrong] - without.values[:, wrong]
        for place in np.flatnonzero(logit_losses > 0):
            mended = bool(without.decided[place, confusion.label])
            pushes[words[place]].append(_Push(index, logit_losses[place], losses[place], mended))
    return pushes


def _add_rows(
    table: ResultTable, confusion: Confusion, pushes: dict[PhrasePattern, list[_Push]], context: AuditContext
) -> None:
    names = context.data.outcomes.names
    # By the logit, since a sure model's probability hardly moves.
    words = sorted(pushes, key=lambda word: -sum(push.logit for push in pushes[word]))
    for word in words[:_WORDS_PER_CONFUSION]:
        indices = [push.text_index for push in pushes[word]]
        mean_push = np.mean([push.probability for push in pushes[word]])
        mended = sum(push.mended for push in pushes[word])
        texts = TextSet(f"Mistakes that {quoted(word.name)} pushes", indices, [word.label])
        table.add_row(
            [names[confusion.label], names[confusion.predicted], word.name, len(indices), mean_push, mended], texts
        )


def _note_deciding_words(pushes: dict[PhrasePattern, list[_Push]], context: AuditContext, result: CheckResult) -> None:
    """For each text searched, the words that pushed it most."""
    by_text: dict[int, list[tuple[PhrasePattern, _Push]]] = defaultdict(list)
    for word, word_pushes in pushes.items():
        for push in word_pushes:
            by_text[push.text_index].append((word, push))
    for index, pairs in by_text.items():
        strongest = sorted(pairs, key=lambda pair: -pair[1].logit)[:_DECIDING_WORDS]
        context.deciding_words[index] = [word for word, _ in strongest]
        names = [
            f"{quoted(word.name)} (right without it)" if push.mended else quoted(word.name) for word, push in strongest
        ]
        result.text_notes[index] = f"Pushed wrong most by {series(names)}."


def _counterfactuals(context: AuditContext, confusions: Sequence[Confusion]) -> list[Example]:
    data = context.data
    request = context.request
    fewest, most = _COUNTERFACTUAL_QUERIES
    queries = min(int(context.budget.remaining * _SHARE_FOR_COUNTERFACTUALS / _COUNTERFACTUALS), most)
    if queries < fewest or data.outcomes.regression:
        return []
    # Of independent labels, only one that is missing can be asked for.
    reachable = [confusion for confusion in confusions if not data.outcomes.opposite[confusion.label]]
    # The least sure of each kind in turns, since the surest are often wrong labels.
    queues = [[(int(index), confusion.label) for index in confusion.indices[::-1]] for confusion in reachable]
    mistakes = [mistake for turn in zip_longest(*queues) for mistake in turn if mistake]
    examples = []
    for index, label in mistakes[:_COUNTERFACTUALS]:
        budget = context.budget.portion(queries)
        with suppress(TextError), warnings.catch_warnings(action="ignore", category=WhywordWarning):
            text = data.whole_texts[index]
            edit = find_counterfactual(context.predictor.model, text, label, budget, request.seed, request.masked_model)
            examples.append(Example(index, str(edit), list(edit.edits)))
    return examples


CHECK = Check(explain_mistakes, tables=("mistake_words",), budget_weight=2.5, runs_first=True, applies=has_labels)
