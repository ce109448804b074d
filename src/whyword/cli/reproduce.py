import argparse
from pathlib import Path

from whyword.cli import arguments
from whyword.errors import WhywordError, check_choice, check_count

_QUICK_SAMPLE, _QUICK_TEXTS = 120, 4


def register(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paper", choices=("thesis", "wordsworth"))
    group = parser.add_argument_group("the study")
    group.add_argument("--data", metavar="FOLDER", required=True, help="the folder with the data sets, or hub")
    group.add_argument("--out", metavar="FOLDER", type=Path, required=True, help="run again to continue")
    group.add_argument("--texts", metavar="N", type=int, help="texts to evaluate per model (default: 500)")
    group.add_argument("--sample", metavar="N", type=int, help="train and test on a sample of each data set")
    group.add_argument("--epochs", metavar="N", type=int)
    group.add_argument("--seed", metavar="N", type=int, default=0)
    group.add_argument("--workers", metavar="N", type=int, help="worker processes for evaluating")
    group = parser.add_argument_group("for the thesis")
    group.add_argument("--models", metavar="A,B", type=arguments.names, help="bilstm, distilbert")
    group.add_argument("--datasets", metavar="A,B", type=arguments.names, help="sms, imdb, yelp, fake_news")
    group.add_argument("--quick", action="store_true", help="a trial of a few minutes, which is no reproduction")


def run(args: argparse.Namespace) -> None:
    from whyword.display.terminal import print_text
    from whyword.studies.workplace import write_report

    for flag in ("texts", "sample", "epochs", "workers"):
        if getattr(args, flag) is not None:
            check_count(f"--{flag}", getattr(args, flag), 1)
    page, findings = _thesis(args) if args.paper == "thesis" else _wordsworth(args)
    print_text("\n".join(findings))
    print_text(f"Report: {write_report(args.out, page)}")


def _thesis(args: argparse.Namespace) -> tuple[str, list[str]]:
    from whyword.display.escaping import to_csv
    from whyword.studies import thesis, thesis_report, thesis_tables
    from whyword.studies.data_sets import SOURCES, find_data_set
    from whyword.studies.workplace import open_study

    for what, given, choices in (("model", args.models, thesis.MODELS), ("data set", args.datasets, SOURCES)):
        for name in given or ():
            check_choice(what, name, choices)
    sample = args.sample or (_QUICK_SAMPLE if args.quick else None)
    corpora = {name: find_data_set(name, args.data, sample) for name in args.datasets or SOURCES}
    open_study(args.out, "thesis")
    scale = thesis.Scale(args.texts or (_QUICK_TEXTS if args.quick else None), args.epochs, args.seed, args.quick)
    experiments = [
        thesis.conduct(kind, name, corpus, args.out, scale, args.workers)
        for kind in dict.fromkeys(args.models or thesis.MODELS)
        for name, corpus in corpora.items()
    ]
    figures = thesis_tables.faithfulness(experiments)
    (args.out / "faithfulness.csv").write_text(to_csv(figures), encoding="utf-8")
    findings = [f"{thesis_tables.title(own)}: {own.run.verdict().sentences[0]}" for own in experiments]
    return thesis_report.page(experiments, figures, args.quick), findings + [thesis_report.NO_REPRODUCTION] * args.quick


def _wordsworth(args: argparse.Namespace) -> tuple[str, list[str]]:
    from whyword.studies import wordsworth
    from whyword.studies.data_sets import find_data_set
    from whyword.studies.workplace import open_study

    if args.models or args.datasets or args.quick:
        raise WhywordError("--models, --datasets and --quick are for the thesis only.")
    corpus = find_data_set("imdb", args.data, args.sample)
    open_study(args.out, "wordsworth")
    return wordsworth.conduct(corpus, args.out, args.texts, args.epochs, args.seed, args.workers)
