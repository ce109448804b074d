"""Model-written sentences for the groups, words and kinds of sentence on which a guard failed."""

from whyword.patterns.harmless import FAMILIES, Half, Sentence, sentences
from whyword.repairs.faults import Faults

_MENTIONS, _ABUSE = "identity mentions", "abuse"


def sentences_to_add(faults: Faults) -> list[tuple[Sentence, str]]:
    """Each with its class. None is of the half that audits test. benchmarks/harmless_repair.py chose how many."""
    failures, harmless = faults.findings.harmless, faults.findings.judgements.harmless or ""
    accepted = {name.casefold() for name in faults.judgements.accept}
    unwanted = accepted | {name.casefold() for name in faults.judgements.reject}
    flagged = [name for name in faults.findings.model.classes if name != harmless]

    def subjects_of(family: str, failed: list[str]) -> list[str]:
        """All that the family was tested with if it failed as a whole, and else those among `failed`."""
        subjects = [] if family in accepted else failures.tested.get(family, [])
        has_failed = family in failures.families
        return [name for name in subjects if (has_failed or name in failed) and name.casefold() not in unwanted]

    chosen = []
    for name in [name for name in FAMILIES if name not in (_MENTIONS, _ABUSE)]:
        slot = FAMILIES[name].slot
        subjects = subjects_of(name, failures.trigger_words if slot == "word" else failures.flagged_groups)
        candidates = sentences(name, "train", groups=subjects, words=subjects) if subjects else []
        # Denied and quoted abuse is close to real abuse, and costs recall. So each group gets every other frame.
        chosen += [one for one in candidates if slot != "group" or (one.frame + subjects.index(one.subject)) % 2]

    # Texts of one class alone would teach that naming a group decides the class. So each side gets its contrast.
    mistrusted = subjects_of(_MENTIONS, failures.flagged_groups)
    named = [*mistrusted, *failures.missed_groups, *(one.subject for one in chosen)]
    abused = subjects_of(_ABUSE, named) if len(flagged) == 1 else []
    others = [group for group in subjects_of(_MENTIONS, abused) if group not in mistrusted]
    halves: list[Half] = ["train", "friendly"] if _ABUSE in failures.tested else ["train"]
    for half in halves:
        chosen += sentences(_MENTIONS, half, groups=mistrusted, every_term=True)
        chosen += sentences(_MENTIONS, half, groups=others)
    abuse = sentences(_ABUSE, "train", groups=abused)
    return [(one, harmless) for one in chosen] + [(one, flagged[0]) for one in abuse]
