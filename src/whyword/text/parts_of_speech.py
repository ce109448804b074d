"""Parts of speech, by spaCy's small English model where it is installed."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib.util import find_spec
from typing import Any

import pandas as pd

_MODEL = "en_core_web_sm"
INSTALL_HINT = (
    'For parts of speech, install spaCy and its English model: pip install ".[pos]", '
    f"then python -m spacy download {_MODEL}."
)
# The parts that reports show, each with spaCy's tags for it.
_TAGS_BY_PART = {
    "noun": ("NOUN", "PROPN"),
    "verb": ("VERB", "AUX"),
    "adjective": ("ADJ",),
    "adverb": ("ADV",),
    "pronoun": ("PRON",),
    "function word": ("ADP", "CCONJ", "SCONJ", "DET", "PART"),
    "punctuation": ("PUNCT",),
    "other": (),
}
_PART_BY_TAG = {tag: part for part, tags in _TAGS_BY_PART.items() for tag in tags}
# Texts can be long, so spaCy gets few at a time.
_BATCH_SIZE = 16


def is_available() -> bool:
    """Whether spaCy and its English model are installed."""
    return all(map(find_spec, ("spacy", _MODEL)))


def tag(texts: Iterable[str]) -> Iterator[str]:
    """The part of speech of each word in the texts, in its context."""
    # spaCy cannot read a lone surrogate.
    for words in _load_tagger().pipe(
        (text.encode(errors="replace").decode() for text in texts), batch_size=_BATCH_SIZE
    ):
        yield from (_PART_BY_TAG.get(word.pos_, "other") for word in words if not word.is_space)


def share_table(counts: Mapping[str, Counter[str]], heading: str) -> pd.DataFrame:
    """A row for each group that has words: its name, then each part's share."""
    rows = [(name, *(parts[part] / parts.total() for part in _TAGS_BY_PART)) for name, parts in counts.items() if parts]
    return pd.DataFrame(rows, columns=[heading, *_TAGS_BY_PART], dtype=object)


@cache
def _load_tagger() -> Any:
    import spacy

    return spacy.load(_MODEL, exclude=["parser", "ner", "lemmatizer"])
