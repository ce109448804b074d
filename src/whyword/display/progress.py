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
_PATIENCE_SECONDS = 2.0
_counting: ContextVar[Callable[[int], None] | None] = ContextVar("counting", default=None)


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


def count_rows(rows: int) -> None:
    """A model has finished so many rows."""
    if count := _counting.get():
        count(rows)


@contextmanager
def progress_if_slow(label: str, shown: bool) -> Iterator[None]:
    """After two seconds, show the rows that the model has finished. How many there will be is not known."""
    console, finished = Console(stderr=True), threading.Event()
    words = TextColumn("{task.description}. Queries so far: {task.completed:,.0f}", markup=False)
    bar = Progress(
        SpinnerColumn("line"), words, TimeElapsedColumn(), console=console, transient=True, redirect_stdout=False
    )
    task = bar.add_task(label, total=None)

    def show() -> None:
        if finished.wait(_PATIENCE_SECONDS) or not shown:
            return
        if console.is_terminal or console.is_jupyter:
            with bar:
                finished.wait()
            return
        console.print(bar.get_renderable())
        while not finished.wait(_LOG_SECONDS):
            console.print(bar.get_renderable())

    watcher, token = threading.Thread(target=show), _counting.set(lambda rows: bar.advance(task, rows))
    watcher.start()
    try:
        yield
    finally:
        _counting.reset(token)
        finished.set()
        watcher.join()
