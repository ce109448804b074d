"""Progress on standard error."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    SpinnerColumn,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)

# A log file cannot redraw a bar, so it gets a line this often.
_LOG_SECONDS = 30
# Work that ends sooner than this shows no progress.
_PATIENCE_SECONDS = 2.0
# The time left is estimated over this period. Rich's default of 30 seconds can be shorter than one step.
_SPEED_PERIOD_SECONDS = 3600

# The spinner of the enclosing `progress_if_slow`, which has one task.
_spinner: ContextVar[Progress | None] = ContextVar("spinner", default=None)


@contextmanager
def progress_bar(label: str, total: int, *, done: int = 0, shown: bool = True) -> Iterator[Callable[[int], None]]:
    """Show a bar from `done` to `total`. Yields the function to call with each amount finished."""
    console = Console(stderr=True)
    can_redraw = _can_redraw(console)
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        TextColumn("left"),
        console=console,
        transient=True,
        speed_estimate_period=_SPEED_PERIOD_SECONDS,
        refresh_per_second=2,
        redirect_stdout=False,
        disable=not (shown and can_redraw),
    )
    task = bar.add_task(label, total=total, completed=done)
    last_logged = time.monotonic()

    def advance(amount: int) -> None:
        nonlocal last_logged
        bar.advance(task, amount)
        if shown and not can_redraw and time.monotonic() - last_logged > _LOG_SECONDS:
            last_logged = time.monotonic()
            console.print(bar.get_renderable())

    with bar:
        yield advance


def count_rows(rows: int) -> None:
    """Tell the enclosing `progress_if_slow`, if there is one, that a model has finished so many rows."""
    if spinner := _spinner.get():
        spinner.advance(spinner.task_ids[0], rows)


def name_stage(label: str) -> None:
    """Give the enclosing `progress_if_slow`, if there is one, another label."""
    if spinner := _spinner.get():
        spinner.update(spinner.task_ids[0], description=label)


@contextmanager
def progress_if_slow(label: str, shown: bool) -> Iterator[None]:
    """After two seconds, show the rows that the model has finished. How many there will be is not known."""
    console = Console(stderr=True)
    spinner = Progress(
        SpinnerColumn("line"),
        TextColumn("{task.description}. Queries so far: {task.completed:,.0f}", markup=False),
        TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
    )
    spinner.add_task(label, total=None)
    finished = threading.Event()

    def show_until_finished() -> None:
        if finished.wait(_PATIENCE_SECONDS) or not shown:
            return
        if _can_redraw(console):
            with spinner:
                finished.wait()
            return
        console.print(spinner.get_renderable())
        while not finished.wait(_LOG_SECONDS):
            console.print(spinner.get_renderable())

    watcher = threading.Thread(target=show_until_finished)
    token = _spinner.set(spinner)
    watcher.start()
    try:
        yield
    finally:
        _spinner.reset(token)
        finished.set()
        watcher.join()


def _can_redraw(console: Console) -> bool:
    return console.is_terminal or console.is_jupyter
