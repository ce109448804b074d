"""Reading a text past the model's length limit in windows, so that every word counts."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from whyword.arrays import Floats
from whyword.errors import TextError, warn
from whyword.models.contract import Capability, LoadOptions, Model, OnlyGates, digest
from whyword.models.outputs import Target
from whyword.models.parsing import ParsedText, Row
from whyword.text.units import Span, Text, as_one_unit, from_segments, segments, split_sentences

# Most models hold less than this many characters, so one look shows where a window ends.
_FIRST_LOOK_CHARACTERS = 4000
# Longer than the limit of any sentence encoder or pipeline.
_PROBE_TEXT = "word " * 20_000


class Window(NamedTuple):
    """A stretch of a text, and what the model gets for it: the stretch, and the other text of a pair whole."""

    span: Span
    text: Text


def with_windows(model: Model) -> Model:
    if not (model.has(Capability.TOKENS) or _characters_cut(model, _PROBE_TEXT)):
        warn("windows does nothing here: this model shows no length limit. If it cuts long texts, split them in it.")
        return model
    return WindowedModel(model)


class WindowedModel(Model):
    """Reads a text in windows, and averages their raw outputs by length. An independent label takes its highest.

    A text that fits is one window, and gets the very outputs of the `inner` model.
    """

    def __init__(self, inner: Model) -> None:
        super().__init__(inner.name, LoadOptions(), inner.outputs.kind, inner.classes)
        self.inner = inner
        self.precision, self.path, self.device = inner.precision, inner.path, inner.device
        self.rounding, self.noise = inner.rounding, inner.noise
        # Only between two classes is the mean of the windows' log-odds that of the whole.
        if inner.outputs.kind == "logits" and len(inner.classes) == 2:
            self.internals = OnlyGates(inner, self._gates)  # type: ignore[assignment]

    def _run(self, rows: Sequence[Row]) -> Floats:
        windows_by_row = [split_into_windows(self.inner, text) for text in rows]
        # Texts that differ in a word share most of their windows.
        distinct = list(dict.fromkeys(window.text for windows in windows_by_row for window in windows))
        inner_rows = self.inner.encode(distinct)
        raw_by_text = dict(zip(distinct, self.inner.run(inner_rows), strict=True))
        for row in inner_rows:
            self.inner.check_answered(row)
        self.classes, self.labels_only = self.inner.classes, self.inner.labels_only
        raws = [np.array([raw_by_text[window.text] for window in windows]) for windows in windows_by_row]
        if self.outputs.multilabel:
            return np.array([raw.max(axis=0) for raw in raws])
        return np.array([_shares(windows) @ raw for windows, raw in zip(windows_by_row, raws, strict=True)])

    def _gates(self, parsed: ParsedText, gates: Floats, target: Target, with_slopes: bool) -> tuple[Floats, Floats]:
        """Gate each window by itself, and average the logits and their slopes."""
        assert self.inner.internals is not None
        logits, slopes = np.zeros(len(gates)), np.zeros(gates.shape)
        windows = split_into_windows(self.inner, parsed.text)
        for (span, text), share in zip(windows, _shares(windows), strict=True):
            aligned = parsed.with_tokens_of(self.inner.read(text, "words"), {span.segment: span.start})
            window_logits, window_slopes = self.inner.internals.gates(aligned, gates, target, with_slopes)
            logits += share * window_logits
            slopes += share * window_slopes
        return logits, slopes

    def expect_labels(self, labels: Iterable[str | None]) -> None:
        self.inner.expect_labels(labels)

    def vocabulary(self) -> list[str]:
        return self.inner.vocabulary()

    def fingerprint(self) -> str | None:
        weights = self.inner.fingerprint()
        return weights and digest(weights, "windows")

    def check_unchanged(self) -> None:
        self.inner.check_unchanged()


def split_into_windows(model: Model, text: Text) -> list[Window]:
    """Each window is as long as fits, and ends with a sentence where it can. Of a pair, the longer text is split."""
    parts = segments(text)
    segment = int(np.argmax([len(part) for part in parts]))
    windows = [_first_window(model, text, Span(0, len(parts[segment]), segment))]
    while parts[segment][windows[-1].span.end :].strip():
        windows.append(_first_window(model, text, Span(windows[-1].span.end, len(parts[segment]), segment)))
    return windows


def _first_window(model: Model, text: Text, rest: Span) -> Window:
    """Find the longest start of `rest` that the model sees whole: grow it until it is cut, and then shorten it."""

    def ending_at(end: int) -> Window:
        parts = list(segments(text))
        parts[rest.segment] = parts[rest.segment][rest.start : end]
        return Window(rest._replace(end=end), from_segments(parts))

    window = ending_at(min(rest.start + _FIRST_LOOK_CHARACTERS, rest.end))
    while not (cut := _characters_cut(model, window.text)) and window.span.end < rest.end:
        window = ending_at(min(2 * window.span.end - rest.start, rest.end))
    while cut:
        stretch = segments(window.text)[rest.segment]
        length = _last_break(stretch, len(stretch) - cut)
        if length <= 0:
            raise TextError("No window fits the model: the shorter text of this pair fills it by itself. Shorten that.")
        window = ending_at(rest.start + length)
        cut = _characters_cut(model, window.text)
    return window


def _last_break(stretch: str, limit: int) -> int:
    """The last end of a sentence in the second half of `limit` characters, or else of a word, or else the limit."""
    # One more character shows whether a sentence ends right at the limit.
    start = stretch[: max(limit + 1, 0)]
    last_sentence_end = max((end for _, end in split_sentences(start)[:-1]), default=-1)
    return next((end for end in (last_sentence_end, start.rfind(" ")) if end > max(limit / 2, 0)), limit)


def _characters_cut(model: Model, text: Text) -> int:
    """Count the characters of the text that lie past the model's length limit."""
    return sum(span.end - span.start for span in model.read(text, as_one_unit).unseen)


def _shares(windows: Sequence[Window]) -> Floats:
    """Each window's share of the text's length."""
    lengths = np.array([max(span.end - span.start, 1) for span, _ in windows])
    return np.asarray(lengths / lengths.sum())
