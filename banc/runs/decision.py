"""Makes one ranking, one choice and one exit status, and puts them in the words of the report's first screen."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from banc.errors import DONE, GATE_FAILED, INCOMPLETE, BancError
from banc.grading.registry import rule_for
from banc.language import (
    _,
    as_text,
    clipped,
    day,
    days,
    filled,
    in_100,
    in_language,
    listed,
    money,
    ngettext,
    number,
    percent,
    seconds,
)
from banc.options import ReportOptions
from banc.question import Question
from banc.runs.baseline import Baseline, compare_with_baseline
from banc.runs.choice import CEILING, DECIDING, FLOOR, Choice, Model, choose, missed_limits, rank, within_limits
from banc.runs.judging import JudgeCheck, check_judge
from banc.runs.results import MESSAGE_COLUMNS, Run, check_grouping
from banc.stats import each_row, label_hits, scores

_LIMITS = {  # messages
    "min_accuracy": ("a score of at least {limit:g} %", "misses the score limit"),
    "max_latency_s": ("a median wait of at most {limit:g} s", "misses the wait limit"),
    "max_p95_s": ("a wait of at most {limit:g} s at the 95th percentile", "misses the 95th percentile limit"),
    "max_cost": ("a cost of at most {limit:g} for 1,000 questions", "misses the cost limit"),
}
_GROUNDS = {  # messages
    "alone": "There is no other candidate to compare it with.",
    "proven": "Its lead is proven: chance does not explain it. The closest candidate is {rival}.",
    "observed": "Its lead over {rival} is only observed, not proven: on these questions, it could be chance.",
    "shared": "It beats {rival} on the questions that both were graded on.",
    "open": "{rival} does at least as well on the questions that both were graded on, and may yet overtake it.",
    "equal": "It has the same score as {rival}, and no known gap in cost or clear gap in speed sets them apart.",
    "cheaper": "It has the same score as {rival}, and is cheaper. No lead in quality is proven.",
    "faster": "It has the same score as {rival}, and is clearly faster. No lead in quality is proven.",
}
_GROUNDS_FOR_A_LOSS = {  # messages
    "cheaper": "It is cheaper than {rival}, and as good: a loss of more than {margin:g} in 100 is ruled out.",
    "faster": "It is faster than {rival}, and as good: a loss of more than {margin:g} in 100 is ruled out.",
}
_TRADE_OFFS = {  # messages
    "cheaper": "Worth a thought: {rival} is cheaper, and its score is close.",
    "faster": "Worth a thought: {rival} is faster, and its score is close.",
    "both": "Worth a thought: {rival} is cheaper and faster, and its score is close.",
}


class Fact(NamedTuple):
    title: str
    value: str
    detail: str


@dataclass(frozen=True)
class Decision:
    status: int
    cause: str  # of a status other than 0, in English
    choice: Choice | None
    limits_met: bool  # by at least one model
    rows: pd.DataFrame  # in the ranking's order, with `by` as text in the column `group`
    ranking: pd.DataFrame  # their summary, with the choice first
    labels: list[pd.DataFrame]  # see `picked_labels`
    baseline: Baseline | None
    judge: JudgeCheck
    origin: str  # the run, the question file and the dates
    headline: str
    facts: list[Fact]
    reasons: list[str]
    warnings: list[str]

    @property
    def model(self) -> str | None:
        return self.choice.model.model if self.choice else None

    @property
    def paragraphs(self) -> list[str]:
        facts = [_("{title}: {value} ({detail}).", **fact._asdict()) for fact in self.facts]
        return [" ".join([self.headline, *facts]), *self.reasons, *self.warnings, self.origin]

    @property
    def text(self) -> str:
        return " ".join(self.paragraphs)

    def __repr__(self) -> str:
        return self.text


def chosen_rows(df: pd.DataFrame, models: list[str] | None) -> pd.DataFrame:
    """Give a copy of the rows of these models. A name without its wording stands for all its wordings."""
    if unknown := set(models or []) - {*df["model"], *df["name"]}:
        raise BancError(f"models: {min(unknown)!r} is not in this run, which holds {', '.join(df['model'].unique())}.")
    return df[df["model"].isin(models) | df["name"].isin(models)] if models else df.copy()


def decide(run: Run, df: pd.DataFrame, options: ReportOptions) -> Decision:
    """Decide on `df`, the run's table, in which the analyst may have renamed models or dropped rows."""
    check_grouping(options.by, df.columns)
    groups = df[options.by].convert_dtypes().astype(object).map(as_text, na_action="ignore").fillna("").astype(str)
    df = df.assign(**{name: df[name].map(in_language) for name in MESSAGE_COLUMNS})
    rows = df.assign(group=groups.replace("", _("(empty)"))).reset_index(drop=True)
    ranking = rank(run, rows)
    within = within_limits(ranking, options)
    choice = choose(within, rows, options.margin) if any(model.accuracy > FLOOR for model in within) else None
    if choice:
        ranking = ranking.sort_values("model", key=lambda names: names != choice.model.model, kind="stable")
    ranking = ranking.assign(notes=[_notes(model, options) for model in ranking.itertuples()]).reset_index(drop=True)
    places = {model: place for place, model in enumerate(ranking["model"])}
    rows = rows.sort_values("model", key=lambda names: names.map(places), kind="stable", ignore_index=True)
    baseline, judge = compare_with_baseline(run, rows, options), check_judge(run.judge, rows)
    labels = picked_labels(rows, run.questions)
    return Decision(
        *_status(run, rows, baseline, options),
        choice=choice,
        limits_met=bool(within),
        rows=rows,
        ranking=ranking.drop(columns=DECIDING),
        labels=labels,
        baseline=baseline,
        judge=judge,
        origin=_origin(run, rows),
        headline=_headline(choice, within, ranking),
        facts=list(_facts(choice.model, rows, labels, options.by)) if choice else [],
        reasons=list(_reasons(choice, within, ranking, options)),
        warnings=[
            *map(in_language, run.warnings),
            *(_falls(baseline, options.max_drop) if baseline else []),
            *_cautions(ranking, rows),
            *filter(None, [judge.note]),
        ],
    )


