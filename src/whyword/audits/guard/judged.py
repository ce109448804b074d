"""What the user has said about cues since the audit, applied to its tests."""

from collections.abc import Iterable

from msgspec.structs import replace

from whyword.audits.guard import sentences
from whyword.audits.guard.cases import CaseSet, CaseTest
from whyword.audits.judgements import Judgements
from whyword.errors import warn
from whyword.patterns.naming import pattern_named


def judged_tests(case_set: CaseSet, judgements: Judgements) -> list[CaseTest]:
    """A test of accepted cues alone is left out, and one of known shortcuts alone is strict.

    A case moves all the cues of its test at once. So no test is relaxed for one accepted cue, since that would hide a
    loss on the others. A warning names each test that is left out, and each judgement that the cases cannot follow.
    """
    rejected = _keys(judgements.reject)
    # As in an audit, a cue that the file has in both lists is rejected.
    accepted = _keys(judgements.accept) - rejected
    shortcuts = (rejected | _keys(cue.name for cue in case_set.cues if cue.is_shortcut)) - accepted

    tests = []
    skipped = []
    for test in case_set.tests:
        cues = _keys(test.cues)
        if cues and cues <= accepted:
            skipped.append(test.name)
        elif cues & rejected and cues <= shortcuts:
            tests.append(replace(test, type="shortcuts"))
        else:
            tests.append(test)

    moved = _keys(cue for test in tests for cue in test.cues)
    moved_strictly = _keys(cue for test in tests if test.type == "shortcuts" for cue in test.cues)
    if skipped:
        warn(sentences.describe_skipped(skipped))
    if still_moved := [name for name in judgements.accept if _key(name) in accepted & moved]:
        warn(sentences.describe_still_moved(still_moved))
    if unguarded := [name for name in judgements.reject if _key(name) not in moved_strictly]:
        warn(sentences.describe_unguarded(unguarded))
    return tests


def _keys(names: Iterable[str]) -> set[str]:
    return set(map(_key, names))


def _key(name: str) -> str:
    """The same for all names of one pattern, such as [dateline] and: [dateline] with "reuters"."""
    is_shape = name.startswith("[")
    return (name.partition(' with "')[0] if is_shape else pattern_named(name, ()).name).casefold()
