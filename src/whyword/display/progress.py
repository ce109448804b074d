"""Progress on standard error."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial

from rich import progress as rich
from rich.console import Console

# A log file cannot redraw a bar, so it gets a line this often.
_LOG_SECONDS = 30
# Work that ends sooner than this shows no spinner.
_PATIENCE_SECONDS = 2.0
# The time left is estimated over this period. Rich's default of 30 seconds can be shorter than one step.
_SPEED_PERIOD_SECONDS = 3600

# The spinner of the enclosing `progress_if_slow`, which has one task.
_spinner: ContextVar[rich.Progress | None] = ContextVar("spinner", default=None)


@contextmanager
def progress_bar(label: str, total: int, *, done: int = 0, shown: bool = True) -> Iterator[Callable[[int], None]]:
    """Show a bar from `done` to `total`. Yields the function to call with each amount finished."""
    name = rich.TextColumn("{task.description}", markup=False)
    bar = _progress(name, rich.BarColumn(), rich.MofNCompleteColumn(), rich.TimeRemainingColumn(), "left")
    task = bar.add_task(label, total=total, completed=done)
    with _showing(bar, shown, delay=0 if _can_redraw(bar) else _LOG_SECONDS):
        yield partial(bar.advance, task)


@contextmanager
def progress_if_slow(label: str, shown: bool) -> Iterator[None]:
    """After two seconds, show the rows that the model has finished. How many there will be is not known."""
    queries = rich.TextColumn("{task.description}. Queries so far: {task.completed:,.0f}", markup=False)
    spinner = _progress(rich.SpinnerColumn("line"), queries, rich.TimeElapsedColumn())
    spinner.add_task(label, total=None)
    token = _spinner.set(spinner)
    try:
        with _showing(spinner, shown, delay=_PATIENCE_SECONDS):
            yield
    finally:
        _spinner.reset(token)


def count_rows(rows: int) -> None:
    """Tell the enclosing `progress_if_slow`, if there is one, that a model has finished so many rows."""
    if spinner := _spinner.get():
        spinner.advance(spinner.task_ids[0], rows)


def name_stage(label: str) -> None:
    """Give the enclosing `progress_if_slow`, if there is one, another label."""
    if spinner := _spinner.get():
        spinner.update(spinner.task_ids[0], description=label)


def _progress(*columns: rich.ProgressColumn | str) -> rich.Progress:
    return rich.Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
        speed_estimate_period=_SPEED_PERIOD_SECONDS,
    )


@contextmanager
def _showing(progress: rich.Progress, shown: bool, delay: float) -> Iterator[None]:
    """Show the progress from `delay` seconds on, until the block ends."""
    finished = threading.Event()

    def show_until_finished() -> None:
        if not shown or finished.wait(delay):
            return
        if _can_redraw(progress):
            with progress:
                finished.wait()
        while not finished.is_set():
            progress.console.print(progress.get_renderable())
            finished.wait(_LOG_SECONDS)

    watcher = threading.Thread(target=show_until_finished)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()


def _can_redraw(progress: rich.Progress) -> bool:
    return progress.console.is_terminal or progress.console.is_jupyter
