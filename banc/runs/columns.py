"""The names of the columns of the results."""

from banc.question import Question

TIMINGS = ["latency_s", "ttft_s", "first_answer_s", "tokens_per_s"]
MEASURES = [*TIMINGS, "input_tokens", "cached_tokens", "output_tokens", "cost"]
COLUMNS = [
    *("model", "id", "categorie", "question", "type", "attendu", "repeat", "status", "answer"),
    *("ok", "found", "format_ok", "doubtful", "reason", "value", *MEASURES, "currency", "measured_at"),
    *("document", "reasoning", "served_model", "departures", "attempts", "reviewed"),
    *("automatic_ok", "automatic_reason", "note", "parts", "tool_calls", "judged", "ungraded", "cut_by"),
    *("alone", "cost_estimated", "name", "prompt", "contender", "case", "version"),
    *("abstained", "picked", "timed", "imported", "retried", "lasting_error", "sampled", "preselected"),
]
FLAGS = [  # never missing
    *("doubtful", "reviewed", "judged", "alone", "cost_estimated", "abstained", "imported"),
    *("timed", "sampled", "preselected", "retried", "lasting_error"),
]
MESSAGE_COLUMNS = ["reason", "automatic_reason", "departures"]  # a report can translate them
_TAKEN = frozenset(COLUMNS)


def own_name(name: str) -> str:
    """Gives the name that one of the analyst's columns bears in the results."""
    return f"{name}_table" if name in _TAKEN else name


def result_columns(questions: list[Question]) -> list[str]:
    """Gives banc's columns, then the analyst's own."""
    own = dict.fromkeys(name for question in questions for name in question.columns)
    return [*COLUMNS, *map(own_name, own)]
