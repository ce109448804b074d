"""whyword plant: score explanation methods on a model that was taught a known rule."""

import argparse
from typing import get_args

import whyword
from whyword.cli import arguments, evaluate, loading, train
from whyword.errors import check_choice
from whyword.options import RuleName, VerdictMetric


def register(parser: argparse.ArgumentParser) -> None:
    train.register(parser)
    group = parser.add_argument_group("planting")
    group.add_argument("--rule", default="single", choices=get_args(RuleName), help="default: single")
    group.add_argument("--share", metavar="S", type=float, default=0.2, help="of the training texts (default: 0.2)")
    group = parser.add_argument_group("evaluating")
    group.add_argument("--explained", metavar="N", type=int, default=100, help="test texts to explain (default: 100)")
    group.add_argument("--metric", default="precision", help="give the verdict by this one (default: precision)")
    arguments.add_shared(group, "--methods", "--budget", "--judge", "--masked-model", "--workers")


def run(args: argparse.Namespace) -> None:
    check_choice("metric", args.metric, get_args(VerdictMetric))
    methods = loading.parse_methods(args.methods)
    options = arguments.pick_flags(args, "rule", "share", "explained", "budget", "judge", "masked_model", "workers")
    options |= train.read_training_arguments(args)
    evaluate.print_run(whyword.plant(methods=methods, verdict_metric=args.metric, **options), args.metric)
