"""Taking the features that the user chose out of a text, and nothing else."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from whyword.audits.records import BLANK_TEXT
from whyword.audits.request import as_names
from whyword.audits.wording import quoted
from whyword.display.wording import plural, series
from whyword.errors import WhywordError
from whyword.patterns.index import PhrasePattern, pattern_named
from whyword.patterns.pattern import Pattern
from whyword.patterns.shapes import (
    AllLowerCase,
    LongText,
    built_in_shapes,
    case_patterns,
    indivisible_spans,
    restore_user_patterns,
)
from whyword.repairs.faults import Faults
from whyword.text.edits import Edit, apply_edits
from whyword.text.units import Span, Text, segments

# These are whole by themselves, as a link inside a tag is. A word or a number may be a mere piece of either.
_WHOLE_SHAPES = ("[URL]", "[e-mail address]", "[markup]")


class Removal:
    """Takes features out of texts. `left` counts, by feature, the places where it is part of something that stays."""

    def __init__(self, faults: Faults, names: Iterable[str] | None) -> None:
        # A repair cannot change a text's length, so the limits of a long text do not matter.
        long_text = LongText("[long text]", usual=0, long=0)
        shapes = [*restore_user_patterns(faults.findings.expressions), *built_in_shapes(), *case_patterns(), long_text]
        shapes = [replace(shape, segment=segment) for segment in range(2) for shape in shapes]
        self._accepted = [pattern_named(name, shapes) for name in faults.judgements.accept]
        chosen = faults.judgements.reject if names is None else as_names("cues", names)
        features = [pattern_named(name, shapes) for name in chosen]
        if names is not None and (accepted := [one for one in features if one in self._accepted]):
            raise WhywordError(
                f"{quoted(accepted[0].name)} was accepted as legitimate, so a repair leaves it. To change that, "
                "audit again with --reject, or edit the folder's audit-judgements.json."
            )
        # The widest first, so that "sent from my phone" is still there to find when "phone" goes too.
        self.features = sorted(features, key=lambda feature: (isinstance(feature, PhrasePattern), -len(feature.name)))
        self.left: Counter[str] = Counter()
        reported = [problem.subject for problem in faults.findings.problems_of("shortcut", "suspect")]
        settled = [*features, *self._accepted, pattern_named(BLANK_TEXT, shapes)]
        self._unjudged = [quoted(name) for name in reported if pattern_named(name, shapes) not in settled]

    @property
    def notes(self) -> list[str]:
        notes = [
            f"{quoted(name)} stays in {plural(count, 'place')}, as part of a tag, a link, an address or an accepted "
            "feature. [markup], [URL] and [e-mail address] take those out whole."
            for name, count in (+self.left).items()
        ]
        if self._unjudged:
            notes.insert(0, f"Left in the texts: {series(self._unjudged)}. To take a feature out, name it with --cue.")
        if any(isinstance(feature, LongText) for feature in self.features):
            notes.append("A text's length cannot be taken out. Cut all texts to one length if you can.")
        return notes

    def apply(self, text: Text) -> tuple[Text, dict[str, list[Edit]]]:
        """The text without the features, and by feature the edits that made it."""
        edits_by_name = {}
        for feature in self.features:
            if edits := self._edits(text, feature):
                edits_by_name[feature.name] = edits
                text = apply_edits(text, edits)
        return text, edits_by_name

    def keeps_features(self, text: Text, copy: Text) -> bool:
        """Whether the copy loses no accepted feature, and brings back none that was taken out."""
        return all(len(one.find(copy)) == len(one.find(text)) for one in (*self._accepted, *self.features))

    def _edits(self, text: Text, feature: Pattern) -> list[Edit]:
        if isinstance(feature, AllLowerCase):
            # Lost capitals cannot be restored, so all texts lose theirs.
            capitals = self._free_spans(text, feature, feature.capitals_in(text))
            return feature.lower_casing(text, capitals)
        spans = feature.find(text)
        if spans:
            free = self._free_spans(text, feature, spans)
            self.left[feature.name] += len(spans) - len(free)
            spans = free
        return feature.removal(text, spans)

    def _free_spans(self, text: Text, feature: Pattern, spans: list[Span]) -> list[Span]:
        """Those that touch no accepted feature, and that cut no tag, entity, link or address in two."""
        length = len(segments(text)[feature.segment])
        is_accepted = bytearray(length)
        for accepted in self._accepted:
            if feature.is_written and accepted.is_written and accepted.segment == feature.segment:
                for start, end, _ in accepted.find(text):
                    is_accepted[start:end] = b"\1" * (end - start)
        # A user's expression says exactly what is to go.
        is_whole = feature.from_user or feature.label in _WHOLE_SHAPES
        is_inside = bytearray(length + 1)
        for start, end, _ in () if is_whole else indivisible_spans(text, feature.segment):
            is_inside[start + 1 : end] = b"\1" * (end - start - 1)
        return [
            span
            for span in spans
            if not (is_inside[span.start] or is_inside[span.end] or any(is_accepted[span.start : span.end]))
        ]


def is_emptied(before: Text, after: Text) -> bool:
    parts = zip(segments(before), segments(after), strict=True)
    return any(_says_something(old) and not _says_something(new) for old, new in parts)


def _says_something(part: str) -> bool:
    """Whether there is more than white space and punctuation. An emoji is no punctuation."""
    return any(not character.isspace() and not unicodedata.category(character).startswith("P") for character in part)
