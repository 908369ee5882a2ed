"""What one question to a model gives."""

from dataclasses import dataclass, field
from typing import Any, Literal

Status = Literal["answered", "truncated", "refused", "error"]


@dataclass
class Reply:
    """Timings are those of the successful attempt alone. What cannot be measured is None."""

    status: Status
    text: str = ""
    reasoning: str = ""
    error: str | None = None
    latency_s: float | None = None
    ttft_s: float | None = None
    first_answer_s: float | None = None
    last_text_s: float | None = None
    tokens_per_s: float | None = None
    input_tokens: int | None = None
    cached_tokens: int | None = None
    output_tokens: int | None = None  # as billed: reasoning included
    cost: float | None = None
    currency: str | None = None
    finish_reason: str | None = None  # the server's, or "time limit" or "size limit"
    served_model: str | None = None
    fingerprint: str | None = None
    departures: list[str] = field(default_factory=list)
    attempts: int = 0
    request: dict[str, Any] = field(default_factory=dict, repr=False)
