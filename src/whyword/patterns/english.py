"""What the tests that only fit English need to know of it."""

from collections.abc import Sequence

import regex

from whyword.patterns.tokens import words_in
from whyword.text.units import Text, segments

NEGATION = regex.compile(
    r"(?i)\b(?:not|no|never|none|nobody|nothing|nowhere|neither|nor|without|cannot|hardly)\b|n['’]t\b"
)

# These make up over a tenth of English text, even of queries and headlines, and hardly stand in other languages.
_COMMON_WORDS = frozenset(
    words_in("the of and to is it that for you with this my not are have at be but on what how i")
)
_LEAST_SHARE = 0.06
_TEXTS_READ = 300


def is_english(texts: Sequence[Text]) -> bool:
    sample = texts[:: len(texts) // _TEXTS_READ + 1]
    words = [word for text in sample for part in segments(text) for word in words_in(part[:500]) if word[0].isalpha()]
    common = [word for word in words if word in _COMMON_WORDS]
    # Dutch has "is" and "of", and Polish "to" and "i", so it takes several of them.
    return len(common) >= _LEAST_SHARE * len(words) and bool({"the", "and", "you", "this", "with", "my"} & set(common))
