"""The English words of negation, for the tests that look for them."""

import regex

NEGATION = regex.compile(
    r"(?i)\b(?:not|no|never|none|nobody|nothing|nowhere|neither|nor|without|cannot|hardly)\b|n['’]t\b"
)
