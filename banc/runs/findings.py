"""The decision in plain words: all that the first screen says."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import pandas as pd

from banc.calls.protocol import shown_extra
from banc.formats import (
    UNKNOWN,
    as_text,
    clipped,
    day,
    days,
    gists,
    in_100,
    listed,
    money,
    number,
    percent,
    seconds,
)
from banc.language import N_, _, filled, ngettext
from banc.options import ReportOptions
from banc.runs.baseline import Baseline
from banc.runs.choice import CEILING, Choice, missed_limits
from banc.runs.choice import Model as Model
from banc.runs.run import Run
from banc.stats import each_row, scores

_LIMITS = {
    "min_accuracy": (N_("a score of at least {limit:g} %"), N_("misses the score limit")),
    "max_latency_s": (N_("a median wait of at most {limit:g} s"), N_("misses the wait limit")),
    "max_cost": (N_("a cost of at most {limit:g} for 1,000 questions"), N_("misses the cost limit")),
}
_GROUNDS = {
    "alone": N_("There is no other candidate to compare it with."),
    "proven": N_("Its lead is proven: chance does not explain it. The closest candidate is {rival}."),
    "observed": N_("Its lead over {rival} is only observed, not proven: on these questions, it could be chance."),
    "shared": N_("It beats {rival} on the questions that both were graded on."),
    "open": N_("{rival} does at least as well on the questions that both were graded on, and may yet overtake it."),
    "equal": N_("It has the same score as {rival}, and no known gap in cost or clear gap in speed sets them apart."),
    "cheaper": N_("It has the same score as {rival}, and is cheaper. No lead in quality is proven."),
    "faster": N_("It has the same score as {rival}, and is clearly faster. No lead in quality is proven."),
}
_GROUNDS_FOR_A_LOSS = {
    "cheaper": N_("It is cheaper than {rival}, and as good: a loss of more than {margin:g} in 100 is ruled out."),
    "faster": N_("It is faster than {rival}, and as good: a loss of more than {margin:g} in 100 is ruled out."),
}
_TRADE_OFFS = {
    "cheaper": N_("Worth a thought: {rival} is cheaper than {model}, and its score is close."),
    "faster": N_("Worth a thought: {rival} is faster than {model}, and its score is close."),
    "both": N_("Worth a thought: {rival} is cheaper and faster than {model}, and its score is close."),
}
_SETTINGS = {
    "system": N_("The rows differ in more than the model, by their system message: {values}."),
    "max_tokens": N_("The rows differ in more than the model, by their token cap: {values}."),
    "extra": N_("The rows differ in more than the model, by their extra settings: {values}."),
}


class Fact(NamedTuple):
    title: str
    value: str
    detail: str

    def __str__(self) -> str:
        return _("{title}: {value} ({detail}).", **self._asdict())


def limits(options: ReportOptions, write: Callable[..., str] = _) -> str:
    given = {name: getattr(options, name) for name in _LIMITS if getattr(options, name) is not None}
    return ", ".join(
        write(_LIMITS[name][0], limit=100 * limit if name == "min_accuracy" else limit) for name, limit in given.items()
    )


def origin(run: Run, rows: pd.DataFrame) -> str:
    dates = days(rows["measured_at"].min(), rows["measured_at"].max())
    measured = ngettext(
        "{count:,} question; measured: {dates}.",
        "{count:,} questions; measured: {dates}.",
        rows["id"].nunique(),
        dates=dates,
    )
    return f"{run.origin} {measured}"


def headline(choice: Choice | None, within: list[Model], ranking: pd.DataFrame) -> str:
    if choice:
        return _("The recommended model is {model}.", model=choice.model.model)
    if not ranking["ranked"].any():
        return _("No model can be recommended: no answer was graded.")
    return _("No model can be recommended.") if within else _("No model meets the limits.")


def facts(model: Model, rows: pd.DataFrame, by: str) -> list[Fact]:
    errors = round(100 * (1 - model.accuracy), 9)
    likely = _("likely {low} to {high}", low=in_100(1 - model.accuracy_high), high=in_100(1 - model.accuracy_low))
    if model.failed:
        likely = _("not counting {share} of failed calls", share=percent(_failure_rate(model)))
    wait = seconds(model.latency_median_s), ngettext("on {count:,} answer", "median of {count:,} answers", model.timed)
    if model.cost_per_1000 > 0:
        basis = _("an estimate") if model.cost_estimated else _("from the tokens used")
    else:
        basis = _("hardware not counted") if model.cost_per_1000 == 0 else _("no price known")
    if model.imported and pd.notna(model.cost_per_1000):
        basis = _("as declared")
    found = [
        Fact(_("Errors in 100"), filled("{errors:.2g}", errors=errors) if errors < 10 else number(errors), likely),
        Fact(_("Usual wait"), *(wait if model.timed else (UNKNOWN, _("not timed")))),
        Fact(_("Cost of 1,000 questions"), money(model.cost_per_1000, model.currency), basis),
    ]
    groups = scores(rows[rows["model"] == model.model], ["group"]).dropna()
    if len(groups) > 1 and groups["accuracy"].min() < groups["accuracy"].max():
        weakest = each_row(groups.sort_values(["accuracy", "total"], ascending=[True, False]))[0]
        title = _("Weakest category") if by == "categorie" else _("Weakest group ({by})", by=by)
        right = _("{right}/{graded} right", right=weakest.score, graded=weakest.total)
        found.append(Fact(title, clipped(weakest.Index, 60), right))
    return found


def reasons(choice: Choice | None, within: list[Model], ranking: pd.DataFrame, options: ReportOptions) -> Iterator[str]:
    ranked = each_row(ranking[ranking["ranked"]])
    if limits(options):
        yield _("The limits are {limits}.", limits=limits(options))
    if choice is None:
        if within:
            best = percent(max(model.accuracy for model in within))
            yield _("All are at the floor, {best} right at best: check the questions, or try other models.", best=best)
        elif ranked:
            yield _("The best score is that of {model}.", model=_described(ranked[0]))
        return
    chosen, rival = choice.model, choice.rival
    grounds = _GROUNDS | _GROUNDS_FOR_A_LOSS if rival and rival.accuracy != chosen.accuracy else _GROUNDS
    named = rival and (rival.model if rival in choice.trade_offs.values() else _described(rival))
    yield _(grounds[choice.ground], rival=named, margin=100 * options.margin)
    if len(ranked) > 1 and not choice.p_values and min(model.accuracy for model in ranked) >= CEILING:
        yield _("All models are at the ceiling: it takes harder questions to tell them apart.")
    elif chosen.accuracy < 0.5:
        yield _("It still gets most answers wrong.")
    offers = choice.trade_offs
    if len(offers) == 2 and offers["cheaper"] is offers["faster"]:
        offers = {"both": offers["cheaper"]}
    for gain, other in offers.items():
        yield _(_TRADE_OFFS[gain], rival=_described(other), model=_described(chosen))
    if barred := [model for model in ranked if model.accuracy > chosen.accuracy and missed_limits(model, options)]:
        yield _("{rival} scores higher but misses the limits.", rival=_described(barred[0]))


def _failure_rate(model: Model) -> float:
    return float(model.failed / (model.total + model.errors - model.not_asked))


def _described(model: Model) -> str:
    figures = [_("{right}/{graded} right", right=model.score, graded=model.total)]
    figures += [seconds(model.latency_median_s)] * bool(model.timed)
    if pd.notna(model.cost_per_1000):
        cost = money(model.cost_per_1000, model.currency)
        figures.append(_("{cost} for 1,000", cost=cost) if model.cost_per_1000 else cost)
    return f"{model.model} ({_(', ').join(figures)})"


def differences(run: Run, rows: pd.DataFrame) -> Iterator[str]:
    """A lead may come from a setting, and not from the model."""
    ids = rows[~rows["imported"]].groupby("model", sort=False)["contender"].first()
    contenders = [run.contenders[id_].contender for id_ in ids]
    if len(wordings := rows["prompt"].dropna().unique()) > 1:
        yield _("The rows differ in more than the model, by their wording: {names}.", names=listed(wordings))
    for setting, sentence in _SETTINGS.items():
        values = (shown_extra(own.extra) if setting == "extra" else getattr(own, setting) for own in contenders)
        users = pd.Series(gists(as_text(value) if value else "" for value in values), ids.index)
        said = [
            _("“{value}” for {models}", value=clipped(text, 100), models=listed(users.index[users == text], 3))
            if text
            else _("none for {models}", models=listed(users.index[users == text], 3))
            for text in users.unique()
        ]
        if len(said) > 1:
            yield _(sentence, values=_("; ").join(said))
    if repeated := rows["id"].nunique() - rows["case"].nunique():
        yield ngettext(
            "{count:,} question is the same as another, and counts once with it.",
            "{count:,} questions are the same as others, and count once with them.",
            repeated,
        )


def provisional(choice: Choice | None, ranking: pd.DataFrame, rows: pd.DataFrame) -> Iterator[str]:
    if choice and (model := choice.model).failed:
        share = percent(_failure_rate(model))
        yield _("{model} failed {share} of the time, and its score leaves that out.", model=model.model, share=share)
    if len(short := ranking.loc[ranking["incomplete"], "model"]):
        yield _("This is provisional: the run is incomplete for {models}.", models=listed(short, 5))
    if len(capped := rows.loc[rows["cut_by"] == "server", "model"].unique()):
        yield _(
            "This is provisional: the server's own cap cut answers of {models}. "
            "Set max_tokens higher, and measure again.",
            models=listed(capped, 5),
        )


def falls(baseline: Baseline | None, max_drop: float | None) -> Iterator[str]:
    if baseline is None:
        return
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


def silent(run: Run, rows: pd.DataFrame) -> Iterator[str]:
    for row in each_row(rows.sort_values("status", kind="stable").drop_duplicates("name")):
        cause = clipped(run.contenders[row.contender].stopped or row.reason, 300)
        yield _("{model} never answered, and is not ranked. {cause}", model=row.name, cause=cause)


def notes(model: Model, options: ReportOptions) -> str:
    """What a reader must know beside a score."""
    ungraded = model.errors - model.failed - model.not_asked
    counts: list[Any] = [
        model.failed and _("failed {share} of the time", share=percent(_failure_rate(model))),
        model.not_asked and ngettext("{count:,} not asked yet", "{count:,} not asked yet", model.not_asked),
        ungraded and _("{count:,} without a verdict", count=ungraded),
        model.truncated and ngettext("{count:,} cut off", "{count:,} cut off", model.truncated),
        model.refused and ngettext("{count:,} refused", "{count:,} refused", model.refused),
        model.doubtful and ngettext("{count:,} doubtful verdict", "{count:,} doubtful verdicts", model.doubtful),
        model.cost_estimated and _("the cost is an estimate"),
        model.imported and _("imported answers"),
    ]
    standing = [_(_LIMITS[name][1]) for name in missed_limits(model, options)] if model.ranked else [_("not ranked")]
    departures = [clipped(part, 120) for part in model.departures.split("; ")]
    return _("; ").join(filter(None, [*standing, *counts, *departures]))
