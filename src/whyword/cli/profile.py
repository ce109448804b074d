"""whyword profile: what a data set is like, before any model sees it."""

import argparse
from pathlib import Path

from whyword.cli import arguments


def register(parser: argparse.ArgumentParser) -> None:
    arguments.add_data(parser)
    arguments.add_shared(parser, "--html")


def run(args: argparse.Namespace) -> None:
    import pandas as pd

    from whyword import storage
    from whyword.display.document import render_page
    from whyword.display.tables import cells
    from whyword.display.terminal import print_table, print_text
    from whyword.display.wording import plural
    from whyword.profiles.profile import profile

    arguments.check_page(args)
    data = arguments.read_data_set(args)
    size_note = f"{plural(data.rows, 'row')} read"
    if len(data.texts) < data.rows:
        size_note += f", of which {len(data.texts):,} are profiled"
    data_profile = profile(data.texts, data.labels)
    print_text(f"{size_note}.\n")
    for table in data_profile.tables():
        rows = [[cell.text for cell in row] for row in cells(table)]
        print_table(pd.DataFrame(rows, columns=table.frame.columns), table.caption)
    print_text("\n".join(data_profile.sentences))
    if args.html:
        title = "Standard input" if args.data == "-" else Path(args.data).resolve().name
        page = render_page(title, data_profile.blocks(), subtitle=f"Profile of the data · {size_note}")
        storage.write({args.html: page})
        print_text(f"Page: {args.html}")
