"""whyword report: the page of one run, or of several side by side."""

import argparse
from pathlib import Path

from whyword.errors import WhywordError

_COMPARISON_FILE = "comparison.html"


def register(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", metavar="RUN", nargs="+", type=Path, help="a run folder, finished or not")
    group = parser.add_argument_group("output")
    group.add_argument("--out", metavar="FILE", type=Path, help=f"default: RUN/report.html, or {_COMPARISON_FILE}")
    group.add_argument("--export", metavar="FOLDER", type=Path, help="also write tables, charts and explanations")
    group.add_argument("--metric", help="give the verdict by this one (default: area)")


def run(args: argparse.Namespace) -> None:
    from whyword import storage
    from whyword.display.terminal import print_note, print_text
    from whyword.evaluation.report import comparison, exports
    from whyword.evaluation.report.page import render_report
    from whyword.evaluation.results.figures import Results
    from whyword.evaluation.store.folder import OWNER, REPORT, read_run

    runs = comparison.name_runs([Results(read_run(folder)) for folder in args.runs], args.metric)
    is_comparison = len(runs) > 1
    default_out = Path(_COMPARISON_FILE) if is_comparison else args.runs[0] / REPORT
    out: Path = args.out or default_out
    if out.is_dir():
        raise WhywordError(f"--out is the page's file, but {out} is a folder. Try {out / REPORT}.")
    is_page_of_run = not is_comparison and out.resolve() == default_out.resolve()
    if not is_page_of_run:
        storage.check_outputs([out])
    first_run = next(iter(runs.values()))
    page = comparison.render_comparison(runs) if is_comparison else render_report(first_run)
    files = exports.files_of_runs(runs, args.export) if args.export else {}
    if is_page_of_run:
        storage.check_outputs(files)
        storage.make_way([out], OWNER)
    with storage.writing([out], owner=OWNER if is_page_of_run else "") as (draft,):
        storage.fill(draft, page)
        storage.write(files, inputs=[out])
    for name, contents in runs.items():
        print_text(f"{name}:\n{contents.verdict}\n" if is_comparison else f"{contents.verdict}\n")
        for note in contents.notes:
            print_note(note)
    if is_comparison:
        print_text("\n".join(comparison.describe_comparison(runs)))
    print_text(f"Report: {out}")
    if args.export:
        print_text(f"Exports: {args.export}")
