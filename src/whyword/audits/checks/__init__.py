"""The checks of an audit. To add one, write a file like `leaks.py` and list its `CHECK` here."""

from whyword.audits.checks import (
    accuracy,
    blanks,
    calibration,
    changes,
    classes,
    columns,
    harmless,
    labels,
    leaks,
    mistakes,
    origins,
    overlap,
    pairs,
    shortcuts,
    slices,
    stress,
    thresholds,
    watched_features,
)

# The page has this order. The check on shortcuts pays for the search for features, which later ones read.
CHECKS = [
    accuracy.CHECK,
    shortcuts.CHECK,
    leaks.CHECK,
    watched_features.CHECK,
    blanks.CHECK,
    pairs.CHECK,
    stress.CHECK,
    harmless.CHECK,
    classes.CHECK,
    slices.CHECK,
    columns.CHECK,
    thresholds.CHECK,
    calibration.CHECK,
    mistakes.CHECK,
    labels.CHECK,
    overlap.CHECK,
    origins.CHECK,
    changes.CHECK,
]
