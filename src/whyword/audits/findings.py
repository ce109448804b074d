"""The results of all checks together: which problems are listed, in what order, and what to do first."""

from collections.abc import Iterable

from msgspec import Struct, field
from msgspec.structs import replace

from whyword.audits.records import CheckResult, KeyFigure, ModelRecord, Problem, ResultTable, columns_of
from whyword.audits.request import Judgements

# More would not be read at a glance, and no more are listed at all.
_LEADING_PROBLEMS = 5
_LISTED_PROBLEMS = 15
_LISTED_SUSPECTS = 8
_NO_PROBLEM = (
    "No problem could be shown in these texts. That does not clear the model, which may lean on what was not tested."
)
_PROBLEM_COLUMNS = columns_of(
    {"kind": "text", "subject": "text", "class": "text", "harm": "share", "low": "share", "high": "share"},
    {"sentence": "text", "advice": "text", "command": "text", "id": "text"},
)


class Findings(Struct, kw_only=True):
    """What an audit found. `problems` are the worst of all checks, in order, and `lesser_problems` the rest.

    `files` are its folder's tables. `judgements` are those that it was made with, and `expressions` the user's regular
    expressions with their flags. `label_map` says which class each label meant.
    """

    model: ModelRecord
    against: ModelRecord | None
    data_name: str | None
    problems: list[Problem]
    lesser_problems: list[Problem] = []
    checks: list[CheckResult]
    scope: list[str]
    warnings: list[str]
    files: list[str] = []
    judgements: Judgements = field(default_factory=Judgements)
    expressions: dict[str, int] = {}
    label_map: dict[str, str] = {}

    @property
    def summary(self) -> list[str]:
        return [sentence for check in self.checks for sentence in check.summary]

    @property
    def closing(self) -> list[str]:
        return [sentence for check in self.checks for sentence in check.closing]

    @property
    def notes(self) -> list[str]:
        return [*self.summary, *self.closing, *self.scope, *self.warnings]

    @property
    def figures(self) -> list[KeyFigure]:
        return [figure for check in self.checks for figure in check.figures]

    @property
    def measured_problems(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.kind != "suspect"]

    @property
    def suspects(self) -> list[Problem]:
        return _suspects_among(self.problems)

    @property
    def leading_problems(self) -> list[Problem]:
        """The first few. Suspects only fill the places that measured problems leave."""
        return [*self.measured_problems, *self.suspects][:_LEADING_PROBLEMS]

    @property
    def leading_sentences(self) -> list[str]:
        return [problem.sentence for problem in self.leading_problems] or [_NO_PROBLEM]

    @property
    def first_step(self) -> str | None:
        """What to do first: a step that a check asks for, else the worst problem that does harm, else the review."""
        if step := next((check.first_step for check in self.checks if check.first_step), None):
            return step
        worst = next(iter(self.measured_problems), None)
        if worst and (worst.harm > 0 or not self.suspects):
            return f"Start with problem 1. {worst.advice}"
        return "Start by reviewing the suspects." if self.suspects else None

    def problems_of(self, *kinds: str) -> list[Problem]:
        """All problems of these kinds, also those that were left off the list."""
        return [problem for problem in (*self.problems, *self.lesser_problems) if problem.kind in kinds]

    @property
    def tables(self) -> list[ResultTable]:
        problems = ResultTable("problems", "", _PROBLEM_COLUMNS)
        for one in self.problems:
            words = (one.sentence, one.advice, one.command, one.id)
            problems.add_row([one.kind, one.subject, one.class_name, one.harm, one.low, one.high, *words])
        return [problems, *(table for check in self.checks for table in check.tables)]

    def table(self, name: str) -> ResultTable | None:
        return next((table for table in self.tables if table.name == name), None)

    def without_private_values(self) -> "Findings":
        """As the files to commit hold them: with no training or live text, and no value of a column nobody named."""
        checks = [replace(one, tables=[table.without_private_values() for table in one.tables]) for one in self.checks]
        checks = [replace(one, text_notes={}) if one.has_private_notes else one for one in checks]
        return replace(
            self,
            problems=[replace(problem, quotes=[]) for problem in self.problems],
            lesser_problems=[replace(problem, quotes=[]) for problem in self.lesser_problems],
            checks=checks,
        )


def rank_problems(problems: Iterable[Problem]) -> tuple[list[Problem], list[Problem]]:
    """Split the problems into those to list and the rest, each by harm. Measured problems get places first."""
    ranked = sorted(problems, key=lambda problem: -problem.harm)
    measured = [problem for problem in ranked if problem.kind != "suspect"]
    listed = [*measured, *_suspects_among(ranked)[:_LISTED_SUSPECTS]][:_LISTED_PROBLEMS]
    rest = [problem for problem in ranked if problem not in listed]
    return [problem for problem in ranked if problem in listed], rest


def _suspects_among(problems: Iterable[Problem]) -> list[Problem]:
    suspects = [problem for problem in problems if problem.kind == "suspect"]
    return sorted(suspects, key=lambda problem: -problem.harm * problem.doubt)
