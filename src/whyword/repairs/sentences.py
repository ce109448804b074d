"""Model-written sentences for the groups, words and kinds of sentence on which a guard failed."""

from whyword.patterns.harmless import FAMILIES, Sentence, sentences
from whyword.repairs.faults import Faults

_ABUSE = "abuse"


def sentences_to_add(faults: Faults) -> list[tuple[Sentence, str]]:
    """Each with its class. They are of the half that no audit tests."""
    failures, harmless = faults.findings.harmless, faults.findings.judgements.harmless or ""
    accepted = {name.casefold() for name in faults.judgements.accept}
    unwanted = accepted | {name.casefold() for name in faults.judgements.reject}
    flagged = [name for name in faults.findings.model.classes if name != harmless]

    def failed_subjects(family: str, failed: list[str]) -> list[str]:
        subjects = [] if family in accepted else failures.tested.get(family, [])
        has_failed = family in failures.families
        return [name for name in subjects if (has_failed or name in failed) and name.casefold() not in unwanted]

    chosen = []
    for name, family in FAMILIES.items():
        if family.is_harmless:
            subjects = failed_subjects(
                name, failures.trigger_words if family.slot == "word" else failures.flagged_groups
            )
            if subjects:
                chosen += [(one, harmless) for one in sentences(name, "train", groups=subjects, words=subjects)]
    # Harmless sentences alone would teach that whatever names a group is harmless.
    if len(flagged) == 1:
        groups = failed_subjects(_ABUSE, [*failures.missed_groups, *(one.subject for one, _ in chosen)])
        chosen += [(one, flagged[0]) for one in sentences(_ABUSE, "train", groups=groups)]
    return chosen
