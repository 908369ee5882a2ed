"""One model, for a question or two from Python."""

import weakref
from typing import Any, Self

from banc.calls.cost import Budget, Stop
from banc.calls.models import find_contender
from banc.calls.reply import Reply
from banc.calls.retries import Asker
from banc.options import MeasureOptions


class Client:
    """`Client("ollama:gemma3:4b").discuter("Bonjour")`. Threads may share one.

    The settings are `system`, `max_tokens`, `timeout_s` and `pause_s`, as for `measure`.
    """

    def __init__(self, model: Any, base_url: str | None = None, **settings: Any) -> None:
        MeasureOptions(model, base_url=base_url, **settings)
        self._asker = Asker(find_contender(model, base_url, **settings), Budget(), patient=False)
        weakref.finalize(self, self._asker.target.close)

    def discuter(self, text: str) -> Reply:
        """Ask one question. A failed call is a Reply too, whose status is `error`."""
        self._asker.target.check([])
        request = self._asker.contender.ask(text)
        try:
            return self._asker.checked(request, self._asker.ask(request))
        except Stop as stop:
            return stop.reply or Reply("error", fault=stop.fault)

    def close(self) -> None:
        """Hang up, and stop the embedded server if there is one."""
        self._asker.target.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
