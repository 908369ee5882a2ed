"""The one exception that users are meant to see."""


class BancError(Exception):
    """Input was refused; the message says what to change."""

    def _render_traceback_(self) -> list[str]:
        """In Jupyter, show the message alone: the fault is in the input, not in the stack."""
        return [f"BancError: {self}"]
