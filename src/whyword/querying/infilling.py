"""The removal "infill": removed words are replaced with words sampled from a masked language model."""

from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from whyword.arrays import Masks
from whyword.models.contract import digest
from whyword.models.parsing import ParsedText
from whyword.text.edits import Edit, apply_edits, replacement_edit
from whyword.text.units import Span, Text, segments, slice_of, split_words

# A stretch's words are drawn together, each without knowing the others, so many would only be noise.
_MAX_GAPS_PER_STRETCH = 4
# Top-k sampling: each word is drawn from this many of the likeliest.
_TOP_K = 50
# A cased vocabulary spells a word in up to three ways.
_SPELLINGS_PER_WORD = 3


def infill(parsed: ParsedText, keep: Masks, source: str, seed: int, device: str | None) -> list[Text]:
    """For each mask, make the text with words from the masked model `source` in place of the removed units.

    The words drawn depend only on the seed, the text and the mask.
    """
    if keep.all():
        return [parsed.text] * len(keep)
    # Only now, since the masked model may have to be fetched.
    from whyword.models.masked import load_masked_model

    masked_model = load_masked_model(source, device)
    stretches_by_mask = [_removed_stretches(parsed, mask) for mask in keep]
    gapped_texts = [
        _split_at_gaps(parsed, stretches, segment)
        for stretches in stretches_by_mask
        for segment in sorted({stretch.segment for stretch in stretches})
    ]
    # One call predicts the gaps of all masks. The loop below takes them in the same order.
    gap_predictions = chain.from_iterable(masked_model.word_log_probs(gapped_texts))
    # A shorter text must not pull into view what lay past the model's length limit.
    truncations = [Edit(span.start, span.end, "", "", span.segment) for span in parsed.unseen]
    texts = []
    for mask, stretches in zip(keep, stretches_by_mask, strict=True):
        rng = np.random.default_rng(int(digest(seed, parsed.text, np.packbits(mask).tobytes().hex()), 16))
        # No removed word comes back, in the same place or in another.
        banned = {word.casefold() for stretch in stretches for word in _words_in(parsed.text, stretch)}
        replacements = []
        for stretch in stretches:
            gaps = islice(gap_predictions, _count_gaps(parsed.text, stretch))
            new_words = [_draw_word(masked_model.words, gap, banned, rng) for gap in gaps]
            replacements.append(replacement_edit(parsed.text, stretch, new_words))
        texts.append(apply_edits(parsed.text, replacements + truncations) if stretches else parsed.text)
    return texts


def _removed_stretches(parsed: ParsedText, keep: Masks) -> list[Span]:
    """The removed spans, in reading order. Those with only white space between them are one."""
    removed_spans = [span for unit, is_kept in zip(parsed.units, keep, strict=True) if not is_kept for span in unit]
    removed_spans.sort(key=lambda span: (span.segment, span.start))
    stretches: list[Span] = []
    for span in removed_spans:
        in_same_text = stretches and stretches[-1].segment == span.segment
        if in_same_text and not slice_of(parsed.text, Span(stretches[-1].end, span.start, span.segment)).strip():
            stretches[-1] = stretches[-1]._replace(end=span.end)
        else:
            stretches.append(span)
    return stretches


def _split_at_gaps(parsed: ParsedText, stretches: list[Span], segment: int) -> list[str]:
    """The pieces that stay of one segment of the text. Between each two lies a gap for a word to draw."""
    segment_text = segments(parsed.text)[segment]
    # The model's length limit may hide the start of the segment, or its end.
    unseen = [span for span in parsed.unseen if span.segment == segment]
    visible_start = max((span.end for span in unseen if span.start == 0), default=0)
    visible_end = min((span.start for span in unseen if span.start > 0), default=len(segment_text))

    pieces = []
    position = visible_start
    for stretch in stretches:
        if stretch.segment == segment:
            pieces.append(segment_text[position : stretch.start])
            # Nothing stands between the gaps of one stretch.
            pieces += [""] * (_count_gaps(parsed.text, stretch) - 1)
            position = stretch.end
    pieces.append(segment_text[position:visible_end])
    return pieces


def _draw_word(
    vocabulary: list[str], log_probabilities: NDArray[np.float32], banned: set[str], rng: np.random.Generator
) -> str:
    """Sample one of the likeliest words that are not banned."""
    # Enough that `_TOP_K` are left even if every banned word is among them.
    count = min(_TOP_K + _SPELLINGS_PER_WORD * len(banned), len(log_probabilities))
    likeliest = np.argpartition(-log_probabilities, count - 1)[:count]
    likeliest_first = likeliest[np.argsort(-log_probabilities[likeliest])]
    allowed = [index for index in likeliest_first if vocabulary[index].casefold() not in banned]
    candidates = sorted(allowed[:_TOP_K])
    probabilities = softmax(log_probabilities[candidates].astype(np.float64))
    return vocabulary[int(rng.choice(candidates, p=probabilities))]


def _count_gaps(text: Text, stretch: Span) -> int:
    return min(len(_words_in(text, stretch)), _MAX_GAPS_PER_STRETCH)


def _words_in(text: Text, span: Span) -> list[str]:
    """The span's words. A span without any counts as one word."""
    piece = slice_of(text, span)
    return [piece[start:end] for start, end in split_words(piece)] or [piece]
