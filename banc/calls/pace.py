"""When the next call to a server may leave."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

_RECOVERY_S = 2.0  # after a rate limit, one more call at once is tried this often
_LOOK_EVERY_S = 0.1


class Pace:
    """Spaces the calls by `pause_s`, and lets fewer through at once after a rate limit."""

    def __init__(self, pause_s: float) -> None:
        self._pause_s = pause_s
        self._changed = threading.Condition()
        self._in_flight = self._started = 0
        self._not_before = self._slowed_at = 0.0
        self._most_at_once = math.inf

    @contextmanager
    def turn(self, raise_if_stopped: Callable[[], None]) -> Iterator[Callable[[], bool]]:
        """Wait for a place. Gives a function that tells whether the call has been the only one so far."""
        with self._changed:
            while monotonic() < self._not_before or self._is_full():
                raise_if_stopped()
                early_s = self._not_before - monotonic()
                self._changed.wait(early_s if 0 < early_s < _LOOK_EVERY_S else _LOOK_EVERY_S)
            raise_if_stopped()
            began_alone = not self._in_flight
            self._in_flight += 1
            self._started += 1
            number = self._started
            self._hold(self._pause_s)
        try:
            yield lambda: began_alone and self._started == number
        finally:
            with self._changed:
                self._in_flight -= 1
                self._hold(self._pause_s)
                self._changed.notify()

    def slow_down(self, wait_s: float) -> None:
        """Allow no more calls at once than the server has accepted, and none before the time that it asks for."""
        with self._changed:
            self._most_at_once, self._slowed_at = max(1, self._in_flight), monotonic()
            self._hold(wait_s)

    def _is_full(self) -> bool:
        regained_places = (monotonic() - self._slowed_at) / _RECOVERY_S
        return self._in_flight + 1 > self._most_at_once + regained_places

    def _hold(self, wait_s: float) -> None:
        self._not_before = max(self._not_before, monotonic() + wait_s)
