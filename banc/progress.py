"""Shows how far a measure has come, where somebody is there to see it."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from time import monotonic

from tqdm import tqdm

from banc.handoff import is_run_by_banc, tell

REFRESH_S = 0.5


@contextmanager
def progress(name: str, total: int) -> Iterator[Callable[[], object]]:
    """Gives a function that counts one more answer. Under a command, the command draws the bar."""
    if is_run_by_banc():
        done, told_at = count(1), monotonic()

        def advance() -> None:
            nonlocal told_at
            number = next(done)
            if number == total or monotonic() - told_at > REFRESH_S:
                told_at = monotonic()
                tell(done=number)

        tell(name=name, total=total, done=0)
        yield advance
        return
    try:
        with tqdm(desc=name, total=total, mininterval=REFRESH_S, disable=not (total and _is_watched())) as bar:
            yield bar.update
    finally:
        sys.stderr.flush()  # in a notebook, the end of the bar would come after what is printed next


def _is_watched() -> bool:
    """Whether this is a terminal, or a notebook in any editor: an editor takes typed input, and papermill does not."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    request = shell.get_parent() if shell and hasattr(shell, "get_parent") else {}
    return sys.stderr.isatty() or bool(request.get("content", {}).get("allow_stdin"))
