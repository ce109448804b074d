"""The papers' cleaning: lower case, with markup and special characters stripped."""

import regex

from whyword.text.units import split_words

# An HTML tag or entity. The lengths are bounded, so that a stray "<" or "&" cannot swallow a long passage.
_MARKUP = regex.compile(r"</?[a-zA-Z][^<>]{0,500}>|&(?:[a-zA-Z]{2,8}|#\d{1,6});")
_SURROGATE = regex.compile(r"\p{Cs}")


def replace_surrogates(text: str) -> str:
    """The text with a stand-in for each half of a broken emoji, which tokenizers refuse. Positions stay."""
    return _SURROGATE.sub("\ufffd", text)


def clean_words(text: str) -> list[tuple[str, int, int]]:
    """Each word that survives cleaning, as (word, start, end) with its position in the raw text."""
    blanked = _MARKUP.sub(lambda match: " " * len(match[0]), text)
    return [
        (blanked[start:end].lower().replace("’", "'"), start, end)
        for start, end in split_words(blanked)
        if blanked[start].isalnum()
    ]


def clean(text: str) -> str:
    """The words in lower case, one space apart, without markup or punctuation."""
    return " ".join(word for word, _, _ in clean_words(text))
