"""The table of every cue that was tested, and what the audit says of its reach."""

from whyword.audits.context import AuditContext
from whyword.audits.cues.cue import Cue
from whyword.audits.cues.describing import mean_gains, texts_of
from whyword.audits.records import Column, ResultTable
from whyword.audits.wording import quoted, series
from whyword.display.wording import plural
from whyword.patterns.index import LONGEST_PHRASE

COLUMNS = [
    Column("pattern", "text", "Pattern"),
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
    Column("suspect", "flag", "Suspect"),
]


def reliance_table(context: AuditContext) -> ResultTable:
    """Shortcuts come first, then the other cues in use by their harm, then the rest."""
    data = context.data
    study = context.cues
    table = ResultTable("reliance", "Every pattern that was tested", COLUMNS, notes=_explain_columns(context))
    for cue in dict.fromkeys([*study.shortcuts, *sorted(study.cues, key=_table_order)]):
        association = data.association_of(cue.holders)
        harm = cue.harm.share if cue.harm else (None, None, None)
        texts = texts_of(cue, data)
        for outcome in study.rule.outcomes_moved(cue):
            figures = (len(cue.holders), association[outcome], *mean_gains(cue, outcome, data))
            verdict = (cue.is_used, cue.evidence, *harm, cue.sense, cue.is_suspect)
            table.add_row([cue.name, data.outcomes.names[outcome], *figures, *verdict], texts)
    for pattern in data.index.unmatched:
        table.add_row([pattern.name, None, 0, None, None, None, False, "unclear", None, None, None, None, False])
    return table


def _table_order(cue: Cue) -> tuple[bool, float, float]:
    return not cue.is_used, -cue.harm_value, -cue.strength


def _explain_columns(context: AuditContext) -> list[str]:
    data = context.data
    truth = "predictions" if data.labels is None else "labels"
    output = "the output" if data.outcomes.regression else "the class's probability"
    harm = "decisions that change" if data.labels is None else "right decisions that turn wrong"
    return [
        f"Association: how closely the pattern goes with the class in the {truth}, from -1 to 1.",
        f"Removed and Inserted: what the pattern adds to {output}, seen by taking it out of texts and by putting it "
        "into others. In both, a positive figure speaks for the class and a negative one against it.",
        'Used: "yes" if it moves the model beyond chance, and beyond what nonsense in its place does. "No" if it '
        'moved the model in none of many texts. Otherwise "unclear".',
        f"Harm: the share of {harm} when it is put into texts of other classes and taken out of those of its class.",
        "Sense: from 0 to 1, how far its meaning bears on the class that it speaks for, by the second opinion.",
    ]


def describe_scope(context: AuditContext) -> list[str]:
    data = context.data
    study = context.cues
    tested = (
        f"It screened {plural(len(data.index), 'pattern')} in {len(data):,} texts, and tested the "
        f"{len(study.cues):,} likeliest on the model, by removal and by insertion."
    )
    if study.untested:
        next_in_line = series([quoted(pattern.name) for pattern in study.untested[:3]])
        tested += f" A larger budget (--budget) would test more, starting with {next_in_line}."
    return [
        tested,
        f"Not looked for: patterns in fewer than {data.index.fewest_texts} texts, most phrases of more than "
        f"{LONGEST_PHRASE} words, parts of words, cues that only work in rare combinations, and topic or tone.",
    ]


def pattern_warnings(context: AuditContext) -> list[str]:
    study = context.cues
    index = context.data.index
    unmatched = [*(pattern.label for pattern in index.unmatched), *study.unmatched_judgements]
    warnings = [f"The pattern {quoted(name)} matches no text." for name in unmatched]
    if study.untested_from_user:
        names = series([quoted(cue.name) for cue in study.untested_from_user])
        warnings.append(f"The budget ended before these patterns of yours were tested: {names}. Raise it.")
    return warnings
