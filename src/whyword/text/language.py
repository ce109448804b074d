"""English: whether texts are in it, as some tests and the default sentence encoder need, and its negations."""

from collections.abc import Sequence

import regex

from whyword.text.units import Text, segments, split_words

# These make up over a tenth of English text, even of queries and headlines, and hardly stand in other languages.
_COMMON_WORDS = "the of and to is it that for you with this my not are have at be but on what how i"
_LEAST_SHARE = 0.06
_TEXTS_READ = 300
_NEGATIONS = "not|no|never|none|nobody|nothing|nowhere|neither|nor|without|cannot|hardly"
NEGATION = regex.compile(rf"(?i)\b(?:{_NEGATIONS})\b|n['’]t\b")


def is_english(texts: Sequence[Text]) -> bool:
    parts = [part[:500].lower() for text in texts[:: len(texts) // _TEXTS_READ + 1] for part in segments(text)]
    words = [part[start:end] for part in parts for start, end in split_words(part) if part[start].isalpha()]
    known = set(_COMMON_WORDS.split())
    common = [word for word in words if word in known]
    # Dutch has "is" and "of", and Polish "to" and "i", so it takes several of them.
    return len(common) >= _LEAST_SHARE * len(words) and bool({"the", "and", "you", "this", "with", "my"} & set(common))
