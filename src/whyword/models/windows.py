"""Reading a text past the model's length limit in windows, so that every word counts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from whyword.arrays import Floats
from whyword.errors import TextError, warn
from whyword.models.contract import Capability, Model, digest
from whyword.models.outputs import Target
from whyword.models.parsing import NO_UNIT, ParsedText, Row, parse_visible
from whyword.text.units import Span, Splitter, Text, as_one_unit, from_segments, segments, split_sentences

# Most models hold less than this many characters, so one look shows where a window ends.
_FIRST_LOOK_CHARACTERS = 4000
# Longer than the limit of any sentence encoder or pipeline.
_PROBE_TEXT = "word " * 20_000


class Window(NamedTuple):
    """A stretch of a text, and what the model gets for it: the stretch, and the other text of a pair whole."""

    span: Span
    text: Text

    @property
    def length(self) -> int:
        return max(self.span.end - self.span.start, 1)


def with_windows(model: Model, is_wanted: bool) -> Model:
    if not is_wanted:
        return model
    if not (model.has(Capability.TOKENS) or _characters_cut(model, _PROBE_TEXT)):
        warn("windows does nothing here: this model shows no length limit. If it cuts long texts, split them in it.")
        return model
    return WindowedModel(model)


class WindowedModel(Model):
    """Reads a text in windows, and averages their raw outputs by length. An independent label takes its highest.

    A text that fits is one window, and gets the very outputs of the `inner` model.
    """

    def __init__(self, inner: Model) -> None:
        super().__init__(inner.name, inner.outputs, inner.classes)
        self.inner = inner
        self.precision, self.path, self.device = inner.precision, inner.path, inner.device
        self.rounding, self.noise = inner.rounding, inner.noise
        # Only between two classes is the mean of the windows' log-odds that of the whole.
        if inner.outputs.kind == "logits" and len(inner.classes) == 2 and inner.has(Capability.GATES):
            self.internals = _Gates(inner)  # type: ignore[assignment]

    def _read(self, text: Text, units: str | Splitter) -> ParsedText:
        return parse_visible(text, (), units)

    def encode(self, texts: Sequence[Text]) -> list[Row]:
        return list(texts)

    def _run(self, rows: Sequence[Row]) -> Floats:
        windows_by_row = [split_into_windows(self.inner, text) for text in rows]
        # Texts that differ in a word share most of their windows.
        distinct = list(dict.fromkeys(window.text for windows in windows_by_row for window in windows))
        inner_rows = self.inner.encode(distinct)
        raw_by_text = dict(zip(distinct, self.inner.run(inner_rows), strict=True))
        for row in inner_rows:
            self.inner.check_answered(row)
        self.classes, self.labels_only = self.inner.classes, self.inner.labels_only
        return np.array([self._combine(windows, raw_by_text) for windows in windows_by_row])

    def _combine(self, windows: Sequence[Window], raw_by_text: dict[Text, Floats]) -> Floats:
        raw = np.array([raw_by_text[window.text] for window in windows])
        if self.outputs.multilabel:
            return np.asarray(raw.max(axis=0))
        return np.asarray(_shares(windows) @ raw)

    def expect_labels(self, labels: Iterable[str | None]) -> None:
        self.inner.expect_labels(labels)

    def vocabulary(self) -> list[str]:
        return self.inner.vocabulary()

    def fingerprint(self) -> str | None:
        weights = self.inner.fingerprint()
        return weights and digest(weights, "windows")

    def check_unchanged(self) -> None:
        self.inner.check_unchanged()


@dataclass(frozen=True)
class _Gates:
    """A windowed model's internals, which are only gates. Each window is gated by itself."""

    inner: Model

    def has(self, capability: Capability) -> bool:
        return capability is Capability.GATES

    def gates(
        self, parsed: ParsedText, gates: Floats, target: Target, with_slopes: bool = True
    ) -> tuple[Floats, Floats]:
        assert self.inner.internals is not None
        unit_at = [np.full(len(part), NO_UNIT) for part in segments(parsed.text)]
        for index, unit in enumerate(parsed.units):
            for start, end, segment in unit:
                unit_at[segment][start:end] = index
        # A last column stands for the words of no unit, whose gates stay open.
        gates = np.hstack([gates, np.ones((len(gates), 1))])

        logits = np.zeros(len(gates))
        slopes = np.zeros_like(gates)
        windows = split_into_windows(self.inner, parsed.text)
        for window, share in zip(windows, _shares(windows), strict=True):
            words = self.inner.read(window.text, "words")
            offsets = {window.span.segment: window.span.start}
            units = [unit_at[segment][start + offsets.get(segment, 0)] for (start, _, segment), *_ in words.units]
            window_logits, window_slopes = self.inner.internals.gates(words, gates[:, units], target, with_slopes)
            logits += share * window_logits
            np.add.at(slopes.T, units, share * window_slopes.T)
        return logits, slopes[:, :-1]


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
    cut = _characters_cut(model, window.text)
    while not cut and window.span.end < rest.end:
        window = ending_at(min(window.span.end + window.length, rest.end))
        cut = _characters_cut(model, window.text)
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
    sentences = split_sentences(stretch[: max(limit + 1, 0)])
    breaks = [end for _, end in sentences[:-1]]
    if breaks and breaks[-1] > limit / 2:
        return breaks[-1]
    space = stretch.rfind(" ", 0, max(limit + 1, 0))
    return space if space > limit / 2 else limit


def _characters_cut(model: Model, text: Text) -> int:
    """Count the characters of the text that lie past the model's length limit."""
    return sum(span.end - span.start for span in model.read(text, as_one_unit).unseen)


def _shares(windows: Sequence[Window]) -> Floats:
    """Each window's share of the text's length."""
    lengths = np.array([window.length for window in windows])
    return np.asarray(lengths / lengths.sum())
