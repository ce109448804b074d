"""What the demo's steps hand to its page."""

from typing import NamedTuple

from whyword.audits.result import Audit
from whyword.counterfactuals.result import Counterfactual
from whyword.evaluation.results.verdict import Verdict
from whyword.explanations.api import Explanation
from whyword.regression.result import CheckReport
from whyword.repairs.summary import Summary


class DemoResults(NamedTuple):
    audit: Audit
    repair: Summary
    # The fixed model against the first one's answers, and then the first against the fixed one's.
    fixed_check: CheckReport
    relapse_check: CheckReport
    # Of the same ticket.
    first_explanation: Explanation
    fixed_explanation: Explanation
    counterfactual: Counterfactual
    verdict: Verdict
    verdict_subject: str
    explore_command: str
