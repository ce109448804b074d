"""whyword evaluate: which explanation method to trust."""

import argparse
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from whyword.cli import arguments, loading
from whyword.errors import check_choice


def register(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the run")
    group.add_argument("--out", metavar="RUN", type=Path, required=True, help="the run folder; run again to continue")
    group.add_argument("--methods", metavar="A,B", type=arguments.names, help="default: omission,lime,shap,ig,random")
    group.add_argument("--workers", metavar="N", type=int, help="worker processes on this machine")
    group.add_argument("--scheduler", metavar="ADDRESS", help="a running Dask scheduler")
    group = parser.add_argument_group("measuring")
    group.add_argument(
        "--k", metavar="2,5", type=arguments.numbers, default="2,5,10,20", help="how many units to remove"
    )
    group.add_argument("--metrics", metavar="A,B", type=arguments.names, default=[], help="more metrics: naopc")
    arguments.add_judge(group)
    arguments.add_metric(group, "area")
    group.add_argument("--rationale-column", metavar="C", help="JSON lists of [start, end) character spans")
    group.add_argument("--label-map", metavar="A=X,B=Y", type=arguments.mapping, help="which class each label means")
    group.add_argument("--repeats", metavar="N", type=int, default=20, help="texts explained twice (default: 20)")
    group.add_argument("--no-reference", action="store_true", help="show no random and search lines")
    arguments.add_explaining(parser)
    arguments.add_model(parser)
    arguments.add_data(parser)


def run(args: argparse.Namespace) -> None:
    from whyword.cli.run_summary import print_run
    from whyword.evaluation.api import evaluate
    from whyword.evaluation.store.folder import check_usable
    from whyword.metrics.catalogue import METRICS

    methods = loading.parse_methods(args.methods)
    check_choice("metric", args.metric, METRICS)
    check_usable(args.out)
    data = arguments.read_data_set(args)
    model = loading.load_model(args)
    with _connect(args.scheduler) as client:
        result = evaluate(
            model,
            data.texts,
            data.labels,
            methods=methods,
            k=args.k,
            out=args.out,
            metrics=args.metrics,
            verdict_metric=args.metric,
            rationales=data.rationales,
            label_map=args.label_map,
            judge=args.judge,
            repeats=args.repeats,
            reference=not args.no_reference,
            workers=args.workers,
            client=client,
            data_name=Path(args.data).name,
            **arguments.explain_options(args, model),
        )
    print_run(result, args.metric)


def _connect(scheduler: str | None) -> AbstractContextManager[Any]:
    """Return a context that gives a Dask client, or None without a scheduler."""
    if not scheduler:
        return nullcontext()
    from whyword.evaluation.cluster import connect

    return connect(scheduler)
