"""Parts of speech, by spaCy's small English model where it is installed."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib.util import find_spec
from typing import Any, NamedTuple

import pandas as pd

_MODEL = "en_core_web_sm"
TO_INSTALL = (
    'For parts of speech, install spaCy and its English model: pip install ".[pos]", '
    f"then python -m spacy download {_MODEL}."
)
_PARTS = {
    "noun": ("NOUN", "PROPN"),
    "verb": ("VERB", "AUX"),
    "adjective": ("ADJ",),
    "adverb": ("ADV",),
    "pronoun": ("PRON",),
    "function word": ("ADP", "CCONJ", "SCONJ", "DET", "PART"),
    "punctuation": ("PUNCT",),
    "other": (),
}
_PART_OF = {tag: part for part, tags in _PARTS.items() for tag in tags}


class Tagged(NamedTuple):
    start: int
    end: int
    part: str


def available() -> bool:
    return all(map(find_spec, ("spacy", _MODEL)))


def tag(texts: Iterable[str]) -> Iterator[list[Tagged]]:
    """Each text's words, tagged in their context."""
    # spaCy cannot read a lone surrogate. One character for another keeps the positions.
    readable = (text.encode(errors="replace").decode() for text in texts)
    for words in _tagger().pipe(readable, batch_size=16):
        yield [
            Tagged(word.idx, word.idx + len(word), _PART_OF.get(word.pos_, "other"))
            for word in words
            if not word.is_space
        ]


def shares(counts: Mapping[str, Counter[str]], heading: str) -> pd.DataFrame:
    """A row for each group that has words: its name, then each part's share."""
    rows = [(name, *(own[part] / own.total() for part in _PARTS)) for name, own in counts.items() if own]
    return pd.DataFrame(rows, columns=[heading, *_PARTS], dtype=object)


@cache
def _tagger() -> Any:
    import spacy

    return spacy.load(_MODEL, exclude=["parser", "ner", "lemmatizer"])
