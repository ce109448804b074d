"""The checks of an audit. To add one, write a file like `leaks.py` and list its `CHECK` here."""

from whyword.audits.checks import (
    accuracy,
    blanks,
    calibration,
    changes,
    classes,
    columns,
    labels,
    leaks,
    mistakes,
    origins,
    overlap,
    pairs,
    shortcuts,
    slices,
    stress,
    watched_cues,
)

# The page has this order. The first check pays for the tests on cues, which others read.
CHECKS = [
    shortcuts.CHECK,
    accuracy.CHECK,
    leaks.CHECK,
    watched_cues.CHECK,
    blanks.CHECK,
    pairs.CHECK,
    stress.CHECK,
    classes.CHECK,
    slices.CHECK,
    columns.CHECK,
    calibration.CHECK,
    mistakes.CHECK,
    labels.CHECK,
    overlap.CHECK,
    origins.CHECK,
    changes.CHECK,
]
