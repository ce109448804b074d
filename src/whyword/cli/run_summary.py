"""A run's leaderboard and verdict, as `evaluate` and `plant` print them."""

from whyword.display.terminal import print_table, print_text
from whyword.evaluation.run import Run
from whyword.evaluation.store.folder import REPORT, SUMMARY
from whyword.metrics.catalogue import describe_metric
from whyword.options import VerdictMetric


def print_run(run: Run, metric: VerdictMetric = "area") -> None:
    """Print each method's mean on the verdict's metric, with its interval and its cost, and then the verdict."""
    verdict = run.verdict(metric=metric)
    board = verdict.leaderboard.drop(columns=["share", "leads", "front"])
    print_table(board.rename(columns={"low": "95% low", "high": "95% high"}), describe_metric(metric))
    print_text(str(verdict))
    if run.folder:
        print_text(f"\nReport: {run.folder / REPORT}\nEvery figure: {run.folder / SUMMARY}")
