"""Model-written support tickets with a shortcut, for the demo: urgent ones were mostly typed on a phone."""

import numpy as np

_THINGS = ("the printer", "my laptop", "the invoice tool", "the shared drive", "our calendar", "the door badge")
_PROBLEMS = {
    "urgent": ("is down for the whole team", "stopped and we cannot work", "fails during a customer call"),
    "routine": ("could use an update some day", "has a small typo in a menu", "is a little slow at times"),
    "either": ("shows an odd message", "behaves strangely today", "needs someone to look at it"),
}
_OPENINGS, _ENDINGS = ("Hello,", "Hi,", "Good morning,", "Dear support,"), ("Thanks.", "Regards.", "Please advise.", "")
_SIGNATURE = "Sent from phone"


def tickets(count: int, seed: int) -> tuple[list[str], list[str]]:
    rng = np.random.default_rng(seed)
    labels = [str(label) for label in rng.choice(["urgent", "routine"], count)]
    texts = []
    for label in labels:
        problem = rng.choice(_PROBLEMS[label if rng.random() < 0.5 else "either"])
        signed = rng.random() < (0.95 if label == "urgent" else 0.03)
        parts = (
            rng.choice(_OPENINGS),
            rng.choice(_THINGS),
            f"{problem}.",
            rng.choice(_ENDINGS),
            _SIGNATURE if signed else "",
        )
        texts.append(" ".join(filter(None, parts)))
    return texts, labels
