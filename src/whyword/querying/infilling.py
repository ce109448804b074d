"""The removal "infill": removed words give way to others that a masked model draws."""

import hashlib
import json
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from whyword.arrays import Masks
from whyword.models.contract import Model
from whyword.models.parsing import ParsedText, Row
from whyword.text.edits import Edit, apply_edits, replacement_edit
from whyword.text.units import Span, Text, segments, slice_of, split_words

# A run's words are drawn together, each without knowing the others, so a long run would only be noise.
_LONGEST_RUN = 4
_LIKELIEST = 50


class Infilling(NamedTuple):
    masked_model: str
    seed: int

    def suits(self, model: Model) -> bool:
        return True

    def rows(self, model: Model, reading: ParsedText, keep: Masks) -> list[Row]:
        return model.encode(self.texts(reading, keep))

    def texts(self, reading: ParsedText, keep: Masks) -> list[Text]:
        """The words drawn depend only on the seed, the text and the mask."""
        if keep.all():
            return [reading.text] * len(keep)
        # Only now, since the masked model may have to be fetched.
        from whyword.models.masked import load_masked_model

        masked, text = load_masked_model(self.masked_model), reading.text
        runs = [_runs(reading, mask) for mask in keep]
        gapped = [part for each in runs for segment in range(2) if (part := _gapped(reading, each, segment))[1:]]
        gaps = (gap for found in masked.fitting(gapped) for gap in found)
        cuts = [Edit(span.start, span.end, "", "", span.segment) for span in reading.unseen]
        texts = []
        for mask, own in zip(keep, runs, strict=True):
            identity = json.dumps([self.seed, text, np.packbits(mask).tobytes().hex()]).encode()
            rng = np.random.default_rng(int.from_bytes(hashlib.sha256(identity).digest()))
            # No removed word comes back, in its own place or in another.
            gone = {word.casefold() for run in own for word in _words(text, run)}
            edits = []
            for run in own:
                drawn = [_draw(masked.words, next(gaps), gone, rng) for _ in _words(text, run)[:_LONGEST_RUN]]
                edits.append(replacement_edit(text, run, drawn))
            texts.append(apply_edits(text, [*edits, *cuts]) if edits else text)
        return texts


def _draw(words: list[str], fits: NDArray[np.float32], gone: set[str], rng: np.random.Generator) -> str:
    # A cased vocabulary spells a word in up to three ways.
    count = min(_LIKELIEST + 3 * len(gone), len(fits))
    best = np.argpartition(-fits, count - 1)[:count]
    allowed = sorted([at for at in best[np.argsort(-fits[best])] if words[at].casefold() not in gone][:_LIKELIEST])
    return words[int(rng.choice(allowed, p=softmax(fits[allowed].astype(np.float64))))]


def _words(text: Text, span: Span) -> list[str]:
    piece = slice_of(text, span)
    return [piece[start:end] for start, end in split_words(piece)] or [piece]


def _runs(reading: ParsedText, keep: Masks) -> list[Span]:
    """The removed stretches, in reading order. Units with only white space between them are one."""
    removed = (span for unit, kept in zip(reading.units, keep, strict=True) if not kept for span in unit)
    runs: list[Span] = []
    for span in sorted(removed, key=lambda span: (span.segment, span.start)):
        last = runs[-1] if runs and runs[-1].segment == span.segment else None
        if last and not slice_of(reading.text, span._replace(start=last.end, end=span.start)).strip():
            runs[-1] = last._replace(end=span.end)
        else:
            runs.append(span)
    return runs


def _gapped(reading: ParsedText, runs: list[Span], segment: int) -> list[str]:
    """What stays of one text of a pair, around a gap for each word to draw."""
    part = (*segments(reading.text), "")[segment]
    cuts = [span for span in reading.unseen if span.segment == segment]
    reached = max((span.end for span in cuts if not span.start), default=0)
    stretches = []
    for run in (run for run in runs if run.segment == segment):
        stretches += [part[reached : run.start], *[""] * (len(_words(reading.text, run)[:_LONGEST_RUN]) - 1)]
        reached = run.end
    return [*stretches, part[reached : min((span.start for span in cuts if span.start), default=None)]]
