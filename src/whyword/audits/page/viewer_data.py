"""What the page's script needs to open the texts behind a figure. templates/viewer.js reads it."""

from collections.abc import Sequence
from typing import Any

from whyword.audits.records import AuditedText, Cell, Example, Findings, TextSet
from whyword.display.highlighting import split_by_edits
from whyword.display.wording import replace_undrawable
from whyword.text.units import segments

# A browser opens a page of this size in a few seconds. Past it, the longest texts that are right are shortened.
_MOST_CHARACTERS = 15_000_000


class ViewerData:
    """Collects the sets of texts that the page's buttons open."""

    def __init__(self, findings: Findings, texts: Sequence[AuditedText]) -> None:
        self._findings = findings
        self._texts = texts
        self._sets: list[dict[str, Any]] = []
        self._numbers: dict[tuple[str, int, int], int] = {}

    def number_of(self, text_set: TextSet) -> int:
        """The number by which a button names this set."""
        key = (text_set.title, hash(tuple(text_set.indices)), hash(repr(text_set.examples)))
        if key not in self._numbers:
            self._numbers[key] = len(self._sets)
            examples = [self._example(example) for example in text_set.examples]
            marks = [replace_undrawable(mark) for mark in text_set.marks]
            self._sets.append(
                {
                    "title": replace_undrawable(text_set.title),
                    "indices": text_set.indices,
                    "marks": marks,
                    "examples": examples,
                }
            )
        return self._numbers[key]

    def to_dict(self) -> dict[str, Any]:
        """Call it last, when every button has its number."""
        cues = self._cues()
        notes: dict[int, str] = {}
        for check in self._findings.checks:
            for index, note in check.text_notes.items():
                notes[index] = f"{notes.get(index, '')} {note}".lstrip()
        longest = self._longest_shown()
        texts = [self._text(record, notes.get(index), longest) for index, record in enumerate(self._texts)]
        model = self._findings.model
        is_two_way = len(model.classes) == 2 or model.outputs not in ("probabilities", "logits")
        return {"texts": texts, "sets": self._sets, "cues": cues, "isTwoWay": is_two_way}

    def _example(self, example: Example) -> dict[str, Any]:
        parts = split_by_edits(self._texts[example.index].text, example.edits, whole=False)
        pieces = [[[replace_undrawable(text), kind] for text, kind in part] for part in parts]
        return {"index": example.index, "caption": replace_undrawable(example.caption), "parts": pieces}

    def _cues(self) -> list[dict[str, Any]]:
        """Each tested pattern. `gains` has what it adds to each class that it moves, the one it speaks for first."""
        table = self._findings.table("reliance")
        if table is None:
            return []
        cues: dict[Cell, dict[str, Any]] = {}
        for cells, text_set in zip(table.rows, table.text_sets, strict=True):
            if text_set is None:
                continue
            row = dict(zip((column.name for column in table.columns), cells, strict=True))
            if row["pattern"] not in cues:
                facts = {name: row[name] for name in ("pattern", "class", "evidence", "harm", "low", "high", "suspect")}
                cues[row["pattern"]] = facts | {"gains": [], "set": self.number_of(text_set)}
            gains = [gain for gain in (row["removed"], row["inserted"]) if isinstance(gain, float)]
            cues[row["pattern"]]["gains"].append([row["class"], max(gains, key=abs, default=0.0)])
        return list(cues.values())

    def _longest_shown(self) -> int:
        """The most characters of a text that keep the page within its size."""
        lengths = sorted(sum(map(len, segments(record.text))) for record in self._texts)
        room = _MOST_CHARACTERS
        for place, length in enumerate(lengths):
            share = room // (len(lengths) - place)
            if length > share:
                return share
            room -= length
        return _MOST_CHARACTERS

    def _text(self, record: AuditedText, note: str | None, longest: int) -> dict[str, Any]:
        parts = segments(record.text)
        shown = parts if record.is_wrong else [part[:longest] for part in parts]
        fields = {
            "parts": [replace_undrawable(part) for part in shown],
            "cut": sum(map(len, parts)) - sum(map(len, shown)),
            "row": record.row,
            "line": record.line,
            "label": record.label,
            "predicted": record.predicted,
            "probability": record.probability,
            "wrong": record.is_wrong,
            "earlier": record.earlier,
            "note": note,
        }
        return {name: value for name, value in fields.items() if value is not None and value is not False}
