"""whyword reproduce: the experiments of the thesis or of the WordsWorth paper."""

import argparse
from pathlib import Path

from whyword.cli import arguments
from whyword.errors import WhywordError, check_choice, check_count

# With --quick: the rows of each data set to train and test on, and the texts to evaluate.
_QUICK_SAMPLE = 120
_QUICK_TEXTS = 4


def register(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paper", choices=("thesis", "wordsworth"))
    group = parser.add_argument_group("the study")
    group.add_argument("--data", metavar="FOLDER", required=True, help="the folder with the data sets, or hub")
    group.add_argument("--out", metavar="FOLDER", type=Path, required=True, help="run again to continue")
    group.add_argument("--texts", metavar="N", type=int, help="texts to evaluate per model (default: 500)")
    group.add_argument("--sample", metavar="N", type=int, help="train and test on a sample of each data set")
    group.add_argument("--epochs", metavar="N", type=int)
    arguments.add_shared(group, "--seed", "--workers")
    group = parser.add_argument_group("for the thesis")
    group.add_argument("--models", metavar="A,B", type=arguments.names, help="bilstm, distilbert")
    group.add_argument("--datasets", metavar="A,B", type=arguments.names, help="sms, imdb, yelp, fake_news")
    group.add_argument("--quick", action="store_true", help="a trial of a few minutes, which is no reproduction")


def run(args: argparse.Namespace) -> None:
    for flag in ("texts", "sample", "epochs", "workers"):
        if getattr(args, flag) is not None:
            check_count(f"--{flag}", getattr(args, flag), 1)
    reproduce = _reproduce_thesis if args.paper == "thesis" else _reproduce_wordsworth
    reproduce(args)


def _reproduce_thesis(args: argparse.Namespace) -> None:
    from whyword.display.escaping import to_csv
    from whyword.studies import thesis
    from whyword.studies.data_sets import SOURCES, read_study_data
    from whyword.studies.folder import REPORT, open_study, write_outputs

    # Without repeats, in the order given.
    kinds = list(dict.fromkeys(args.models or thesis.MODEL_TITLES))
    data_names = args.datasets or list(SOURCES)
    for kind in kinds:
        check_choice("model", kind, thesis.MODEL_TITLES)
    for name in data_names:
        check_choice("data set", name, SOURCES)
    sample = args.sample or (_QUICK_SAMPLE if args.quick else None)
    text_count = args.texts or (_QUICK_TEXTS if args.quick else None)
    data_sets = {name: read_study_data(name, args.data, sample) for name in data_names}

    open_study(args.out, "thesis")
    settings = thesis.StudySettings(text_count=text_count, epochs=args.epochs, seed=args.seed, quick=args.quick)
    experiments = [
        thesis.run_experiment(kind, name, data, args.out, settings, args.workers)
        for kind in kinds
        for name, data in data_sets.items()
    ]
    faithfulness = thesis.faithfulness_table(experiments)
    findings = [f"{experiment.title}: {experiment.verdict.sentences[0]}" for experiment in experiments]
    if args.quick:
        findings.append(thesis.QUICK_WARNING)
    page = thesis.render_report(experiments, faithfulness, args.quick)
    write_outputs(args.out, {REPORT: page, "faithfulness.csv": to_csv(faithfulness)}, findings)


def _reproduce_wordsworth(args: argparse.Namespace) -> None:
    from whyword.studies import wordsworth
    from whyword.studies.data_sets import read_study_data

    if args.models or args.datasets or args.quick:
        raise WhywordError("--models, --datasets and --quick are for the thesis only.")
    data = read_study_data("imdb", args.data, args.sample)
    wordsworth.reproduce(data, args.out, args.texts, args.epochs, args.seed, args.workers)
