"""whyword check: test a new model on an audit's cases."""

import argparse
from pathlib import Path

from whyword.cli import arguments, loading
from whyword.errors import WhywordError

_EXIT_FAILED = 1


def register(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("checking (every text of --cases must get its label)")
    group.add_argument(
        "--tolerance", metavar="T", type=float, default=0.01, help="the accuracy's margin (default: 0.01, a point)"
    )
    group.add_argument(
        "--min", metavar="TEST=SHARE", action="append", default=[], help="a test's floor; kept; may be given again"
    )
    group.add_argument("--junit", metavar="FILE", type=Path, help="write the tests as JUnit XML")
    group.add_argument("--markdown", metavar="FILE", type=Path, help="write a summary")
    group.add_argument("--update", action="store_true", help="accept this model's answers as the new baseline")
    group.add_argument("--label-map", metavar="A=X,B=Y", type=arguments.mapping, help="which class each label means")
    arguments.add_model(parser)
    parser.add_argument("folder", metavar="FOLDER", type=Path, help="the --out of an audit with labels")
    arguments.add_data(parser, "--cases")


def run(args: argparse.Namespace) -> int:
    from whyword import storage
    from whyword.audits.store import files_of_audit
    from whyword.display.terminal import print_text
    from whyword.regression.api import check_and_report
    from whyword.regression.result import CheckReport

    # These come before the model, which may take long to load.
    floors = dict(map(_parse_floor, args.min))
    reports = [path for path in (args.junit, args.markdown) if path]
    storage.check_outputs(reports, inputs=[*files_of_audit(args.folder), *arguments.input_files(args)])
    cases = None
    if args.data is not None:
        data = arguments.read_data_set(args)
        cases = (data.texts, data.labels or [None] * len(data.texts))

    model = loading.load_model(args)
    formats = ((args.junit, CheckReport.to_junit), (args.markdown, CheckReport.to_markdown))
    renderers = {path: render for path, render in formats if path}
    report, is_updated = check_and_report(
        model, args.folder, renderers, floors, args.tolerance, cases, args.label_map, args.update
    )
    print_text(str(report))
    return 0 if report.passed or is_updated else _EXIT_FAILED


def _parse_floor(flag: str) -> tuple[str, float]:
    name, _, share = flag.rpartition("=")
    try:
        return name.strip(), float(share)
    except ValueError:
        raise WhywordError(f"--min takes TEST=SHARE, as in 'labelled texts=0.9', but got {flag!r}.") from None
