"""whyword explore: try a text, and see at once what the model makes of it."""

import argparse
import threading
import warnings
from contextlib import suppress
from pathlib import Path

from whyword.cli import arguments, loading
from whyword.errors import WhywordWarning


def register(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("exploring")
    group.add_argument("--audit", metavar="FOLDER", type=Path, help="browse its problems, and add to what it keeps")
    arguments.add_shared(group, "--against", "--against-prompt", "--train", "--train-split", "--label-map")
    arguments.add_shared(group, "--masked-model", "--delete-only")
    group.add_argument("--port", metavar="N", type=int, help="on this machine only (default: 8765, or any free one)")
    group.add_argument("--no-browser", action="store_true", help="only print the address")
    arguments.add_model(parser)
    arguments.add_data(parser, optional=True)


def run(args: argparse.Namespace) -> None:
    import webbrowser

    from whyword.explorer.open_audit import OpenAudit
    from whyword.explorer.server import PageServer, listen
    from whyword.explorer.workbench import Workbench
    from whyword.models.defaults import MASKED_MODEL

    # The port comes before the model, which may take long to load.
    with listen(args.port) as listener:
        audit = OpenAudit(args.audit) if args.audit else None
        data = arguments.read_data_set(args) if args.data else None
        training = arguments.read_training_set(args)
        model = loading.load_model(args)
        other = loading.load_against(args, model)
        options = {"data": data, "audit": audit, "training": training, "label_map": args.label_map}
        options["masked_model"] = None if args.delete_only else getattr(args, "masked_model", MASKED_MODEL)
        server = PageServer(Workbench([model] if other is None else [model, other], **options), listener)
        # The page shows an explanation's notes, which would otherwise fill the terminal as one types.
        warnings.filterwarnings("ignore", category=WhywordWarning, module=r"whyword\.explorer")
        with suppress(KeyboardInterrupt):
            print(f"Open {server.address}\nOnly this machine can reach it. Ctrl-C stops it.", flush=True)
            if not args.no_browser:
                # A browser in the terminal would not return before it has its page.
                threading.Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
            server.serve_until_stopped()
    print("Stopped.")