def picked_labels(rows: pd.DataFrame, questions: list[Question]) -> list[pd.DataFrame]:
    """Give, for the three most used lists of `choix`, the graded rows with their `expected` and `picked` labels."""
    labelled = {question.id: question for question in questions if question.choix}
    expected = {id_: tuple(rule_for(question.type).labels(question)) for id_, question in labelled.items()}
    choices = {id_: str(sorted(labelled[id_].choix or [])) for id_ in expected if expected[id_]}
    picks = rows.loc[rows["ok"].notna() & rows["id"].isin(choices), ["model", "id", "case", "ok", "picked"]]
    picks["expected"] = picks["id"].map(expected)
    # The verdict has the last word: a right answer picks what was expected, and a wrong one cannot.
    picks["picked"] = [
        row.expected if row.ok else () if row.picked == row.expected else row.picked for row in each_row(picks)
    ]
    tables = [own for _choices, own in picks.groupby(picks["id"].map(choices))]
    least = min(5, rows["id"].nunique() / 4)
    return sorted((own for own in tables if own["id"].nunique() >= least), key=len, reverse=True)[:3]


def _status(run: Run, rows: pd.DataFrame, baseline: Baseline | None, options: ReportOptions) -> tuple[int, str]:
    """Give the exit status and its cause. An outage is not a failed gate, so an incomplete run says that first."""
    if options.measured is not None:  # those just measured answer for themselves, even if she left them out
        every = pd.concat([rows, run.df[~run.df["contender"].isin(rows["contender"])]], ignore_index=True)
        rows = every[every["contender"].isin(options.measured)]
        if rows.empty or set(options.measured) - set(rows["contender"]):
            return INCOMPLETE, "incomplete: a model gave no answer."
    if len(short := rows.loc[rows["ok"].isna(), "model"].unique()):
        return INCOMPLETE, f"incomplete: some answers of {', '.join(short)} have no verdict."
    if (limits := _limits(options, str.format)) and not within_limits(rank(run, rows), options):
        return GATE_FAILED, f"the gate failed for {', '.join(rows['model'].unique())}: it takes {limits}."
    if baseline and options.max_drop is not None:
        if not (fallen := baseline.fallen(options.max_drop)).empty:
            fall = f"fell by more than {100 * options.max_drop:g} points since {baseline.name}"
            return GATE_FAILED, f"the gate failed: {', '.join(fallen['model'])} {fall} (max_drop)."
        # Another command may be about to measure the models that this one did not.
        lost = [name for name in baseline.lost if options.measured is None or name in set(rows["model"])]
        if lost or not baseline.by_model["questions"].any():
            return INCOMPLETE, (
                f"incomplete: max_drop cannot be checked for {', '.join(lost) or 'any model'}, as no unedited question "
                f"is graded both here and in {baseline.name}. Measure again, name another baseline, or choose --models."
            )
    return DONE, ""


