"""whyword evaluate: which explanation method to trust."""

import argparse
from contextlib import ExitStack
from pathlib import Path

import whyword
from whyword.cli import arguments, loading
from whyword.errors import check_choice
from whyword.options import VerdictMetric


def register(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the run")
    group.add_argument("--out", metavar="RUN", type=Path, required=True, help="the run folder; run again to continue")
    arguments.add_shared(group, "--methods", "--workers")
    group.add_argument("--scheduler", metavar="ADDRESS", help="a running Dask scheduler")
    group = parser.add_argument_group("measuring")
    group.add_argument("--k", metavar="2,5", type=arguments.numbers, default="2,5,10,20", help="units to remove")
    group.add_argument("--metrics", metavar="A,B", type=arguments.names, default=[], help="more metrics: naopc")
    group.add_argument("--metric", default="area", help="give the verdict by this one (default: area)")
    arguments.add_shared(group, "--judge", "--label-map")
    group.add_argument("--rationale-column", metavar="C", help="JSON lists of [start, end) character spans")
    group.add_argument("--repeats", metavar="N", type=int, default=20, help="texts explained twice (default: 20)")
    group.add_argument("--no-reference", action="store_true", help="show no random and search lines")
    arguments.add_explaining(parser)
    arguments.add_model(parser)
    arguments.add_data(parser)


def run(args: argparse.Namespace) -> None:
    from whyword.evaluation.store.folder import check_usable
    from whyword.metrics.catalogue import METRICS

    methods = loading.parse_methods(args.methods)
    check_choice("metric", args.metric, METRICS)
    check_usable(args.out)
    data = arguments.read_data_set(args)
    model = loading.load_model(args)
    options = arguments.explain_options(args, model)
    options |= arguments.pick_flags(args, "k", "out", "metrics", "label_map", "judge", "repeats", "workers")
    options |= {"verdict_metric": args.metric, "reference": not args.no_reference, "data_name": Path(args.data).name}
    with ExitStack() as stack:
        if args.scheduler:
            from whyword.evaluation.cluster import connect

            options["client"] = stack.enter_context(connect(args.scheduler))
        run = whyword.evaluate(model, data.texts, data.labels, methods=methods, rationales=data.rationales, **options)
    print_run(run, args.metric)


def print_run(run: "whyword.Run", metric: VerdictMetric = "area") -> None:
    """Print each method's mean on the verdict's metric, with its interval and its cost, and then the verdict."""
    from whyword.display.terminal import print_table, print_text
    from whyword.evaluation.store.folder import REPORT, SUMMARY
    from whyword.metrics.catalogue import describe_metric

    verdict = run.verdict(metric=metric)
    board = verdict.leaderboard.drop(columns=["share", "leads", "front"])
    print_table(board.rename(columns={"low": "95% low", "high": "95% high"}), describe_metric(metric))
    print_text(str(verdict))
    if run.folder:
        print_text(f"\nReport: {run.folder / REPORT}\nEvery figure: {run.folder / SUMMARY}")
