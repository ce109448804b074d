"""How many requests may go to a server, and how quickly."""

import threading
import time

from whyword.errors import LimitError, warn

# The seconds between requests after a first refusal. The gap widens quickly and narrows slowly, so few are refused.
_FIRST_GAP = 0.05
_WIDENING = 1.5
_NARROWING = 0.97
# For a server that does not say how long to wait.
_DEFAULT_PAUSE = 1.0
# A pause of this many seconds looks like a hang, unless it is explained.
_NOTICEABLE_PAUSE = 10
# Limits by the minute lift within this many seconds. One by the day is not worth waiting for.
_LONGEST_WAIT = 600


class RequestLimit:
    """Counts requests against `most`, which is None for no limit. The clients of one command share one."""

    def __init__(self, most: int | None) -> None:
        self.most = most
        self.sent = 0
        self._lock = threading.Lock()

    def count_one(self) -> None:
        """Count a request that is about to be sent, or raise at the limit."""
        with self._lock:
            if self.sent == self.most:
                raise LimitError(
                    f"Stopped at the limit of {self.most:,} requests. Their answers are kept in the cache, so the "
                    "same command continues from here. --max-requests raises the limit."
                )
            self.sent += 1


class Pacer:
    """Spaces the requests of all threads, once a server has said that they come too quickly."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._gap = 0.0
        self._next_turn = 0.0
        self._paused_until = 0.0
        self._refused_since: float | None = None

    def wait_for_turn(self, stop: threading.Event) -> None:
        """Return when a request may be sent, or when `stop` is set."""
        while not stop.is_set():
            with self._lock:
                now = time.monotonic()
                wait = max(self._next_turn, self._paused_until) - now
                if wait <= 0:
                    self._next_turn = now + self._gap
                    return
            stop.wait(wait)

    def speed_up(self) -> None:
        """A request was let through."""
        with self._lock:
            self._gap *= _NARROWING
            self._refused_since = None

    def slow_down(self, retry_after: float | None, cause: str) -> None:
        """A request was refused for its rate. Raise if the limit will not lift soon."""
        with self._lock:
            now = time.monotonic()
            pause = max(self._gap, _DEFAULT_PAUSE) if retry_after is None else retry_after
            refused_since = now if self._refused_since is None else self._refused_since
            if now + pause - refused_since > _LONGEST_WAIT:
                self._refused_since = None
                raise LimitError(
                    f"The server's rate limit does not lift within {_LONGEST_WAIT // 60} minutes. The answers so far "
                    f"are kept in the cache, so run the same command later. ({cause})"
                )
            self._refused_since = refused_since
            # Requests that were under way together are refused together, and count as one refusal.
            if now >= self._paused_until:
                self._gap = max(self._gap * _WIDENING, _FIRST_GAP)
            self._paused_until = max(self._paused_until, now + pause)
        if pause >= _NOTICEABLE_PAUSE:
            warn("The server limits the rate of requests, so whyword waits as long as it asks.")
