"""What a repair did, as sentences and as a page."""

from collections import Counter
from dataclasses import dataclass

import pandas as pd

from whyword.audits.wording import as_one_line
from whyword.display.blocks import Block, Bullets, Paragraph, Table
from whyword.display.document import render_fragment, templates_with
from whyword.display.wording import plural, series
from whyword.repairs.changes import Change, Kind, Tally

TITLE = "Repair of the training data"
_HEADINGS: dict[Kind, str] = {
    "edited": "Texts edited",
    "dropped": "Texts dropped",
    "live": "Live rows added",
    "model-labelled": "Model-labelled rows added",
    "model-written": "Model-written rows added",
    "copy": "Copies added",
}
_REASONS_PRINTED = 8
_PRIVACY = (
    "The repaired data, and the table and the page of its changes, now hold production texts. Check that you may "
    "train on them, and do not commit or share them unless the logs themselves may be shared."
)
_NEXT_STEP = (
    "Train on the result as you always do, and then run whyword check on the new model, to see what it has gained."
)


@dataclass(frozen=True)
class Summary:
    tally: Tally
    notes: list[str]

    @property
    def headline(self) -> str:
        texts = plural(self.tally.rows_read, "training text")
        if not self.tally.count(*_HEADINGS):
            return f"None of the {texts} was changed, and none was added."
        done = [f"{kind} {count:,}" for kind in ("edited", "dropped") if (count := self.tally.count(kind))]
        if added := self.tally.count("live", "model-labelled", "model-written", "copy"):
            done.append(f"added {plural(added, 'row')}")
        return f"The repair read {texts}, and {series(done)}. It changed no label."

    @property
    def warnings(self) -> list[str]:
        return [_PRIVACY] if self.tally.count("live", "model-labelled") else []

    def __str__(self) -> str:
        lines = [self.headline]
        for kind, heading in _HEADINGS.items():
            if reasons := self._reasons(kind):
                lines.append(f"{heading}: {reasons}.")
        return "\n".join([*lines, *self.notes, *(f"Warning: {one}" for one in self.warnings), *self._next_step()])

    def to_html(self, subtitle: str = "") -> str:
        largest = self.tally.largest(*_HEADINGS)
        entries = [_page_entry(change, times) for change, times in Counter(largest).items()]
        kinds = {kind: heading for kind, heading in _HEADINGS.items() if self.tally.count(kind)}
        left_out = self.tally.count(*_HEADINGS) - len(largest)
        page = templates_with("whyword.repairs").get_template("repair.html")
        return page.render(
            title=TITLE, subtitle=subtitle, blocks=self._blocks(), kinds=kinds, entries=entries, left_out=left_out
        )

    def to_fragment(self) -> str:
        return render_fragment(self._blocks())

    def _blocks(self) -> list[Block]:
        counts = [(title, self.tally.count(kind), self._reasons(kind)) for kind, title in _HEADINGS.items()]
        frame = pd.DataFrame(counts, columns=["Change", "Rows", "Why"]).query("Rows > 0")
        return [
            Paragraph(self.headline, tone="lead"),
            *(Paragraph(warning, tone="warning") for warning in self.warnings),
            *([] if frame.empty else [Table(frame)]),
            Bullets(self.notes),
            *map(Paragraph, self._next_step()),
        ]

    def _next_step(self) -> list[str]:
        return [_NEXT_STEP] if self.tally.count(*_HEADINGS) else []

    def _reasons(self, kind: Kind) -> str:
        reasons = [f"{reason} ({count:,})" for reason, count in self.tally.reasons[kind].most_common()]
        return series(reasons, most=_REASONS_PRINTED) if reasons else ""


def _page_entry(change: Change, times: int) -> list[object]:
    """In the order in which repair.js reads it."""
    row, old, label, line = change.source
    place = f"Line {line:,}" if line else f"Row {row:,}" if row >= 0 else ""
    return [change.kind, change.reason, place, label, as_one_line(old), as_one_line(change.new), times]
