"""Several requests at once, on threads that do not hold up Ctrl-C."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from queue import SimpleQueue

from whyword.display.progress import count_rows

# After Ctrl-C, requests under way get this many seconds to finish, since they are paid for.
_GRACE_SECONDS = 2


def send_all(send: Callable[[str, threading.Event], object], messages: Sequence[str], concurrency: int) -> None:
    """Call `send` with each message, and an event that says to give up. The first error is raised.

    Python waits for a ThreadPoolExecutor's threads before it exits, which with a hung server takes minutes.
    """
    waiting = deque(messages)
    outcomes: SimpleQueue[BaseException | None] = SimpleQueue()
    stop = threading.Event()

    def work() -> None:
        while not stop.is_set():
            try:
                message = waiting.popleft()
            except IndexError:
                return
            try:
                send(message, stop)
            except BaseException as error:
                outcomes.put(error)
                stop.set()
            else:
                outcomes.put(None)

    threads = [threading.Thread(target=work, daemon=True) for _ in messages[:concurrency]]
    try:
        for thread in threads:
            thread.start()
        for _ in messages:
            error = outcomes.get()
            if error is not None:
                # Those under way are paid for, so they are waited for and kept.
                for thread in threads:
                    thread.join()
                raise error
            count_rows(1)
    except KeyboardInterrupt:
        stop.set()
        deadline = time.monotonic() + _GRACE_SECONDS
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join(max(deadline - time.monotonic(), 0))
        raise
    finally:
        stop.set()
