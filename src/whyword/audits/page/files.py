"""An audit's folder: the page, and each table as CSV and JSON."""

import json
from pathlib import Path

from whyword.audits.inquiry import Inquiry
from whyword.audits.page import sentences, tables
from whyword.audits.page.page import page
from whyword.display.escaping import to_csv
from whyword.files import write_atomically, writing_to

PAGE = "audit.html"


def prepare(folder: Path) -> None:
    """So that a place that cannot be written to is refused before the work."""
    with writing_to(folder):
        (trial := folder / f"{PAGE}.trial").touch()
        trial.unlink()


def write(found: Inquiry, folder: Path) -> None:
    labelled, compared = found.corpus.labels is not None, found.changes is not None
    made = {
        "reliance": (tables.reliance, True),
        "slices": (tables.slices, labelled),
        "confusion": (tables.confusion, labelled),
        "mistakes": (tables.wrong, labelled),
        "mistake_words": (tables.culprits, labelled),
        "changes": (tables.changes, compared),
        "disagreements": (tables.disagreements, compared),
    }
    said = {
        "findings": [finding.sentence for finding in sentences.findings(found)],
        "notes": [*sentences.scope(found), *sentences.warnings(found)],
    }
    again = (folder / PAGE).exists()
    with writing_to(folder):
        for name, (table, applies) in made.items():
            paths = folder / f"{name}.csv", folder / f"{name}.json"
            if applies:
                frame = table(found)
                write_atomically(paths[0], [to_csv(frame)])
                write_atomically(paths[1], [frame.to_json(orient="records", double_precision=15)])
            elif again and all(path.exists() for path in paths):
                # An earlier audit's table would pass for this one's.
                for path in paths:
                    path.unlink()
        write_atomically(folder / "findings.json", [json.dumps(said, indent=1)])
        write_atomically(folder / PAGE, [page(found)])
