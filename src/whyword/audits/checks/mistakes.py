"""Which words push the model into its mistakes, and which edit would have made it right."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import zip_longest

import numpy as np

from whyword.audits.context import AuditContext
from whyword.audits.data import Confusion
from whyword.audits.features.explaining import WordEffect
from whyword.audits.records import CheckResult, Example, ResultTable, TextSet, columns_of
from whyword.audits.wording import quoted
from whyword.counterfactuals.api import find_counterfactual
from whyword.display.wording import plural, series
from whyword.errors import TextError, WhywordWarning
from whyword.models.options import MASKED_MODEL
from whyword.patterns.phrases import PhrasePattern

_CONFUSIONS_LISTED = 6
_WORDS_PER_CONFUSION = 8
# Counterfactuals only illustrate, so there are few. With fewer queries each, they would find nothing.
_COUNTERFACTUALS = 3
_COUNTERFACTUAL_QUERIES = (20, 500)
_COLUMNS = columns_of({"label": "text", "predicted": "text", "word": "text", "texts": "count", "push": "number"})


def explain_mistakes(context: AuditContext) -> CheckResult:
    """List the words that push the model into each kind of mistake, and a few edits that would fix one."""
    data = context.data
    confusions = data.confusions[:_CONFUSIONS_LISTED]
    result = CheckResult(title="Mistakes", examples=_counterfactuals(context, confusions))
    table = result.add_table("mistake_words", "The words that push it wrong", _COLUMNS)
    for confusion in confusions:
        _add_rows(table, confusion, context)

    deciding_words = context.search.explanations.deciding_words
    by_text = {data.texts[index]: effects for index, effects in deciding_words.items()}
    mistakes = np.flatnonzero(data.is_wrong).tolist()
    for index in mistakes:
        if words := [effect.word for effect in by_text.get(data.texts[index], [])]:
            result.text_marks[index] = [word.label for word in words]
            result.text_notes[index] = f"Pushed wrong most by {series([quoted(word.name) for word in words])}."
    table.notes = [
        f"Deciding words were found for {len(result.text_marks):,} of {plural(len(mistakes), 'mistake')}. Push is what "
        "the word adds to the wrong class's probability, on average."
    ]
    if result.examples:
        result.paragraphs = [
            "These are the smallest edits found that would have made the model right. Struck words are taken out. "
            f"Words are replaced only with a masked model, such as --masked-model {MASKED_MODEL}."
        ]
    return result


def _add_rows(table: ResultTable, confusion: Confusion, context: AuditContext) -> None:
    names = context.data.outcomes.names
    wrong = confusion.predicted
    by_word: dict[PhrasePattern, list[WordEffect]] = defaultdict(list)
    for index in confusion.indices.tolist():
        for effect in context.search.explanations.deciding_words.get(index, []):
            # A text with several wrong labels was explained for one of them, which may be another than this.
            if effect.logits[wrong] > 0:
                by_word[effect.word].append(effect)
    # By the logit, since a sure model's probability hardly moves.
    words = sorted(by_word, key=lambda word: -sum(effect.logits[wrong] for effect in by_word[word]))
    for word in words[:_WORDS_PER_CONFUSION]:
        indices = [effect.text_index for effect in by_word[word]]
        push = np.mean([effect.values[wrong] for effect in by_word[word]])
        texts = TextSet(f"Mistakes that {quoted(word.name)} pushes", indices, [word.label])
        table.add_row([names[confusion.label], names[wrong], word.name, len(indices), push], texts)


def _counterfactuals(context: AuditContext, confusions: Sequence[Confusion]) -> list[Example]:
    data, request = context.data, context.request
    fewest, most = _COUNTERFACTUAL_QUERIES
    queries = min(context.budget.remaining // _COUNTERFACTUALS, most)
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