def _limits(options: ReportOptions, write: Callable[..., str] = _) -> str:
    return ", ".join(
        write(wording, limit=100 * limit if name == "min_accuracy" else limit)
        for name, (wording, _missed) in _LIMITS.items()
        if (limit := getattr(options, name)) is not None
    )


def _origin(run: Run, rows: pd.DataFrame) -> str:
    count, distinct = rows["id"].nunique(), rows["case"].nunique()
    dates = days(rows["measured_at"].min(), rows["measured_at"].max())
    sentences = [
        in_language(run.origin),
        ngettext(
            "{count:,} question; measured: {dates}.", "{count:,} questions; measured: {dates}.", count, dates=dates
        ),
    ]
    if distinct < count:
        sentences.append(_("Identical questions count once, which leaves {count:,}.", count=distinct))
    return " ".join(sentences)


def _headline(choice: Choice | None, within: list[Model], ranking: pd.DataFrame) -> str:
    if not ranking["ranked"].any():
        return _("No model can be recommended: no answer was graded.")
    if not within:
        return _("No model meets the limits.")
    if len(ranking) == 1:
        return _(
            "{model} scores {right}/{graded}.", model=within[0].model, right=within[0].score, graded=within[0].total
        )
    return (
        _("The recommended model is {model}.", model=choice.model.model)
        if choice
        else _("No model can be recommended.")
    )


def _facts(model: Model, rows: pd.DataFrame, labels: list[pd.DataFrame], by: str) -> Iterator[Fact]:
    """Give the figures of the chosen model that stand on the first screen."""
    rows = rows[rows["model"] == model.model]
    errors = round(100 * (1 - model.accuracy), 9)
    likely = _("likely {low} to {high}", low=in_100(1 - model.accuracy_high), high=in_100(1 - model.accuracy_low))
    written = filled("{errors:.2g}", errors=errors) if errors < 10 else number(errors)
    yield Fact(_("Errors in 100"), written, likely + _left_out(rows))
    if pd.notna(model.invention_rate):
        likely = _("likely {low} to {high}", low=in_100(model.invention_low), high=in_100(model.invention_high))
        left_out = _left_out(rows[rows["type"] == "abstention"])
        yield Fact(_("Invention rate"), percent(model.invention_rate), likely + left_out)

    tail = ngettext(
        "95th percentile: {wait}, on {count:,} answer",
        "95th percentile: {wait}, on {count:,} answers",
        model.timed,
        wait=seconds(model.latency_p95_s),
    )
    title = _("Declared wait") if model.imported else _("Usual wait")
    yield Fact(title, seconds(model.latency_median_s), tail if model.timed else _("not timed"))

    if pd.isna(model.cost_per_1000):
        basis = _("no price known")
    elif model.imported:
        basis = _("as declared")
    elif model.cost_per_1000 == 0:
        basis = _("hardware not counted")
    else:
        basis = _("an estimate") if model.cost_estimated else _("from the tokens used")
    yield Fact(_("Cost of 1,000 questions"), money(model.cost_per_1000, model.currency), basis)

    label = None
    if labels:
        picks = pd.concat(labels)
        if label := _weakest(label_hits(picks[picks["model"] == model.model], "expected", "picked"), "label"):
            missed = _("missed: {missed} of {graded}", missed=label.total - label.score, graded=label.total)
            yield Fact(_("Weakest label"), label.Index, missed)
    if (group := _weakest(rows, "group")) and not (label and label.Index == group.Index):
        title = _("Weakest category") if by == "categorie" else _("Weakest group ({by})", by=by)
        yield Fact(title, clipped(group.Index, 60), _("{right}/{graded} right", right=group.score, graded=group.total))


def _left_out(rows: pd.DataFrame) -> str:
    """Give the clause that follows a rate when some of its answers have no verdict."""
    count = int(rows["ok"].isna().sum())
    return _("; left out, with no verdict: {count:,} of {total:,}", count=count, total=len(rows)) if count else ""


def _weakest(rows: pd.DataFrame, column: str) -> Model:
    """Give the scores of the value of this column that fares worst, unless all fare alike."""
    table = scores(rows, [column]).dropna().sort_values(["accuracy", "total"], ascending=[True, False])
    return each_row(table)[0] if table["accuracy"].nunique() > 1 else None


