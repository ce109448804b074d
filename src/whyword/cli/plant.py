import argparse

from whyword.cli import arguments, named
from whyword.cli.train import add_training, training

_FLAGS = ("rule", "share", "explained", "budget", "judge", "masked_model", "workers")


def register(parser: argparse.ArgumentParser) -> None:
    add_training(parser)
    group = parser.add_argument_group("planting")
    group.add_argument("--rule", default="single", choices=("single", "context", "ordered"), help="default: single")
    group.add_argument("--share", metavar="S", type=float, default=0.2, help="of the training texts (default: 0.2)")
    group = parser.add_argument_group("evaluating")
    group.add_argument("--methods", metavar="A,B", type=arguments.names, help="default: omission,lime,shap,ig,random")
    group.add_argument("--explained", metavar="N", type=int, default=100, help="test texts to explain (default: 100)")
    group.add_argument("--budget", metavar="N", type=int, default=500, help="model rows per text (default: 500)")
    arguments.add_judge(group)
    arguments.add_masked_model(group)
    arguments.add_metric(group, "precision")
    group.add_argument("--workers", metavar="N", type=int, help="worker processes on this machine")


def run(args: argparse.Namespace) -> None:
    from whyword.cli.results import print_run
    from whyword.studies.planting import plant

    methods = None if args.methods is None else [named.method_from(method) for method in args.methods]
    print_run(plant(**training(args), methods=methods, **arguments.picked(args, _FLAGS)), args.metric)
