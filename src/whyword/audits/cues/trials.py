"""Testing a model on a pattern: taking it out of texts that hold it, and putting it into others.

A text that a pattern is put into is a host, and one whose spelling of it is borrowed for that is a donor.
"""

from collections.abc import Sequence
from itertools import compress, islice

import numpy as np

from whyword.arrays import Floats, Ints, Masks
from whyword.audits.cues.cue import Attempt, Cue, Trial, TrialKind
from whyword.audits.data import AuditData
from whyword.patterns.editing import END, insertion, nonsense
from whyword.patterns.pattern import Change, Pattern
from whyword.patterns.tokens import part_of
from whyword.querying.predictor import Predictions, Predictor
from whyword.text.deletion import deletions
from whyword.text.edits import apply_edits
from whyword.text.units import Span, Text, segments, split_words

# The edited text and its control.
QUERIES_PER_TRIAL = 2
# A cue is put in as this many of its texts spell and place it, in turns.
_OCCURRENCES = 12
# Among dozens of classes, covering each would take the whole budget.
_OUTCOMES_COVERED = 8
_HOSTS_PER_OUTCOME = 4
# No test of one cue takes more texts than this, so no longer queue is kept.
_LONGEST_QUEUE = 1000
# An effect on the logit is negligible below this share of the logits' spread between texts. A model that is sure of
# everything has a huge spread, so the cap keeps an effect that multiplies the odds by 1.3 from being negligible.
_NEGLIGIBLE_SHARE = 0.05
_NEGLIGIBLE_CAP = 0.25
# Below this, two logits differ only by rounding.
_ROUNDING = 1e-6