def _reasons(
    choice: Choice | None, within: list[Model], ranking: pd.DataFrame, options: ReportOptions
) -> Iterator[str]:
    ranked = each_row(ranking[ranking["ranked"]])
    if limits := _limits(options):
        yield _("The limits are {limits}.", limits=limits)
    if len(ranking) == 1:
        return
    if choice is None:
        if within:
            yield _("All are at the floor: check the questions, or try other models.")
        return
    chosen, rival = choice.model, choice.rival
    grounds = _GROUNDS | _GROUNDS_FOR_A_LOSS if rival and rival.accuracy != chosen.accuracy else _GROUNDS
    yield _(grounds[choice.ground], rival=rival and rival.model, margin=100 * options.margin)
    if len(ranked) > 1 and not choice.p_values and min(model.accuracy for model in ranked) >= CEILING:
        yield _("All models are at the ceiling: it takes harder questions to tell them apart.")
    elif chosen.accuracy < 0.5:
        yield _("It still gets most answers wrong.")
    offers = choice.trade_offs
    if len(offers) == 2 and offers["cheaper"] is offers["faster"]:
        offers = {"both": offers["cheaper"]}
    for gain, other in offers.items():
        yield _(_TRADE_OFFS[gain], rival=other.model)
    if barred := [model for model in ranked if model.accuracy > chosen.accuracy and missed_limits(model, options)]:
        yield _("{rival} scores higher but misses the limits.", rival=barred[0].model)


def _cautions(ranking: pd.DataFrame, rows: pd.DataFrame) -> Iterator[str]:
    if len(short := ranking.loc[ranking["incomplete"], "model"]):
        yield _("This is provisional: the run is incomplete for {models}.", models=listed(short, 5))
    for _cause, reasons in rows[rows["ok"].isna()].groupby("ungraded")["reason"]:
        reason = clipped(reasons.mode()[0], 300)
        yield _("Answers with no verdict: {count:,}. Main reason: {reason}", count=len(reasons), reason=reason)
    if len(capped := rows.loc[rows["cut_by"] == "server", "model"].unique()):
        yield _(
            "This is provisional: the server's own cap cut answers of {models}. "
            "Set max_tokens higher, and measure again.",
            models=listed(capped, 5),
        )
    if uneven := each_row(ranking[ranking["uneven_cache"]]):
        yield _(
            "Cost and wait decide nothing between rows of one model that took unequal shares of their prompts from "
            "the server's cache, which favours whichever is asked last: {shares}.",
            shares=listed(f"{model.model} ({percent(model.cached_share)})" for model in uneven),
        )


def _falls(baseline: Baseline, max_drop: float | None) -> Iterator[str]:
    yield from baseline.warnings
    since = {"run": baseline.name, "date": day(baseline.measured_at)}
    if not baseline.by_model["questions"].any():
        yield _("Nothing can be compared with {run} ({date}): no model was graded on the same questions.", **since)
    elif baseline.lost:
        yield _("Nothing can be compared with {run} ({date}) for {models}.", models=listed(baseline.lost), **since)
    for model in each_row(baseline.fallen(0).head(3)):
        fall = {"model": model.model, "before": percent(model.accuracy_before), "now": percent(model.accuracy)}
        if fall["before"] != fall["now"]:
            yield _("Since {run} ({date}), {model} fell from {before} to {now}.", **fall, **since)
    if max_drop is not None and len(fallen := baseline.fallen(max_drop)["model"]):
        yield _(
            "The fall is over the limit of {drop:g} in 100 for {models}.", drop=100 * max_drop, models=listed(fallen)
        )


def _notes(model: Model, options: ReportOptions) -> str:
    """Say what a reader must know beside a model's score."""
    missed = [
        _("no measured figure for a limit") if pd.isna(figure) else _(_LIMITS[name][1])
        for name, figure in missed_limits(model, options).items()
    ]
    ungraded, asked = model.errors - model.failed - model.not_asked, model.total + model.errors - model.not_asked
    notes = [
        *(missed if model.ranked else [_("not ranked")]),
        model.failed and _("failed {share} of the time", share=percent(model.failed / asked)),
        model.not_asked and ngettext("{count:,} not asked yet", "{count:,} not asked yet", model.not_asked),
        ungraded and _("{count:,} without a verdict", count=ungraded),
        model.truncated and ngettext("{count:,} cut off", "{count:,} cut off", model.truncated),
        model.refused and ngettext("{count:,} refused", "{count:,} refused", model.refused),
        model.doubtful and ngettext("{count:,} doubtful verdict", "{count:,} doubtful verdicts", model.doubtful),
        model.cost_estimated and _("the cost is an estimate"),
        model.cost_per_1000 > 0 and pd.isna(model.deciding_cost) and _("an alias's list price, which decides nothing"),
        model.imported and _("imported answers, with wait and cost as declared"),
        *(clipped(part, 120) for part in model.departures.split("; ")),
    ]
    return _("; ").join(dict.fromkeys(filter(None, notes)))
