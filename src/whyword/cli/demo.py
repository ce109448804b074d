import argparse
from importlib.resources import as_file, files
from pathlib import Path

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
# Small enough for two cores, and ample for reviews this short.
_BUDGET = 120
_REPEATS = 3


def register(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="RUN", type=Path, default="runs/demo", help="default: runs/demo")


def run(args: argparse.Namespace) -> None:
    from whyword.cli.results import print_run
    from whyword.data.reader import read_data
    from whyword.display.terminal import note
    from whyword.evaluation.request import evaluate

    with as_file(files("whyword.cli") / "reviews.csv") as path:
        data = read_data(path)
    note(f"Explaining {MODEL} on {len(data.texts)} model-written reviews. Its first use downloads 270 MB.")
    name = "model-written, model-labelled reviews"
    print_run(evaluate(MODEL, data.texts, data.labels, budget=_BUDGET, repeats=_REPEATS, out=args.out, data_name=name))
