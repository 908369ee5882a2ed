"""Makes one ranking, one choice and one exit status. They hold codes and figures, which `report/` puts in words."""

from dataclasses import dataclass, replace
from statistics import mode
from typing import Literal

import pandas as pd

from banc.errors import DONE, GATE_FAILED, INCOMPLETE, BancError
from banc.grading.registry import rule_for
from banc.message import as_text
from banc.options import ReportOptions
from banc.runs.baseline import Baseline, compare_with_baseline, figures_by_model
from banc.runs.choice import Choice, choose, head_to_head
from banc.runs.columns import FLAGS
from banc.runs.judge_check import JudgeCheck, check_judge
from banc.runs.ranking import Candidate, rank, within_limits
from banc.runs.report_checks import check_report
from banc.runs.results import Run
from banc.stats import each_row

LIMITS = ("min_accuracy", "max_latency_s", "max_p95_s", "max_cost")


@dataclass(frozen=True)
class Failure:
    """Why the exit status is not 0."""

    code: Literal["silent", "ungraded", "limits", "fall", "unchecked_fall"]
    models: list[str]
    reason: str = ""  # the main one, for answers that are missing


@dataclass(frozen=True)
class Decision:
    run: Run
    options: ReportOptions
    rows: pd.DataFrame  # in the ranking's order, with `by` as text in the column `group`
    ranking: pd.DataFrame  # their summary, with the choice first
    candidates: list[Candidate]  # in the same order
    choice: Choice | None
    failure: Failure | None
    silent: dict[str, str]  # why each model that was wanted and has no row did not answer
    doubts_change: Literal["choice", "gate"] | None  # what settling the doubtful verdicts could change
    labels: list[pd.DataFrame]  # see `_picked_labels`
    baseline: Baseline | None
    judge: JudgeCheck | None

    @property
    def model(self) -> str | None:
        return self.choice.chosen.name if self.choice else None

    @property
    def limits_met(self) -> bool:
        """Whether at least one model meets them."""
        return bool(within_limits(self.candidates, self.options))

    @property
    def status(self) -> int:
        if not self.failure:
            return DONE
        return GATE_FAILED if self.failure.code in ("limits", "fall") else INCOMPLETE

    @property
    def pairs(self) -> pd.DataFrame:
        return head_to_head(self.rows, list(self.ranking["model"]), self.choice)


def decide(run: Run, df: pd.DataFrame, options: ReportOptions) -> Decision:
    """Decides on `df`, the run's table, in which the analyst may have renamed, dropped or made rows."""
    rows = _wanted_rows(run, df, options)
    ranking, candidates = rank(run, rows)
    choice = choose(within_limits(candidates, options), rows, options.margin)
    judge = check_judge(rows) if run.judge else None
    if choice and judge and judge.standing in ("unreliable", "unreadable"):  # then a close score means little
        choice = replace(choice, cheaper=None, faster=None)
    if choice:
        candidates = [choice.chosen, *(model for model in candidates if model is not choice.chosen)]
    places = {model.name: place for place, model in enumerate(candidates)}
    ranking, rows = (
        table.sort_values("model", key=lambda names: names.map(places), kind="stable", ignore_index=True)
        for table in (ranking, rows)
    )
    silent = {name: cause for name, cause in run.silent.items() if name in (options.models or run.silent)}
    baseline = compare_with_baseline(run, rows, options)
    return Decision(
        run=run,
        options=options,
        rows=rows,
        ranking=ranking,
        candidates=candidates,
        choice=choice,
        failure=_failure(run, rows, silent, baseline, options),
        silent=silent,
        doubts_change=_doubts_change(run, rows, choice, baseline, options),
        labels=_picked_labels(run, rows),
        baseline=baseline,
        judge=judge,
    )


def _wanted_rows(run: Run, df: pd.DataFrame, options: ReportOptions) -> pd.DataFrame:
    """Gives the lines of the models that `options.models` names, under their name in the run or the one she gave."""
    names = {*df["model"].unique(), *run.df["model"].unique(), *run.df["name"].unique(), *run.silent}
    if options.models:
        is_named = run.df["model"].isin(options.models) | run.df["name"].isin(options.models)
        renamed = df.loc[df["contender"].isin(run.df.loc[is_named, "contender"]), "model"].unique()
        df = df[df["model"].isin([*options.models, *renamed])]
    check_report(options, df.columns, names, list(df["currency"].dropna().unique()))
    if df.empty and options.models:
        causes = [f"{name}: {run.silent[name]}" for name in options.models if name in run.silent]
        raise BancError(" ".join([f"There is no answer of {', '.join(options.models)} to report on.", *causes]))
    groups = df[options.by].convert_dtypes().astype(object).map(as_text, na_action="ignore").fillna("").astype(str)
    # A row that the analyst made herself may leave them empty.
    flags = {name: df[name].astype("boolean").fillna(False).astype(bool) for name in FLAGS if name in df}
    return df.assign(group=groups, ok=df["ok"].astype("boolean"), **flags).reset_index(drop=True)


def _picked_labels(run: Run, rows: pd.DataFrame) -> list[pd.DataFrame]:
    """Gives, for the three most used lists of `choix`, the graded lines with their `expected` and `picked` labels."""
    labelled = {question.id: question for question in run.questions if question.choix}
    expected = {id_: tuple(rule_for(question.type, run.project).labels(question)) for id_, question in labelled.items()}
    choices = {id_: str(sorted(labelled[id_].choix or [])) for id_ in expected if expected[id_]}
    picks = rows.loc[rows["ok"].notna() & rows["id"].isin(choices), ["model", "id", "case", "ok", "picked"]]
    picks["expected"] = picks["id"].map(expected)
    picks["picked"] = [_counted_pick(line.ok, line.expected, line.picked) for line in each_row(picks)]
    tables = [own for _choices, own in picks.groupby(picks["id"].map(choices))]
    least = min(5, rows["id"].nunique() / 4)
    return sorted((own for own in tables if own["id"].nunique() >= least), key=len, reverse=True)[:3]


