import argparse
from contextlib import nullcontext
from pathlib import Path

from whyword.cli import arguments


def register(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser)
    arguments.add_data(parser)
    parser.add_argument("--out", metavar="RUN", type=Path, required=True, help="the run folder; run again to continue")
    parser.add_argument("--methods", metavar="A,B", type=arguments.names, help="default: omission,lime,shap,ig,random")
    parser.add_argument("--k", metavar="2,5", type=numbers, default="2,5,10,20", help="how many units to remove")
    parser.add_argument("--metrics", metavar="A,B", type=arguments.names, default=[], help="more metrics: naopc")
    parser.add_argument("--rationale-column", metavar="C", help="JSON lists of [start, end) character spans")
    parser.add_argument("--label-map", metavar="A=X,B=Y", type=arguments.mapping, help="which class each label means")
    parser.add_argument("--repeats", metavar="N", type=int, default=20, help="texts explained twice (default: 20)")
    parser.add_argument("--no-reference", action="store_true", help="leave out the random and search lines")
    parser.add_argument("--workers", metavar="N", type=int, help="worker processes on this machine")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="a running Dask scheduler")
    arguments.add_explaining(parser)


def numbers(listing: str) -> list[int]:
    return [int(number) for number in arguments.names(listing)]


def run(args: argparse.Namespace) -> None:
    from whyword.cli.results import print_run
    from whyword.evaluation.request import evaluate
    from whyword.store.folder import check_usable

    methods = None if args.methods is None else [arguments.method_from(method) for method in args.methods]
    check_usable(args.out)
    data = arguments.read(args)
    model = arguments.load_model(args)
    if args.scheduler:
        from whyword.evaluation.cluster import connect
    with connect(args.scheduler) if args.scheduler else nullcontext() as client:
        result = evaluate(
            model,
            data.texts,
            data.labels,
            methods=methods,
            k=args.k,
            out=args.out,
            metrics=args.metrics,
            rationales=data.rationales,
            label_map=args.label_map,
            repeats=args.repeats,
            reference=not args.no_reference,
            workers=args.workers,
            client=client,
            data_name=Path(args.data).name,
            **arguments.explaining(args, model),
        )
    print_run(result)
