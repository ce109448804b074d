"""whyword check: test a new model on an audit's cases."""

import argparse
from pathlib import Path

from whyword.cli import arguments, loading

_EXIT_FAILED = 1


def register(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("checking (every text of --cases must get its label)")
    group.add_argument(
        "--tolerance", metavar="T", type=float, default=0.01, help="the loss that never fails (default: 0.01, a point)"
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
    from whyword.regression.api import REQUIRED_TEST, check_and_report
    from whyword.regression.result import CheckReport

    # These come before the model, which may take long to load.
    reports = [path for path in (args.junit, args.markdown) if path]
    storage.check_outputs(reports, inputs=[*files_of_audit(args.folder), *arguments.input_files(args)])
    cases = None
    if args.data is not None:
        data = arguments.read_data_set(args)
        cases = (data.texts, data.labels or [None] * len(data.texts))

    model = loading.load_model(args)
    formats = ((args.junit, CheckReport.to_junit), (args.markdown, CheckReport.to_markdown))
    renderers = {path: render for path, render in formats if path}
    report = check_and_report(model, args.folder, renderers, args.tolerance, cases, args.label_map, args.update)
    print_text(str(report))
    failed_tests = set(report.table.test[report.table.failed])
    if args.update:
        # An update accepts every loss, but no baseline excuses a text that must be right.
        failed_tests &= {REQUIRED_TEST.name}
    return _EXIT_FAILED if failed_tests else 0
