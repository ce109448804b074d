"""whyword demo: explanation methods compared on a real model, and then a toy model taken from its logs to a check."""

import argparse
from pathlib import Path


def register(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("output")
    group.add_argument("--out", metavar="RUN", type=Path, default="runs/demo", help="default: runs/demo")


def run(args: argparse.Namespace) -> None:
    from whyword.cli.demo.tour import run_tour

    run_tour(args.out)
