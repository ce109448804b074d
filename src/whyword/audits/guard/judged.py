"""What the user has said about cues since the audit, applied to its tests."""

from msgspec.structs import replace

from whyword.audits.guard.cases import CaseSet, CaseTest
from whyword.audits.judgements import Judgements


def judged_tests(case_set: CaseSet, judgements: Judgements) -> list[CaseTest]:
    """A test of accepted cues alone is left out, and one of known shortcuts alone is strict.

    A case moves all the cues of its test at once. So a test with some accepted cues is as lenient as one of unjudged.
    """
    accepted = {name.casefold() for name in judgements.accept}
    rejected = {name.casefold() for name in judgements.reject}
    shortcuts = rejected | {cue.name.casefold() for cue in case_set.cues if cue.is_shortcut}
    tests = []
    for test in case_set.tests:
        cues = {name.casefold() for name in test.cues}
        if cues & accepted:
            tests += [replace(test, type="unjudged cues")] if cues - accepted else []
        elif cues & rejected and cues <= shortcuts:
            tests.append(replace(test, type="shortcuts"))
        else:
            tests.append(test)
    return tests
