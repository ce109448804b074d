"""whyword check: test a new model on an audit's cases."""

import argparse
from pathlib import Path

from whyword.cli import arguments, loading
from whyword.errors import WhywordError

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
    from whyword.audits.guard.api import REQUIRED_TEST, check
    from whyword.audits.store import files_of_audit
    from whyword.display.terminal import print_text
    from whyword.files import writing_to

    # These come before the model, which may take long to load.
    protected = [*files_of_audit(args.folder), *_input_files(args)]
    _check_destinations([path for path in (args.junit, args.markdown) if path], protected)
    cases = None
    if args.data is not None:
        data = arguments.read_data_set(args)
        cases = (data.texts, data.labels or [None] * len(data.texts))

    model = loading.load_model(args)
    if Path(args.model).is_file():
        model.name = args.model
    report = check(model, args.folder, cases=cases, **arguments.pick_flags(args, ("tolerance", "label_map", "update")))
    for path, render in ((args.junit, report.to_junit), (args.markdown, report.to_markdown)):
        if path:
            with writing_to(path.parent):
                path.write_text(render(), encoding="utf-8")
    print_text(str(report))
    failed_tests = set(report.table.test[report.table.failed])
    if args.update:
        # An update accepts every loss, but no baseline excuses a text that must be right.
        failed_tests &= {REQUIRED_TEST.name}
    return _EXIT_FAILED if failed_tests else 0


def _input_files(args: argparse.Namespace) -> list[Path]:
    module = args.model.partition(":")[0].removesuffix(".py")
    names = [args.model, f"{module}.py", f"{module.replace('.', '/')}.py", args.data, args.prompt]
    # A prompt may be given as its text, which is no valid path.
    paths = [Path(name).expanduser() for name in names if name and "{text}" not in name]
    return [file for path in paths for file in (path.rglob("*") if path.is_dir() else [path])]


def _check_destinations(destinations: list[Path], protected: list[Path]) -> None:
    for place, path in enumerate(destinations):
        if path.is_dir():
            raise WhywordError(f"{path} is a folder. Name a file for the report.")
        if any(_is_same_file(path, other) for other in protected):
            raise WhywordError(f"{path} is an input or a file of the audit. Choose another name for the report.")
        if any(_is_same_file(path, other) for other in destinations[:place]):
            raise WhywordError(f"--junit and --markdown both name {path}. Give each a file.")


def _is_same_file(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)
    return first.resolve() == second.resolve()
