"""whyword words: the words that push a model toward each class."""

import argparse

from whyword.cli import arguments, loading
from whyword.errors import WhywordError, check_count


def register(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser)
    arguments.add_data(parser, optional=True)
    group = parser.add_argument_group("output")
    group.add_argument("--top", metavar="N", type=int, default=10, help="rows in each printed table (default: 10)")
    group.add_argument("--positions", action="store_true", help="score each word at every position (BiLSTM, CNN)")
    group.add_argument("--json", action="store_true", help="print all rows as a JSON list")
    arguments.add_shared(group, "--html")


def run(args: argparse.Namespace) -> None:
    from whyword import storage
    from whyword.display.terminal import print_table, print_text
    from whyword.display.word_lists import flipping_words, strongest_words
    from whyword.text.units import is_blank
    from whyword.words.api import extreme_words, position_scores, shortcut_notes, summarise_positions, word_scores

    check_count("--top", args.top, 1)
    if args.positions and (args.data or args.html):
        raise WhywordError("--positions scores the model's own vocabulary, and takes neither DATA nor --html.")
    arguments.check_page(args)
    texts = arguments.read_data_set(args).texts if args.data else None
    model = loading.load_model(args)
    scores = summarise_positions(position_scores(model)) if args.positions else word_scores(model, texts)
    non_blank_count = sum(not is_blank(text) for text in texts or ())
    notes = shortcut_notes(scores, non_blank_count)
    if args.html:
        from whyword.display.pages import words_page

        storage.write({args.html: words_page(scores, notes, model.name)})
    if args.json:
        # The most digits that pandas writes.
        print(scores.to_json(orient="records", double_precision=15))
    elif args.positions:
        for title, table in extreme_words(scores, args.top).items():
            print_table(table, f"{title} words: the output for {model.classes[-1]} over all positions")
    else:
        if "flips" in scores and len(flipping := flipping_words(scores)):
            print_table(flipping.head(args.top), "Share of all predictions that change without the word (flips)")
        for title, words in strongest_words(scores).items():
            caption = f"{title}: the output on the word alone (score), and its rise over no text (lift)"
            print_table(words.head(args.top), caption)
        for note in notes:
            print_text(note)
