"""What the tests that only fit English need to know of it."""

import regex

NEGATION = regex.compile(
    r"(?i)\b(?:not|no|never|none|nobody|nothing|nowhere|neither|nor|without|cannot|hardly)\b|n['’]t\b"
)
