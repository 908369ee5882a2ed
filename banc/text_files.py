"""Text files, whichever way an editor or a spreadsheet saved them."""

from pathlib import Path

import charset_normalizer

from banc.errors import BancError
from banc.paths import shown


def read_text(path: Path) -> str:
    """The text of a file, without its BOM and with its line endings as they are."""
    try:
        # Left free to choose, the detector takes short French files for Central European ones. With no sample
        # to score, it keeps what decodes, UTF-8 first: its scores prefer "Mâ‚¬" to "M€" and reject Markdown tables.
        match = charset_normalizer.from_path(
            path, cp_isolation=["utf_8", "utf_16", "cp1252"], steps=1, chunk_size=0, preemptive_behaviour=False
        ).best()
    except OSError as error:
        raise BancError(f"{shown(path)} cannot be read: {error.strerror}.") from error
    if match is None:
        raise BancError(f"{shown(path)} is not text in UTF-8, UTF-16 or Windows-1252: save it as UTF-8.")
    return str(match)
