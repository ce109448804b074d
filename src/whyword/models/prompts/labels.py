"""Reading an answer in words as a class. In doubt it is none, since a wrong class would go unnoticed."""

import regex

from whyword.models.prompts.first_tokens import AnswersByClass

_REASONING = regex.compile(r"^.*(?:</think>|\[/THINK\])|^\s*(?:<think>|\[THINK\]).*", regex.DOTALL)
# Markdown, quotes and JSON around an answer. An underscore inside a name stays.
_DECORATION = regex.compile(r"```\w*|[*`\"“”{}\[\]()]|(?<!\w)[_'#]+|[_']+(?!\w)")
_SENTENCE_END = regex.compile(r"[.!](?=\s|$)|[\n。！]")
# What may stand before the answer: "Label:" or "The review is". No word of it may deny or hedge.
_LEAD_IN = r"(?:[\w' ]+:\s*|[\w' ]+\b(?:is|as|be|are|was|it's)\s+)?"
# What may follow it in the same sentence.
_REASON = r"(?:\s*[,;:，]\s*.*|\s+[-–—]\s.*|\s+(?:because|since)\b.*)?"
_DENIAL = regex.compile(r"\b(?:not|never|neither|whether|if|unclear|unsure|cannot)\b|n't\b", regex.IGNORECASE)
_REFUSAL = regex.compile(
    r"\b(?:sorry|as an ai|i(?: am|'m)? (?:cannot|can't|can not|won't|will not|unable|not able|refuse))\b",
    regex.IGNORECASE,
)


def read_label(words: str, answers_by_class: AnswersByClass) -> int | None:
    """Return the column of the class that the first sentence names, or None if it does not name exactly one."""
    plain = _undecorated(_REASONING.sub("", words))
    spellings = [
        (_undecorated(answer), column) for column, answers in enumerate(answers_by_class.values()) for answer in answers
    ]
    # Exactly first, since two classes may differ only in case or in signs.
    exact = {column for column, answers in enumerate(answers_by_class.values()) if words.strip() in answers}
    if len(exact) == 1:
        return exact.pop()

    sentence = _SENTENCE_END.split(plain, maxsplit=1)[0].strip()
    columns = {column for spelling, column in spellings if spelling.casefold() == sentence.casefold()}
    if not columns:
        columns = {column for spelling, column in spellings if _gives(sentence, spelling)}
    if len(columns) != 1 or _REFUSAL.search(plain):
        return None
    (column,) = columns
    # As in "positive, negative or neutral".
    parts = {part.strip().casefold() for part in regex.split(r"[,;]|\b(?:or|and|but)\b", sentence)}
    names_another = any(spelling.casefold() in parts for spelling, other in spellings if other != column)
    return None if names_another else column


def _undecorated(words: str) -> str:
    return _DECORATION.sub("", words.replace("’", "'")).strip()


def _gives(sentence: str, spelling: str) -> bool:
    match = regex.fullmatch(f"({_LEAD_IN}){regex.escape(spelling)}{_REASON}", sentence, regex.IGNORECASE)
    return match is not None and not _DENIAL.search(match[1])
