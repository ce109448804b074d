"""The former names of what contents.py holds. Remove this file once nothing imports it."""

from whyword.evaluation.report.contents import ReportContents as Findings
from whyword.evaluation.report.contents import metric_chart as against_k

__all__ = ["Findings", "against_k"]
