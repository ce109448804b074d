"""A progress bar on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

# A log file cannot redraw a bar, so it gets a line this often.
_LOG_SECONDS = 30


@contextmanager
def progress_bar(label: str, total: int, *, done: int = 0, shown: bool = True) -> Iterator[Callable[[int], None]]:
    """Yields the function to call with each amount finished."""
    console = Console(stderr=True)
    live = console.is_terminal or console.is_jupyter
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        TextColumn("left"),
        console=console,
        transient=True,
        speed_estimate_period=3600,
        refresh_per_second=2,
        redirect_stdout=False,
        disable=not (shown and live),
    )
    task = bar.add_task(label, total=total, completed=done)
    logged = time.monotonic()

    def advance(amount: int) -> None:
        nonlocal logged
        bar.advance(task, amount)
        if shown and not live and time.monotonic() - logged > _LOG_SECONDS:
            logged = time.monotonic()
            console.print(bar.get_renderable())

    with bar:
        yield advance
