"""One ranking, one choice and one exit status, so that the table, the paragraph and the gate cannot disagree."""

from dataclasses import dataclass

import pandas as pd

from banc.errors import DONE, GATE_FAILED, INCOMPLETE, BancError
from banc.formats import as_text
from banc.language import _
from banc.options import ReportOptions
from banc.report.display import publish
from banc.report.page import template
from banc.runs import findings
from banc.runs.baseline import Baseline, compare_with_baseline
from banc.runs.choice import FLOOR, Choice, choose, missed_limits
from banc.runs.judge_check import JudgeCheck, check_judge
from banc.runs.run import Run
from banc.stats import summarize


@dataclass(frozen=True)
class Decision:
    status: int
    cause: str  # of a status other than 0, in English
    choice: Choice | None
    limits_met: bool  # by at least one model
    rows: pd.DataFrame  # of the models that answered, in the ranking's order, with `by` as text in the column `group`
    ranking: pd.DataFrame  # their summary, with the choice first
    baseline: Baseline | None
    judge: JudgeCheck
    origin: str  # the run, the question file and the dates
    headline: str
    facts: list[findings.Fact]
    reasons: list[str]
    warnings: list[str]

    @property
    def model(self) -> str | None:
        return self.choice.model.model if self.choice else None

    @property
    def text(self) -> str:
        return " ".join([self.headline, *map(str, self.facts), *self.reasons, *self.warnings, self.origin])

    def _ipython_display_(self) -> None:
        publish(template("choice.html.j2").render(decision=self), self.text)


def chosen_rows(df: pd.DataFrame, models: list[str] | None) -> pd.DataFrame:
    """A copy of the rows of these models. A name without its wording stands for all its wordings."""
    if unknown := set(models or []) - {*df["model"], *df["name"]}:
        raise BancError(f"models: {min(unknown)!r} is not in this run, which holds {', '.join(df['model'].unique())}.")
    return df[df["model"].isin(models) | df["name"].isin(models)] if models else df.copy()


def decide(run: Run, df: pd.DataFrame, options: ReportOptions) -> Decision:
    """`df` is the run's table, in which she may have renamed models or dropped rows."""
    if options.by not in df:
        raise BancError(f"by: there is no column {options.by!r}. The columns are {', '.join(map(str, df.columns))}.")
    answered = run.df.loc[~run.df["status"].isin(["error", "missing"]), "contender"].unique()
    is_silent = ~df["contender"].isin(answered)
    rows = (df if is_silent.all() else df[~is_silent]).reset_index(drop=True)
    groups = rows[options.by].convert_dtypes().astype(object).map(as_text, na_action="ignore").fillna("").astype(str)
    imported = [id_ for id_, row in run.contenders.items() if row.contender.is_imported]
    rows = rows.assign(group=groups.replace("", _("(empty)")), imported=rows["contender"].isin(imported))

    summary = _ranked(rows)
    within = _within_limits(summary, options)
    choice = choose(within, rows, options.margin) if any(model.accuracy > FLOOR for model in within) else None
    if choice:
        summary = summary.sort_values("model", key=lambda names: names != choice.model.model, kind="stable")
    places = {model: place for place, model in enumerate(summary["model"])}
    rows = rows.sort_values("model", key=lambda names: names.map(places), kind="stable", ignore_index=True)
    ranking = summary.assign(notes=[findings.notes(model, options) for model in summary.itertuples()])

    baseline, judge = compare_with_baseline(run, rows, options), check_judge(run, rows)
    return Decision(
        *_status(run, df, rows, baseline, options),
        choice=choice,
        limits_met=bool(within),
        rows=rows,
        ranking=ranking.reset_index(drop=True),
        baseline=baseline,
        judge=judge,
        origin=findings.origin(run, rows),
        headline=findings.headline(choice, within, ranking),
        facts=findings.facts(choice.model, rows, options.by) if choice else [],
        reasons=[*findings.reasons(choice, within, ranking, options), *findings.differences(run, rows)],
        warnings=[
            *run.warnings,
            *findings.falls(baseline, options.max_drop),
            *findings.provisional(choice, ranking, rows),
            *filter(None, [judge.note]),
            *findings.silent(run, df[is_silent]),
        ],
    )


def _ranked(rows: pd.DataFrame) -> pd.DataFrame:
    """A model that was graded on fewer than half as many questions as another comes last, and is no candidate."""
    summary = summarize(rows)
    summary["incomplete"] = summary["model"].isin(rows.loc[rows["ok"].isna(), "model"])
    summary["imported"] = summary["model"].isin(rows.loc[rows["imported"], "model"])
    summary["ranked"] = 2 * summary["questions"] >= max(1, summary["questions"].max())
    # Among equal scores, a wait that is only declared comes after those that were measured.
    merit = summary.assign(tie=summary.groupby(["accuracy", "questions"], sort=False, dropna=False).ngroup())
    return summary.loc[merit.sort_values(["ranked", "tie", "imported"], ascending=[False, True, True]).index]


def _within_limits(summary: pd.DataFrame, options: ReportOptions) -> list[findings.Model]:
    if options.max_cost is not None and summary["currency"].nunique() > 1:
        raise BancError("max_cost cannot compare prices in several currencies: state them all in one, in banc.toml.")
    return [model for model in summary.itertuples() if model.ranked and not missed_limits(model, options)]


def _status(
    run: Run, df: pd.DataFrame, rows: pd.DataFrame, baseline: Baseline | None, options: ReportOptions
) -> tuple[int, str]:
    """An outage is not a failed gate, so an incomplete run says that first."""
    if options.measured is not None:  # those just measured answer for themselves, even if she left them out
        every = pd.concat([df, run.df[~run.df["contender"].isin(df["contender"])]])
        rows = every[every["contender"].isin(options.measured)].assign(imported=False)
        if rows.empty or set(options.measured) - set(rows["contender"]):
            return INCOMPLETE, "incomplete: a model gave no answer."
    if len(short := rows.loc[rows["ok"].isna(), "model"].unique()):
        return INCOMPLETE, f"incomplete: some answers of {', '.join(short)} have no verdict."
    if (limits := findings.limits(options, str.format)) and not _within_limits(_ranked(rows), options):
        return GATE_FAILED, f"the gate failed for {', '.join(rows['model'].unique())}: it takes {limits}."
    if baseline and options.max_drop is not None:
        if not (fallen := baseline.fallen(options.max_drop)).empty:
            fall = f"fell by more than {100 * options.max_drop:g} points since {baseline.name}"
            return GATE_FAILED, f"the gate failed: {', '.join(fallen['model'])} {fall} (max_drop)."
        # Another command may be about to measure the models that this one did not.
        own = None if options.measured is None else {run.contenders[id_].label for id_ in options.measured}
        lost = [name for name in baseline.lost if own is None or name in own]
        if lost or not baseline.by_model["questions"].any():
            return INCOMPLETE, (
                f"incomplete: max_drop cannot be checked for {', '.join(lost) or 'any model'}, as no unedited question "
                f"is graded both here and in {baseline.name}. Measure again, name another baseline, or choose --models."
            )
    return DONE, ""