class CueTester:
    """Runs trials. Every cue meets the texts in one random order, so that cues are compared on the same texts."""

    def __init__(self, data: AuditData, predictor: Predictor, rng: np.random.Generator) -> None:
        self.data = data
        self.predictor = predictor
        spread = float(data.predictions.logits.std(axis=0).max())
        self.negligible = float(np.clip(_NEGLIGIBLE_SHARE * spread, _ROUNDING, _NEGLIGIBLE_CAP))
        self.order: Ints = rng.permutation(np.flatnonzero(data.is_first))
        # Where a cue goes in each text, as a share of its length, unless it belongs at an end.
        self._insertion_places = rng.uniform(0.1, 0.9, len(data))
        self._thinning_seed = int(rng.integers(2**32))
        # By edited text, how far nonsense alone moved the logit: the noise against which cues are judged.
        self.control_moves: dict[int, float] = {}

    def new_cue(self, pattern: Pattern, held_out: Masks) -> Cue:
        holders = self.data.holders_of(pattern)
        holds = np.isin(self.order, holders)
        # Hosts are not chosen by class: without labels, that would choose them by the very answers under test.
        untried: dict[TrialKind, list[int]] = {
            "removal": self.order[holds & held_out[self.order]][:_LONGEST_QUEUE].tolist(),
            "insertion": self.order[~holds][:_LONGEST_QUEUE].tolist(),
        }
        donors = self.order[holds][:_OCCURRENCES]
        occurrences = [pattern.occurrence_in(self.data.texts[donor]) for donor in donors]
        outcome = int(self.data.association_of(holders).argmax())
        return Cue(pattern, holders, occurrences, held_out, untried, outcome=outcome)

    def plan_attempt(self, cue: Cue, kind: TrialKind, index: int, text: Text | None = None) -> Attempt | None:
        """How to take the cue out of a text or put it in, if that can be done."""
        text = self.data.texts[index] if text is None else text
        change = cue.pattern.undo(text) if kind == "removal" else self._insertion(cue, index, text)
        return None if change is None else Attempt(kind, index, text, change)

    def extend(self, cue: Cue, kind: TrialKind, count: int) -> list[Trial]:
        """Give the cue up to `count` more trials of a kind, as far as its texts and the budget reach."""
        count = min(count, self.affordable_trials)
        queue = cue.untried[kind]
        attempts: list[Attempt] = []
        while queue and len(attempts) < count:
            if attempt := self.plan_attempt(cue, kind, queue.pop(0)):
                attempts.append(attempt)
        trials = self.run(cue.pattern, attempts)
        cue.trials += trials
        return trials

    def cover_common_outcomes(self, cue: Cue) -> None:
        """See that a used cue is put into a few texts of each common outcome, since it may hurt only one of them."""
        truth = self.data.truth
        tried = [trial.attempt.text_index for trial in cue.trials_of("insertion")]
        commonest = np.argsort(-truth.sum(axis=0), kind="stable")[:_OUTCOMES_COVERED]
        hosts: list[int] = []
        for outcome in commonest[commonest != cue.outcome]:
            lacking = _HOSTS_PER_OUTCOME - int(truth[[*tried, *hosts], outcome].sum())
            fitting = (host for host in cue.untried["insertion"] if truth[host, outcome] and host not in hosts)
            hosts += islice(fitting, max(lacking, 0))
        cue.untried["insertion"] = [*hosts, *(host for host in cue.untried["insertion"] if host not in hosts)]
        self.extend(cue, "insertion", len(hosts))

    def extend_thinned(self, cue: Cue, count: int) -> list[Trial]:
        """Try it both ways in `count` more texts that have lost half their words.

        Those words may hold other cues that stand in for this one, or outvote it.
        """
        # Both kinds, and the thinned text is a query too.
        count = min(count, self.predictor.querier.budget.remaining // (2 * (QUERIES_PER_TRIAL + 1)))
        holds = np.isin(self.order, cue.holders)
        batch = slice(cue.thinned_count, cue.thinned_count + count)
        cue.thinned_count += count
        attempts = [
            *(
                self.plan_attempt(cue, "removal", index, self._thinned(index, cue))
                for index in self.order[holds][batch].tolist()
            ),
            *(
                self.plan_attempt(cue, "insertion", index, self._thinned(index, cue))
                for index in self.order[~holds][batch].tolist()
            ),
        ]
        trials = self.run(cue.pattern, [attempt._replace(is_thinned=True) for attempt in attempts if attempt])
        cue.trials += trials
        return trials

    def _thinned(self, index: int, cue: Cue) -> Text:
        text = self.data.texts[index]
        segment = cue.pattern.segment
        cue_spans = cue.pattern.find(text) if cue.pattern.is_written else []
        words = [Span(start, end, segment) for start, end in split_words(part_of(text, segment))]
        # Seeded by the text, so that cues share the thinned texts and their answers.
        is_dropped = np.random.default_rng([self._thinning_seed, index]).random(len(words)) < 0.5
        dropped = [
            word
            for word in compress(words, is_dropped)
            if not any(span.start < word.end and word.start < span.end for span in cue_spans)
        ]
        return apply_edits(text, deletions(text, dropped))

    @property
    def affordable_trials(self) -> int:
        return self.predictor.querier.budget.remaining // QUERIES_PER_TRIAL

    def measure_noise(self, count: int) -> None:
        """Put a word of nonsense into some texts, to learn how far any edit moves the model."""
        hosts = self.order[: min(count, self.predictor.querier.budget.remaining)]
        word = nonsense("words", keep_digits=False)
        texts = [self.data.texts[host] for host in hosts]
        edited = [
            apply_edits(text, [insertion(text, 0, word, self._insertion_places[host])])
            for host, text in zip(hosts, texts, strict=True)
        ]
        moves = self.predictor.predict(edited).logits - self.data.predictions.logits[hosts]
        for text, move in zip(edited, moves, strict=True):
            self._record_control(text, move)

    def run(self, pattern: Pattern, attempts: Sequence[Attempt], predictor: Predictor | None = None) -> list[Trial]:
        """A trial for each attempt that the model answers. Another `predictor` puts them to another model."""
        if not attempts:
            return []
        is_audited_model = predictor is None
        predictor = predictor or self.predictor
        before = predictor.predict([self.data.as_asked(attempt.text_index, attempt.text) for attempt in attempts])
        edited_texts = [attempt.edited_text for attempt in attempts]
        after = predictor.predict(edited_texts)
        # Where the edit did next to nothing, there is nothing for a control to explain away.
        moved = (abs(after.logits - before.logits) > self.negligible).any(axis=1)
        has_control = moved & np.array([attempt.change.control is not None for attempt in attempts])
        control_texts = [
            apply_edits(attempt.text, attempt.change.control or []) if controlled else edited
            for attempt, edited, controlled in zip(attempts, edited_texts, has_control, strict=True)
        ]
        control = predictor.predict(control_texts)

        trials = []
        for place in np.flatnonzero(~(before.failed | after.failed | control.failed)).tolist():
            one = slice(place, place + 1)
            trial_control = control[one] if has_control[place] else None
            trials.append(_compare(pattern, attempts[place], before[one], after[one], trial_control))
            if has_control[place] and is_audited_model and not pattern.control_holds_pattern:
                plain = after if attempts[place].kind == "removal" else before
                self._record_control(control_texts[place], control.logits[place] - plain.logits[place])
        return trials

    def _insertion(self, cue: Cue, index: int, text: Text) -> Change | None:
        if cue.pattern.segment >= len(segments(text)) or not cue.occurrences:
            return None
        occurrence = cue.occurrences[index % len(cue.occurrences)]
        place = self._insertion_places[index] if occurrence.place is None else occurrence.place
        # Past the end of a text that fills the model's window, the cue would not be seen.
        if place == END and self.data.is_cut[index]:
            place = self._insertion_places[index]
        return cue.pattern.insert(text, occurrence, place)

    def _record_control(self, text: Text, move: Floats) -> None:
        if np.isfinite(move).all():
            self.control_moves[hash(text)] = float(abs(move).max())


def _compare(
    pattern: Pattern, attempt: Attempt, before: Predictions, after: Predictions, control: Predictions | None
) -> Trial:
    """From the predictions on one text, its edit and its control, to what the cue's presence added."""
    with_cue, plain = (before, after) if attempt.kind == "removal" else (after, before)
    versus_plain = (with_cue.logits - plain.logits)[0]
    gain = (with_cue.values - plain.values)[0]
    if control is None:
        # The edit had no side effects, or did next to nothing.
        versus_control = versus_plain
    elif pattern.control_holds_pattern:
        # The control puts the pattern in by other means, so it too is held against the plain text.
        versus_control = (control.logits - plain.logits)[0]
    else:
        # The control has nonsense in the cue's place.
        versus_control = (with_cue.logits - control.logits)[0]
        if attempt.kind == "insertion":
            gain = (with_cue.values - control.values)[0]
    flipped = bool((before.decided != after.decided).any())
    return Trial(attempt, versus_plain, versus_control, gain, before.values[0], after.values[0], flipped)
