"""Where the mistakes come from: the words that push the model wrong, and the labels that may be wrong themselves."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import zip_longest

import numpy as np

from whyword.arrays import Masks
from whyword.audits.context import AuditContext
from whyword.audits.data import AuditData, Confusion
from whyword.audits.features.explaining import WordEffect
from whyword.audits.records import CheckResult, Example, ResultTable, TextSet, columns_of
from whyword.audits.wording import as_one_line, percent, quoted
from whyword.counterfactuals.api import find_counterfactual
from whyword.display.wording import plural, series
from whyword.errors import TextError, WhywordWarning
from whyword.models.defaults import MASKED_MODEL
from whyword.patterns.index import PhrasePattern
from whyword.stats import proportion

_CONFUSIONS_LISTED = 6
_WORDS_PER_CONFUSION = 8
# Counterfactuals only illustrate, so there are few. With fewer queries each, they would find nothing.
_COUNTERFACTUALS = 3
_COUNTERFACTUAL_QUERIES = (20, 500)
_COLUMNS = columns_of({"label": "text", "predicted": "text", "word": "text", "texts": "count", "push": "number"})
# A model that gives a class's texts less than this on average knows too little to doubt anybody's labels.
_LEAST_THRESHOLD = 0.7
# A model that is sure of a class on another's texts this often, as a share of how often on its own, mixes them up.
_MIXED_UP = 0.5
# The mean of equal probabilities can lie a rounding above them.
_ROUNDING = 1e-9
LABEL_COLUMNS = columns_of(
    {"row": "row", "label": "text", "predicted": "text", "doubt": "number", "doubted": "flag", "text": "text"}
)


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


def doubt_labels(context: AuditContext) -> CheckResult:
    """Rank the labelled texts by how likely their labels are wrong, and estimate how many are."""
    data = context.data
    result = CheckResult(title="Labels to check")
    if data.outcomes.regression:
        return result
    # Of independent labels, the least likely one counts. Logits still tell rows apart where probabilities round to 0.
    label_logits = np.where(data.truth, data.predictions.logits, np.inf).min(axis=1)
    doubts = 1 - np.where(data.truth, data.predictions.values, 1).min(axis=1)
    says_how_sure = not context.predictor.querier.gives_only_labels()
    is_doubted = _confident_disagreements(data) & says_how_sure
    labelled = np.flatnonzero(data.has_truth)
    order = labelled[np.lexsort((label_logits[labelled], -doubts[labelled], ~is_doubted[labelled]))]
    table = result.add_table("labels", "", LABEL_COLUMNS)
    for index in order:
        classes = (data.label_of(index), data.outcomes.describe(data.predictions.decided[index]))
        text = as_one_line(data.whole_texts[index]) if data.is_wrong[index] else None
        table.add_row([data.file_rows[index], *classes, doubts[index], is_doubted[index], text])
    if not says_how_sure:
        result.scope = ["Wrong labels were not estimated, since the model does not say how sure it is."]
        return result

    doubted = TextSet("Labels that may be wrong, the likeliest first", order[is_doubted[order]].tolist())
    result.text_sets = [doubted]
    result.paragraphs = [
        "A label is doubted if the model is as sure of another class as it is, on average, of that class's labelled "
        f"texts. That average must be {_LEAST_THRESHOLD} or more, and the model must tell the two classes apart. "
        "A sure model can be wrong too, so read before you relabel."
    ]
    if doubted.indices:
        share = proportion(len(doubted.indices), len(labelled))
        sentence = (
            f"About {plural(len(doubted.indices), 'label')} of {len(labelled):,} ({percent(share.value)}) may be "
            "wrong: the model is sure of another class there."
        )
        advice = "Read the doubted texts, which come first in labels.csv, and correct the labels that are wrong."
        result.add_problem("labels", "labels", share, sentence, advice, texts=doubted)
    return result


def _confident_disagreements(data: AuditData) -> Masks:
    """The rule of confident learning (Northcutt, Jiang and Chuang, 2021), for classes that the model tells apart."""
    probabilities = data.predictions.values
    label_counts = np.maximum(data.truth.sum(axis=0), 1)
    thresholds = (probabilities * data.truth).sum(axis=0) / label_counts
    is_sure = data.predictions.decided & (probabilities >= thresholds - _ROUNDING) & (thresholds >= _LEAST_THRESHOLD)
    # By label, the share of its texts on which the model is sure of each class.
    sure_shares = data.truth.T @ is_sure.astype(float) / label_counts[:, None]
    tells_apart = data.outcomes.rivals & (sure_shares < _MIXED_UP * sure_shares.diagonal())
    return np.asarray((is_sure & (data.truth @ tells_apart)).any(axis=1) & data.has_truth)
