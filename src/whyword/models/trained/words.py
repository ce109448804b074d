"""How the papers' networks read a text: cleaning, a word list and a fixed length."""

from collections.abc import Sequence

from whyword.errors import WhywordError
from whyword.models.parsing import Tokens
from whyword.models.trained.architectures import UNKNOWN
from whyword.text.cleaning import clean_words
from whyword.text.units import Span, Text


class WordList:
    """Turns raw text into ids. The first word has the id after `UNKNOWN`."""

    def __init__(self, words: Sequence[str], length: int) -> None:
        self.words = list(words)
        self.length = length
        self._ids = {word: index for index, word in enumerate(words, start=UNKNOWN + 1)}

    def ids(self, cleaned: Sequence[str]) -> list[int]:
        return [self._ids.get(word, UNKNOWN) for word in cleaned]

    def tokenize(self, text: Text) -> Tokens:
        if not isinstance(text, str):
            raise WhywordError("The BiLSTM and the CNN read single texts, but got a pair.")
        found = clean_words(text)
        seen = found[: self.length]
        return Tokens(
            ids=self.ids([word for word, _, _ in seen]),
            types=[0] * len(seen),
            spans=[Span(start, end) for _, start, end in seen],
            unseen=[Span(seen[-1][2], len(text))] if len(found) > self.length else [],
        )
