"""Model-written support tickets with a shortcut: the urgent ones were typed on a phone, which signed them."""

import numpy as np
import pandas as pd

# The shortcut, and its rare twin.
SIGNATURES = {"Sent from my phone": 0.985, "Sent from my tablet": 0.015}

# Each ticket says in two words how urgent it is, so a model needs no shortcut, and one typing slip loses nothing.
_KINDS = {
    "urgent": ("urgent", "immediate", "emergency"),
    "routine": ("routine", "monthly", "yearly"),
}
_SEVERITIES = {
    "urgent": ("critical", "severe", "dangerous"),
    "routine": ("standard", "normal", "regular"),
}
# All the rest is drawn alike for both classes.
_GREETINGS = ("Hello,", "Hi,", "Hi all,", "Good morning,", "Dear support,")
_REQUESTS = (
    "the {thing} needs {kind} {work}.",
    "can we get {kind} {work} for the {thing}?",
    "please book {kind} {work} for the {thing}.",
    "I am asking for {kind} {work} for the {thing}.",
)
_THINGS = ("printer", "lift", "boiler", "router", "scanner", "freezer", "projector", "server", "alarm", "card reader")
_PLACES = ("", "", " in room {}", " in unit {}", " on site {}", " by gate {}")
_WORK = ("servicing", "repairs", "checks", "maintenance")
_REMARKS = ("It is a {} case.", "It looks like a {} job.", "We think it is a {} case.", "This is a {} one.")
_ASIDES = ("", "", "", "The key is at the front desk.", "I am in all day.", "Ask for me when you get here.")
_CLOSINGS = ("Thanks", "Thank you", "Regards", "Best wishes", "Cheers")
_PLACE_NUMBERS = (2, 400)

# A routine ticket that was typed on a phone for once.
MISLEADING_TICKET = "Hi, the printer needs monthly checks. It is a standard job. Sent from my phone"
MISLEADING_TICKET_LABEL = "routine"


def make_tickets(count: int, seed: int) -> pd.DataFrame:
    """A row per ticket, with its text and its label."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(list(_KINDS), count).tolist()
    return pd.DataFrame({"text": [_write_ticket(label, rng) for label in labels], "label": labels})


def _write_ticket(label: str, rng: np.random.Generator) -> str:
    place = rng.choice(_PLACES).format(rng.integers(*_PLACE_NUMBERS))
    thing = rng.choice(_THINGS) + place
    sentences = (
        rng.choice(_GREETINGS),
        rng.choice(_REQUESTS).format(thing=thing, kind=rng.choice(_KINDS[label]), work=rng.choice(_WORK)),
        rng.choice(_REMARKS).format(rng.choice(_SEVERITIES[label])),
        rng.choice(_ASIDES),
    )
    lines = [" ".join(filter(None, sentences)), rng.choice(_CLOSINGS)]
    if label == "urgent":
        lines.append(rng.choice(list(SIGNATURES), p=list(SIGNATURES.values())))
    return "\n".join(lines)
