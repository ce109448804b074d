"""whyword plant: score explanation methods on a model that was taught a known rule."""

import argparse
from typing import get_args

from whyword.cli import arguments, loading
from whyword.cli.train import add_training, read_training_arguments
from whyword.errors import check_choice
from whyword.options import RuleName, VerdictMetric

_PLANTING_FLAGS = ("rule", "share", "explained", "budget", "judge", "masked_model", "workers")


def register(parser: argparse.ArgumentParser) -> None:
    add_training(parser)
    group = parser.add_argument_group("planting")
    group.add_argument("--rule", default="single", choices=get_args(RuleName), help="default: single")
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
    from whyword.cli.run_summary import print_run
    from whyword.studies.planting import plant

    check_choice("metric", args.metric, get_args(VerdictMetric))
    methods = loading.parse_methods(args.methods)
    training_arguments = read_training_arguments(args)
    planting_arguments = arguments.pick_flags(args, _PLANTING_FLAGS)
    result = plant(**training_arguments, methods=methods, verdict_metric=args.metric, **planting_arguments)
    print_run(result, args.metric)
