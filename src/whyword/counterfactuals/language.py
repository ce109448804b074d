"""Whether a masked model knows the language of a text, judged by its vocabulary alone."""

from collections.abc import Sequence

from whyword.text.units import UNSPACED, Text, slice_of, split_spans

# An English vocabulary holds about 90% of an English text's words, and up to 60% of a German or French one's.
_LEAST_SHARE_KNOWN = 0.65
# Fewer unknown words may be names or typing errors.
_FEWEST_UNKNOWN = 3
# In scripts without spaces a word is one character, and English BERT has the commonest 600. Writing takes thousands.
_FEWEST_UNSPACED_WORDS = 1000


def knows_language(vocabulary: Sequence[str], text: Text) -> bool:
    """Tell whether the masked model's vocabulary of whole words holds enough of the text's words."""
    units = [slice_of(text, span).casefold() for span in split_spans(text, "words")]
    unspaced = [unit for unit in units if UNSPACED.match(unit)]
    # A vocabulary leaves out single letters and contractions, whatever its language.
    spaced = [unit for unit in units if len(unit) > 1 and unit[0].isalpha() and not {"'", "’"} & set(unit)]
    if len(unspaced) > len(spaced):
        return sum(bool(UNSPACED.match(word)) for word in vocabulary) >= _FEWEST_UNSPACED_WORDS
    known = {word.casefold() for word in vocabulary}
    unknown_count = sum(word not in known for word in spaced)
    return unknown_count < _FEWEST_UNKNOWN or 1 - unknown_count / len(spaced) >= _LEAST_SHARE_KNOWN
