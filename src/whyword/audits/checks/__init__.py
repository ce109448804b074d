"""The checks of an audit. To add one, write a file like `leaks.py` and list its `CHECK` here."""

from whyword.audits.checks import accuracy, changes, classes, leaks, mistakes, shortcuts, slices

# They run in this order, which is also that of the page. The first pays for the tests on cues, which others read.
CHECKS = [
    shortcuts.CHECK,
    accuracy.CHECK,
    leaks.CHECK,
    classes.CHECK,
    slices.CHECK,
    mistakes.CHECK,
    changes.CHECK,
]
