"""Counting queries against a limit."""

import sys
import threading


class Budget:
    """Counts the rows sent to a model. Callers must check `remaining`, since `spend` enforces no limit."""

    def __init__(self, limit: int = sys.maxsize, parent: "Budget | None" = None) -> None:
        self.limit = limit
        self.spent = 0
        self._parent = parent
        self._lock = threading.Lock()

    @property
    def remaining(self) -> int:
        remaining = max(self.limit - self.spent, 0)
        if self._parent is None:
            return remaining
        return min(remaining, self._parent.remaining)

    def spend(self, queries: int) -> None:
        with self._lock:
            self.spent += queries
        if self._parent is not None:
            self._parent.spend(queries)

    def portion(self, limit: int = sys.maxsize) -> "Budget":
        """A budget for one part of the work. What it spends is spent here too."""
        return Budget(limit, parent=self)