def _counted_pick(ok: bool, expected: tuple[str, ...], picked: object) -> tuple[str, ...]:
    """The verdict has the last word: a right answer picks what was expected, and a wrong one cannot."""
    if ok:
        return expected
    return picked if isinstance(picked, tuple) and picked != expected else ()


# The exit status


def _failure(
    run: Run, rows: pd.DataFrame, silent: dict[str, str], baseline: Baseline | None, options: ReportOptions
) -> Failure | None:
    """An outage is not a failed gate, so an incomplete run says that first."""
    own = _accountable(run, rows, options)
    has_silent_job = options.measured is not None and (
        own.empty or own["contender"].nunique() < len(set(options.measured))
    )
    if has_silent_job or (silent and options.models and options.measured is None):
        return Failure("silent", list(silent), next(iter(silent.values()), ""))

    gate, ungraded = _failed_gate(run, rows, baseline, options), own[own["ok"].isna()]
    counts_as_wrong = options.min_accuracy is not None and ungraded["lasting_error"].all()
    if gate and (ungraded.empty or counts_as_wrong):
        return gate
    if len(ungraded):
        return Failure("ungraded", list(ungraded["model"].unique()), main_reason(run, ungraded))

    if baseline and options.max_drop is not None:
        # Another command may be about to measure the models that this one did not.
        lost = [name for name in baseline.lost if options.measured is None or name in set(own["model"])]
        if lost or not baseline.by_model["questions"].any():
            return Failure("unchecked_fall", lost)
    return None


def _accountable(run: Run, rows: pd.DataFrame, options: ReportOptions) -> pd.DataFrame:
    """Gives the lines that the status speaks of: all, or those that were just measured, even if she left them out."""
    if options.measured is None:
        return rows
    left_out = run.df[run.df["contender"].isin(options.measured) & ~run.df["contender"].isin(rows["contender"])]
    own = rows[rows["contender"].isin(options.measured)]
    return pd.concat([own, left_out], ignore_index=True) if len(left_out) else own


def _failed_gate(run: Run, rows: pd.DataFrame, baseline: Baseline | None, options: ReportOptions) -> Failure | None:
    own = _accountable(run, rows, options)
    if len(own) and any(getattr(options, name) is not None for name in LIMITS):
        _ranking, candidates = rank(run, own)
        if not within_limits(candidates, options):
            return Failure("limits", [model.name for model in candidates])
    if baseline and options.max_drop is not None:
        fallen = list(baseline.fallen(options.max_drop)["model"])
        if fallen:
            return Failure("fall", fallen)
    return None


def main_reason(run: Run, ungraded: pd.DataFrame) -> str:
    """Gives the most frequent reason of these lines. For those that were not asked, it is why the measure stopped."""
    stops = {id_: run.contenders[id_].stopped for id_ in ungraded["contender"].unique() if id_ in run.contenders}
    reasons: list[str] = [
        (stops.get(line.contender) or line.reason) if line.status == "missing" else line.reason
        for line in each_row(ungraded[["contender", "status", "reason"]].fillna(""))
    ]
    return mode(reasons)


# What hangs on the doubtful verdicts


def _doubts_change(
    run: Run, rows: pd.DataFrame, choice: Choice | None, baseline: Baseline | None, options: ReportOptions
) -> Literal["choice", "gate"] | None:
    """Settles the doubts in the way that is worst for the choice, then for the gates, and tells which one gives way."""
    doubts = rows[rows["doubtful"] & rows["ok"].notna()]
    if doubts.empty:
        return None
    chosen = choice.chosen.name if choice else None
    if rows["model"].nunique() > 1:
        of_chosen = set(_answer_keys(doubts[doubts["model"] == chosen]))
        all_right, its_own_wrong = dict.fromkeys(_answer_keys(doubts), True), dict.fromkeys(of_chosen, False)
        settled = _settled(rows, all_right | its_own_wrong)
        _ranking, candidates = rank(run, settled)
        other = choose(within_limits(candidates, options), settled, options.margin)
        if (other.chosen.name if other else None) != chosen:
            return "choice"

    has_failed = _failed_gate(run, rows, baseline, options) is not None
    is_marked_right = has_failed  # all right may mend a gate, and all wrong may fail one
    marks = dict.fromkeys(_answer_keys(doubts), is_marked_right)
    settled = _settled(rows, marks)
    if baseline and options.max_drop is not None:
        baseline = replace(baseline, by_model=figures_by_model(_settled(baseline.before, marks), settled))
    would_fail = _failed_gate(run, settled, baseline, options) is not None
    return "gate" if would_fail != has_failed else None


def _answer_keys(rows: pd.DataFrame) -> list[tuple[str, str]]:
    return list(zip(rows["id"], rows["answer"], strict=True))


def _settled(rows: pd.DataFrame, marks: dict[tuple[str, str], bool]) -> pd.DataFrame:
    """Gives the lines with these verdicts. Like a person's mark, each holds for an answer whichever model gave it."""
    given = pd.Series([marks.get(key) for key in _answer_keys(rows)], rows.index, dtype="boolean")
    return rows.assign(ok=given.where(rows["doubtful"]).fillna(rows["ok"]))
