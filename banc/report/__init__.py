"""What `report.ipynb` needs beyond pandas and matplotlib: the choice, its tables, and text that stays text."""

from banc.report.baseline import baseline_changes
from banc.report.choice import Limits, Recommendation, recommend
from banc.report.display import fold, heading, say, show, show_figure
from banc.report.exports import export
from banc.report.judge_check import check_judge
from banc.report.looks import PLOT_STYLE, add_legend, format_axes, label, model_looks
from banc.report.metrics import metric_label, pareto_front
from banc.report.protocol import describe_protocol, read_protocol
from banc.report.tables import head_to_head, score_table, standings
from banc.report.verdicts import mistakes, questions_health
from banc.stats import timed

__all__ = [
    "PLOT_STYLE",
    "Limits",
    "Recommendation",
    "add_legend",
    "baseline_changes",
    "check_judge",
    "describe_protocol",
    "export",
    "fold",
    "format_axes",
    "head_to_head",
    "heading",
    "label",
    "metric_label",
    "mistakes",
    "model_looks",
    "pareto_front",
    "questions_health",
    "read_protocol",
    "recommend",
    "say",
    "score_table",
    "show",
    "show_figure",
    "standings",
    "timed",
]
