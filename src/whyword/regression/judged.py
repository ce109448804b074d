"""What the user has said about features since the audit, applied to its tests."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from whyword.audits.cases import CaseSet, CaseTest
from whyword.audits.request import Judgements
from whyword.audits.wording import quoted
from whyword.display.wording import series
from whyword.patterns.index import pattern_named


class JudgedTests(NamedTuple):
    """The `tests` to run, the names of those `skipped`, and `notes` on that and on what the cases cannot follow."""

    tests: Sequence[CaseTest]
    skipped: Sequence[str] = ()
    notes: Sequence[str] = ()


def judged_tests(case_set: CaseSet, judgements: Judgements) -> JudgedTests:
    """A test of accepted features alone is left out, and one of known shortcuts alone is strict.

    A case moves all the features of its test at once. So no test is relaxed for one accepted feature, since that would
    hide a loss on the others.
    """
    rejected = _keys(judgements.reject)
    # As in an audit, a feature that the file has in both lists is rejected.
    accepted = _keys(judgements.accept) - rejected
    shortcuts = (rejected | _keys(cue.name for cue in case_set.cues if cue.is_shortcut)) - accepted

    tests = []
    skipped = []
    for test in case_set.tests:
        cues = _keys(test.cues)
        if cues and cues <= accepted:
            skipped.append(test.name)
        elif test.type == "unjudged cues" and cues <= shortcuts:
            tests.append(replace(test, type="shortcuts"))
        else:
            tests.append(test)

    moved_strictly = _keys(cue for test in tests if test.type == "shortcuts" for cue in test.cues)
    notes = []
    if skipped:
        notes.append(f"Skipped, since audit-judgements.json accepts their features: {series(skipped)}.")
    if unguarded := [quoted(name) for name in judgements.reject if _key(name) not in moved_strictly]:
        notes.append(f"Rejected, but in no strict test: {series(unguarded)}. Audit again to keep cases on them.")
    return JudgedTests(tests, skipped, notes)


def _keys(names: Iterable[str]) -> set[str]:
    return set(map(_key, names))


def _key(name: str) -> str:
    """The same for all names of one pattern, such as [dateline] and: [dateline] with "reuters"."""
    is_shape = name.startswith("[")
    return (name.partition(' with "')[0] if is_shape else pattern_named(name, ()).name).casefold()
