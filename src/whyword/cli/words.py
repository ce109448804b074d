import argparse
from pathlib import Path

from whyword.cli import arguments, named
from whyword.errors import WhywordError, check_count


def register(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser)
    arguments.add_data(parser, optional=True)
    group = parser.add_argument_group("output")
    group.add_argument("--top", metavar="N", type=int, default=10, help="rows in each printed table (default: 10)")
    group.add_argument("--positions", action="store_true", help="score each word at every position (BiLSTM, CNN)")
    group.add_argument("--json", action="store_true", help="print all rows as a JSON list")
    group.add_argument("--html", metavar="FILE", type=Path, help="also write a page")


def run(args: argparse.Namespace) -> None:
    from whyword.display.terminal import print_table, print_text
    from whyword.files import write_atomically
    from whyword.text.units import is_blank
    from whyword.words.api import shortcut_notes, word_scores
    from whyword.words.positions import extremes, position_scores, spread

    check_count("--top", args.top, 1)
    if args.positions and (args.data or args.html):
        raise WhywordError("--positions scores the model's own vocabulary, and takes neither DATA nor --html.")
    texts = arguments.read(args).texts if args.data else None
    model = named.load_model(args)
    rows = spread(position_scores(model)) if args.positions else word_scores(model, texts)
    notes = shortcut_notes(rows, sum(not is_blank(text) for text in texts or ()))
    if args.html:
        from whyword.display.pages import words_page

        write_atomically(args.html, [words_page(rows, notes)])
    if args.json:
        print(rows.to_json(orient="records", double_precision=15))
    elif args.positions:
        for title, table in extremes(rows, args.top).items():
            print_table(table, f"{title} words: the output for {model.classes[-1]} over all positions")
    else:
        if texts is not None:
            leading = rows.dropna(subset="flips").head(args.top).drop(columns="shortcut")
            print_table(leading, "Share of all predictions that change without the word (flips)")
        for name, own in rows.sort_values("lift", ascending=False, kind="stable").groupby("class"):
            shown = own.head(args.top).drop(columns=["class", "flips", "shortcut"], errors="ignore")
            print_table(shown, f"Toward {name}: the output on the word alone (score), and its rise over no text (lift)")
        for remark in notes:
            print_text(remark)
