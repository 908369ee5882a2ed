"""What a score is plotted against."""

import pandas as pd

from banc.errors import BancError

METRICS = {
    "latency_s": "full latency (s)",
    "ttft_s": "time to first token (s)",
    "first_answer_s": "time to first token of the answer (s)",
    "tokens_per_s": "speed (tokens/s)",
}


def metric_label(metric: str) -> str:
    if metric not in METRICS:
        raise BancError(f"metric must be one of {', '.join(METRICS)}, not {metric!r}.")
    return METRICS[metric]


def pareto_front(scores: pd.DataFrame, metric: str) -> pd.DataFrame:
    """The rows that no other beats on both `accuracy` and the metric, fastest first."""
    ordered = scores.dropna(subset=[metric, "accuracy"])
    ordered = ordered.sort_values([metric, "accuracy"], ascending=[metric != "tokens_per_s", False])
    return ordered[ordered["accuracy"] > ordered["accuracy"].cummax().shift(fill_value=-1)]
