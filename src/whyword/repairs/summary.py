"""What a repair did, as sentences and as a page."""

from dataclasses import dataclass

import pandas as pd

from whyword.audits.wording import series
from whyword.display.blocks import Block, Bullets, Difference, Folded, Heading, Paragraph, Table
from whyword.display.document import render_fragment, render_page
from whyword.display.wording import plural
from whyword.repairs.changes import Action, Tally
from whyword.text.units import is_blank

TITLE = "Repair of the training data"
_HEADINGS: dict[Action, str] = {"edited": "Texts edited", "added": "Copies added", "dropped": "Texts dropped"}
_REASONS_PRINTED = 8
_NEXT_STEP = (
    "Train on the result as you always do, and then run whyword check on the new model. Its accuracy on ordinary test "
    "texts may fall a little, since they still hold the shortcuts. The check shows what it has gained."
)


@dataclass(frozen=True)
class Summary:
    tally: Tally
    notes: list[str]

    @property
    def headline(self) -> str:
        counts = self.tally.rows_by_action
        texts = plural(self.tally.rows_read, "training text")
        if not counts.total():
            return f"None of the {texts} was changed."
        done = [f"{action} {counts[action]:,}" for action in ("edited", "dropped") if counts[action]]
        if counts["added"]:
            done.append(f"added {counts['added']:,} edited {'copy' if counts['added'] == 1 else 'copies'}")
        return f"Of {texts}, the repair {series(done)}. It changed no label."

    def __str__(self) -> str:
        lines = [self.headline]
        for action, heading in _HEADINGS.items():
            reasons = [f"{reason} ({count:,})" for reason, count in self._counts(action)]
            if reasons:
                lines.append(f"{heading}: {series(reasons, most=_REASONS_PRINTED)}.")
        return "\n".join([*lines, *self.notes, *self._next_step()])

    def to_html(self, subtitle: str = "") -> str:
        blocks = self._opening()
        for action, heading in _HEADINGS.items():
            if counts := self._counts(action):
                blocks.append(Heading(heading))
                blocks += [self._examples(action, reason, count) for reason, count in counts]
        return render_page(TITLE, blocks, subtitle=subtitle)

    def to_fragment(self) -> str:
        counts = [(action, reason, count) for action in _HEADINGS for reason, count in self._counts(action)]
        return render_fragment([*self._opening(), Table(pd.DataFrame(counts, columns=["Action", "Reason", "Texts"]))])

    def _opening(self) -> list[Block]:
        return [Paragraph(self.headline, tone="lead"), Bullets(self.notes), *map(Paragraph, self._next_step())]

    def _next_step(self) -> list[str]:
        return [_NEXT_STEP] if self.tally.counts else []

    def _counts(self, action: Action) -> list[tuple[str, int]]:
        return [(reason, count) for (kind, reason), count in self.tally.counts.most_common() if kind == action]

    def _examples(self, action: Action, reason: str, count: int) -> Folded:
        examples = self.tally.examples[action, reason]
        differences = [
            Difference("(blank)" if is_blank(change.text) else change.text, change.edits, f"Row {change.row:,}")
            for change in examples
        ]
        is_commonest = reason == self._counts(action)[0][0]
        return Folded(f"{reason}: {plural(count, 'text')}", differences, open=is_commonest)
