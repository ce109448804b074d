"""whyword report: the page of one run, or of several side by side."""

import argparse
from pathlib import Path

from whyword.cli import arguments
from whyword.errors import WhywordError

_COMPARISON = "comparison.html"


def register(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", metavar="RUN", nargs="+", type=Path, help="a run folder, finished or not")
    group = parser.add_argument_group("output")
    group.add_argument(
        "--out", metavar="FILE", type=Path, help=f"default: RUN/report.html, or {_COMPARISON} for several runs"
    )
    group.add_argument(
        "--export", metavar="FOLDER", type=Path, help="also write tables, charts and explanations as files"
    )
    arguments.add_metric(group, None)


def run(args: argparse.Namespace) -> None:
    from whyword.display.terminal import print_note, print_text
    from whyword.evaluation.report import comparison, exports
    from whyword.evaluation.report.contrast import differences
    from whyword.evaluation.report.page import report
    from whyword.evaluation.results.figures import Results
    from whyword.evaluation.store.folder import REPORT, read_run
    from whyword.files import write_atomically, writing_to

    runs = comparison.named([Results(read_run(folder)) for folder in args.runs], args.metric)
    first, *others = runs.values()
    out: Path = args.out or (Path(_COMPARISON) if others else args.runs[0] / REPORT)
    if out.is_dir():
        raise WhywordError(f"--out is the page's file, but {out} is a folder. Try {out / REPORT}.")
    with writing_to(out.parent):
        write_atomically(out, [comparison.page(runs) if others else report(first)])
    for name, found in runs.items():
        if others:
            print_text(f"{name}:")
        print_text(f"{found.verdict}\n")
        for remark in found.notes:
            print_note(remark)
    for sentence in list(differences(runs))[len(runs) :] if others else ():
        print_text(sentence)
    print_text(f"Report: {out}")
    if args.export:
        if others:
            exports.export_tables(comparison.joined(runs), args.export)
        for place, found in enumerate(runs.values(), start=1):
            exports.export(found, args.export / f"run_{place}" if others else args.export)
        print_text(f"Exports: {args.export}")
