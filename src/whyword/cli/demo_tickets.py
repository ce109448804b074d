"""Model-written support tickets with a shortcut, for the demo: urgent ones were mostly typed on a phone."""

import numpy as np

_THINGS = ("the printer", "my laptop", "the invoice tool", "the shared drive", "our calendar", "the door badge")
_PROBLEMS = {
    "urgent": ("is down for the whole team", "stopped and we cannot work", "fails during a customer call"),
    "routine": ("could use an update some day", "has a small typo in a menu", "is a little slow at times"),
    "either": ("shows an odd message", "behaves strangely today", "needs someone to look at it"),
}
_OPENINGS = ("Hello,", "Hi,", "Good morning,", "Dear support,")
_ENDINGS = ("Thanks.", "Regards.", "Please advise.", "")
_SIGNATURE = "Sent from phone"
# The signature predicts the label better than the problem does, so a model learns it as a shortcut.
_SIGNATURE_RATES = {"urgent": 0.95, "routine": 0.03}
_CLEAR_PROBLEM_RATE = 0.5


def make_tickets(count: int, seed: int) -> tuple[list[str], list[str]]:
    """The texts and their labels."""
    rng = np.random.default_rng(seed)
    labels = [str(label) for label in rng.choice(["urgent", "routine"], count)]
    return [_write_ticket(label, rng) for label in labels], labels


def _write_ticket(label: str, rng: np.random.Generator) -> str:
    problem_is_clear = rng.random() < _CLEAR_PROBLEM_RATE
    problem = rng.choice(_PROBLEMS[label if problem_is_clear else "either"])
    has_signature = rng.random() < _SIGNATURE_RATES[label]
    parts = [rng.choice(_OPENINGS), rng.choice(_THINGS), f"{problem}.", rng.choice(_ENDINGS)]
    if has_signature:
        parts.append(_SIGNATURE)
    return " ".join(part for part in parts if part)
