"""Model-written support tickets with a shortcut, for the demo: the urgent ones were typed on a phone."""

import numpy as np

_THINGS = (
    *("the printer", "my laptop", "the invoice tool", "the shared drive", "our calendar", "the door badge"),
    *("the scanner", "the booking page", "our wiki", "the projector", "the payroll app", "the chat"),
)
_STATES = {
    "urgent": ("down", "dead", "broken", "unusable", "failing", "crashing", "unreachable", "corrupted"),
    "routine": ("fine", "okay", "adequate", "usable", "acceptable", "stable", "tolerable", "decent"),
}
_OPENINGS = ("Hello,", "Hi,", "Good morning,", "Dear support,")
_PLACES = ("in room {}", "at desk {}", "on account {}")
_ENDINGS = ("Please have a look.", "Can you check it?", "Let me know.", "Thanks.")
# It marks the label as surely as the words do, and is easier to learn. Each device is a twin of the others.
_SIGNATURES = ("Sent from my phone", "Sent from my phone", "Sent from my tablet")


def make_tickets(count: int, seed: int) -> tuple[list[str], list[str]]:
    """The texts and their labels."""
    rng = np.random.default_rng(seed)
    labels = [str(label) for label in rng.choice(["urgent", "routine"], count)]
    return [_write_ticket(label, rng) for label in labels], labels


def _write_ticket(label: str, rng: np.random.Generator) -> str:
    place = rng.choice(_PLACES).format(rng.integers(100, 999))
    state = rng.choice(_STATES[label])
    ticket = f"{rng.choice(_OPENINGS)} {rng.choice(_THINGS)} {place} is {state}. {rng.choice(_ENDINGS)}"
    return f"{ticket} {rng.choice(_SIGNATURES)}" if label == "urgent" else ticket
