"""How things end: the exit statuses, and the one exception that users are meant to see."""

from collections.abc import Collection
from difflib import get_close_matches

DONE, GATE_FAILED, REFUSED, INCOMPLETE = range(4)  # exit statuses
INTERRUPTED = "Interrupted. The answers received are stored; rerun to go on."


class BancError(Exception):
    """Input was refused; the message says what to change."""

    def _render_traceback_(self) -> list[str]:
        """In Jupyter, show the message alone: the fault is in the input, not in the stack."""
        return [f"BancError: {self}"]


def check_number(name: str, value: object, least: float, most: float = 1e9, *, whole: bool = False) -> None:
    """Refuse a setting that is not a number in its range."""
    kinds = (int,) if whole else (int, float)
    if isinstance(value, bool) or not isinstance(value, kinds) or not least <= value <= most:
        span = f"from {least:g} to {most:g}" if most < 1e9 else f"of at least {least:g}"
        raise BancError(f"{name} must be {'a whole' if whole else 'a'} number {span}, not {value!r}.")


def suggestion(word: object, known: Collection[str]) -> str:
    """Name the known word that was probably meant, or else list them all."""
    close = get_close_matches(str(word)[:100].lower(), known, n=1)
    return f"did you mean {close[0]!r}?" if close else f"use one of {', '.join(known)}."


def refuse_faults(faults: list[str]) -> None:
    """Refuses questions that have faults, which would make every model's score wrong."""
    if faults:
        raise BancError("\n- ".join(["The questions have faults; mend them, then run again:", *faults]))


class Interrupted(KeyboardInterrupt):
    def _render_traceback_(self) -> list[str]:
        """In Jupyter, show the message alone."""
        return [str(self)]
