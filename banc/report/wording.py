"""How figures are written, in one place."""

import json
import math
from collections.abc import Iterable
from typing import Any

import pandas as pd

UNKNOWN = "–"


def percent(share: float) -> str:
    """Never rounded up to 100 % or down to 0 %."""
    if math.isnan(share):
        return UNKNOWN
    return f"{100 * share:.{2 if 0 < min(share, 1 - share) <= 0.005 else 0}f} %"


def interval(low: float, high: float) -> str:
    return UNKNOWN if math.isnan(low) else f"{percent(low).removesuffix(' %')}–{percent(high)}"


def points(gap: float) -> str:
    return f"{100 * gap:+.{1 if abs(gap) < 0.1 else 0}f}" if gap else "0"


def seconds(value_s: float) -> str:
    if value_s < 0.001:
        return "< 0.001 s"
    return UNKNOWN if math.isnan(value_s) else f"{value_s:.{3 if value_s < 0.1 else 2 if value_s < 10 else 1}f} s"


def days(first: Any, last: Any) -> str:
    if pd.isna(last):
        return UNKNOWN
    return " to ".join(dict.fromkeys(f"{moment:%Y-%m-%d}" for moment in (first, last)))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(names: Iterable[str], most: int = 12) -> str:
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def clipped(text: str, most_chars: int) -> str:
    """The start and the end, where answers give their result."""
    return text if len(text) <= most_chars else f"{text[: most_chars // 2]} […] {text[-most_chars // 2 :]}"


def expected_text(attendu: Any) -> str:
    if isinstance(attendu, list):
        return " | ".join(attendu)
    return attendu if isinstance(attendu, str) else json.dumps(attendu, ensure_ascii=False)
