"""How the papers' networks read a text: cleaning, a word list and a fixed length."""

from collections.abc import Sequence

from whyword.errors import WhywordError
from whyword.models.parsing import Tokens
from whyword.models.trained.architectures import FIRST_WORD_ID, UNKNOWN
from whyword.text.cleaning import clean_words
from whyword.text.units import Span, Text


class WordList:
    """A tokenizer with an id for each of `words`, which keeps a text's first `length` words."""

    def __init__(self, words: Sequence[str], length: int) -> None:
        self.words = list(words)
        self.length = length
        self._ids = {word: index for index, word in enumerate(words, start=FIRST_WORD_ID)}

    def to_ids(self, cleaned_words: Sequence[str]) -> list[int]:
        return [self._ids.get(word, UNKNOWN) for word in cleaned_words]

    def tokenize(self, text: Text) -> Tokens:
        if not isinstance(text, str):
            raise WhywordError("The BiLSTM and the CNN read single texts, but got a pair.")
        words = clean_words(text)
        kept = words[: self.length]
        ids = self.to_ids([word for word, _, _ in kept])
        spans = [Span(start, end) for _, start, end in kept]
        unseen = [Span(spans[-1].end, len(text))] if len(words) > self.length else []
        return Tokens(ids=ids, types=[0] * len(ids), spans=spans, unseen=unseen)
