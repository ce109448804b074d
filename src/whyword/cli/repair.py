"""whyword repair: write training data that no longer teaches an audit's faults."""

import argparse
from pathlib import Path

from whyword.cli import arguments


def register(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="the training data, as one file")
    group = parser.add_argument_group("repairing")
    group.add_argument("--audit", metavar="FOLDER", type=Path, required=True, help="an audit of a model of this data")
    group.add_argument("--out", metavar="FILE", type=Path, required=True, help="the new file, in the same format")
    group.add_argument("--cue", metavar="P", action="append", help="take this out, not what you rejected; repeatable")
    group.add_argument("--label-map", metavar="A=X,B=Y", type=arguments.mapping, help="default: the audit's")
    group.add_argument("--encoder", metavar="MODEL", help="the teacher's sentence encoder (default: the audit's)")
    arguments.add_reading(parser, sample=False)


def run(args: argparse.Namespace) -> None:
    from whyword.data.rewriting import DataFile
    from whyword.display.terminal import print_text
    from whyword.repairs.api import files_for, repair_file

    source = DataFile(args.data, **arguments.pick_flags(args, *arguments.FILE_FLAGS))
    files = files_for(args.out)
    options = arguments.pick_flags(args, "split", "label_map", "encoder", "seed")
    summary = repair_file(source, args.audit, files, cues=args.cue, **options)
    print_text(f"{summary}\n\nThe data: {files.data}\nThe changes: {files.page}, and all of them in {files.table}")
