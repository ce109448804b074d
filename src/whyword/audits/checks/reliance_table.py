"""The table of every feature that was tested or is frequent, and what the audit says of its reach."""

import numpy as np

from whyword.audits.context import AuditContext
from whyword.audits.features.describing import mean_gains, outcomes_moved, texts_of
from whyword.audits.records import Column, ResultTable
from whyword.audits.wording import quoted
from whyword.display.wording import plural, series
from whyword.patterns.index import LONGEST_PHRASE

# A word in this many texts has a row, even if no edit confirmed it.
_FREQUENT = 10
COLUMNS = [
    Column("pattern", "text", "Feature"),
    Column("class", "text", "Class"),
    Column("texts", "count", "Texts"),
    Column("association", "number", "Association"),
    Column("removed", "number", "Removed"),
    Column("inserted", "number", "Inserted"),
    Column("used", "flag"),
    Column("evidence", "text", "Used"),
    Column("harm", "share", "Harm"),
    Column("low", "share"),
    Column("high", "share"),
    Column("sense", "number", "Sense"),
    Column("suspect", "flag"),
    Column("live", "text", "Elsewhere"),
    Column("group", "text", "Part of"),
]


def reliance_table(context: AuditContext) -> ResultTable:
    """Shortcuts and suspects come first, then the other features that were tested, and then the frequent words."""
    data = context.data
    search = context.search
    table = ResultTable("reliance", "Every feature that was tested or is frequent", COLUMNS, notes=_notes(context))

    for feature in dict.fromkeys([*search.shortcuts, *search.suspects, *search.features]):
        association = data.association_of(feature.rows)
        harm = feature.harm.share if feature.harm else (0.0 if feature.evidence == "no" else None, None, None)
        verdict = (feature.is_used, feature.evidence, *harm, feature.sense, feature.is_suspect, feature.live)
        for outcome in outcomes_moved(feature, data):
            figures = (len(feature.rows), association[outcome], *mean_gains(feature, outcome, data))
            cells = [feature.name, data.outcomes.names[outcome], *figures, *verdict]
            table.add_row([*cells, feature.leader and feature.leader.name], texts_of(feature, data))

    no_verdict = (None, False, "unclear", None, None, None, None, False, "unclear", None)
    explained = search.explanations
    tested = {feature.pattern for feature in search.features}
    frequent = np.flatnonzero((explained.counts > 0) & (data.index.text_counts >= _FREQUENT))
    for column in frequent[np.argsort(-explained.sizes[frequent], kind="stable")].tolist():
        if (word := data.index.word(column)) not in tested:
            outcome = int(explained.logits[column].argmax())
            spread = (data.index.text_counts[column], data.association[column, outcome])
            cells = [word.name, data.outcomes.names[outcome], *spread, explained.values[column, outcome]]
            table.add_row([*cells, *no_verdict])
    for pattern in data.index.unmatched:
        table.add_row([pattern.name, None, 0, None, None, *no_verdict])
    return table


def _notes(context: AuditContext) -> list[str]:
    data = context.data
    truth = "predictions" if data.labels is None else "labels"
    output = "the output" if data.outcomes.regression else "the class's probability"
    harm = "decisions that change" if data.labels is None else "right decisions that turn wrong"
    return [
        f"Association: how closely the feature goes with the class in the {truth}, from -1 to 1.",
        f"Removed and Inserted: what the feature adds to {output}, seen by taking it out of texts and by putting it "
        "into others. A word that was not tested further has only Removed, from the explanations.",
        'Used: "yes" if it moves the model significantly more than nonsense in its place does. "No" if it moved the '
        'model in none of many texts. Otherwise "unclear".',
        f"Harm: the share of {harm} when it is put into texts of other classes and taken out of those of its class. "
        "It is rough for a feature that is no listed problem.",
        "Elsewhere: whether it goes with the class in labelled texts from another source, too.",
        "Sense: from 0 to 1, how far the zero-shot model finds that its meaning bears on the class.",
    ]


def describe_scope(context: AuditContext) -> list[str]:
    data = context.data
    search = context.search
    explained = search.explanations
    is_word = data.index.phrase_lengths == 1
    covered = explained.counts.sum() / max((data.index.holds.T @ data.is_first)[is_word].sum(), 1)
    return [
        f"It explained {explained.text_count:,} of {plural(int(data.is_first.sum()), 'distinct text')} by "
        f"{explained.method}, and so measured {covered:.0%} of the uses of recurring words. It tested the "
        f"{plural(len(search.features), 'likeliest feature')} by edits. A larger --budget covers more.",
        f"Not looked for: features in fewer than {data.index.fewest_texts} texts, most phrases of more than "
        f"{LONGEST_PHRASE} words, parts of words, features that only work in rare combinations, and topic or tone.",
    ]


def pattern_warnings(context: AuditContext) -> list[str]:
    data = context.data
    judgements = context.request.judgements
    absent = [name for name in (*judgements.reject, *judgements.accept) if not _is_held(name, context)]
    unmatched = [*(pattern.label for pattern in data.index.unmatched), *absent]
    warnings = [f"The pattern {quoted(name)} matches no text." for name in unmatched]

    asked = [shape.name for shape in data.index.shapes if shape.from_user] + judgements.reject
    tested = {feature.pattern for feature in context.search.features}
    if untested := [name for name in asked if name not in absent and data.index.pattern_named(name) not in tested]:
        names = series([quoted(name) for name in untested])
        warnings.append(f"The budget ended before these patterns of yours were tested: {names}. Raise it.")
    return warnings


def _is_held(name: str, context: AuditContext) -> bool:
    return bool(len(context.data.rows_with(context.data.index.pattern_named(name))))
