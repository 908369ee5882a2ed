"""The words of the first screen: which model is recommended, its figures, and why."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from banc.message import clipped
from banc.report.language import Language
from banc.runs.choice import Choice
from banc.runs.decision import Decision
from banc.runs.ranking import missed_limits
from banc.stats import each_row, label_hits, scores

_LIMITS = {  # messages
    "min_accuracy": "a score of at least {limit:g} %",
    "max_latency_s": "a usual wait of at most {limit:g} s",
    "max_p95_s": "95 answers in 100 within {limit:g} s",
    "max_cost": "a cost of at most {limit:g}{currency} for 1,000 questions",
}
_GROUNDS = {  # messages
    "proven": "Its lead is proven: chance does not explain it. The closest candidate is {rival}.",
    "observed": "Its lead over {rival} is only observed, not proven: on these questions, it could be chance.",
    "unpaired": "It shares no question's id with {rival}, so no lead can be proven: state the ids, and measure again.",
    "shared": "It beats {rival} on the questions that both were graded on.",
    "open": "{rival} does at least as well on the questions that both were graded on, and may yet overtake it.",
    "equal": "It has the same score as {rival}, and no known gap in cost or clear gap in speed sets them apart.",
    "steadier": "It has the same score as {rival}, which had to be asked again more than 1 time in 20.",
    "cheaper": "It has the same score as {rival}, and is cheaper. No lead in quality is proven.",
    "faster": "It has the same score as {rival}, and is clearly faster. No lead in quality is proven.",
}
_GROUNDS_FOR_A_LOSS = {  # messages
    "cheaper": "It is cheaper than {rival}, and as good: a loss of more than {margin:g} in 100 is ruled out.",
    "faster": "It is faster than {rival}, and as good: a loss of more than {margin:g} in 100 is ruled out.",
}


class Fact(NamedTuple):
    title: str
    value: str
    detail: str


def origin(decision: Decision, language: Language) -> str:
    """Names the run, its questions and its dates."""
    tr, rows = language.tr, decision.rows
    count, distinct = rows["id"].nunique(), rows["case"].nunique()
    first, last = language.day(rows["measured_at"].min()), language.day(rows["measured_at"].max())
    dates = last if first == last else tr("{first} to {last}", first=first, last=last)
    sentences = [
        language.translated(decision.run.origin),
        tr(
            "{count:,} question; measured: {dates}.",
            "{count:,} questions; measured: {dates}.",
            count=count,
            dates=dates,
        ),
    ]
    if distinct < count:
        sentences.append(tr("Identical questions count once, which leaves {count:,}.", count=distinct))
    return " ".join(sentences)


def headline(decision: Decision, language: Language) -> str:
    tr, best = language.tr, each_row(decision.ranking)[0]
    if not decision.ranking["ranked"].any():
        return tr("No model can be recommended: no answer was graded.")
    if not decision.limits_met:
        return tr("No model meets the limits.")
    if len(decision.ranking) == 1:
        return tr("{model} scores {right}/{graded}.", model=best.model, right=best.score, graded=best.total)
    if decision.model:
        return tr("The recommended model is {model}.", model=decision.model)
    return tr("No model can be recommended.")


# The figures of the recommended model


def facts(decision: Decision, language: Language) -> Iterator[Fact]:
    if not decision.model:
        return
    model, rows = each_row(decision.ranking)[0], decision.rows[decision.rows["model"] == decision.model]
    yield _errors(model, rows, language)
    if model.unanswerable:
        yield _inventions(model, rows[rows["type"] == "abstention"], language)
    yield _wait(model, language)
    yield _cost(model, language)
    yield from _weakest_spots(decision, rows, language)


def _errors(model: Any, rows: pd.DataFrame, language: Language) -> Fact:
    errors = round(100 * (1 - model.accuracy), 9)
    written = language.format_field(errors, ".2g") if errors < 10 else language.number(errors)
    wrong, low, high = model.total - model.score, 1 - model.accuracy_high, 1 - model.accuracy_low
    details = _rate_details(wrong, model.total, low, high, rows, language)
    return Fact(language.tr("Errors in 100"), written, language.tr("; ").join(details))


def _inventions(model: Any, rows: pd.DataFrame, language: Language) -> Fact:
    tr = language.tr
    details = _rate_details(
        model.invented, model.unanswerable, model.invention_low, model.invention_high, rows, language
    )
    if model.invention_doubts:
        details.append(tr("{count:,} doubtful verdict", "{count:,} doubtful verdicts", count=model.invention_doubts))
    return Fact(tr("Invention rate"), language.percent(model.invention_rate), tr("; ").join(details))


def _rate_details(count: int, total: int, low: float, high: float, rows: pd.DataFrame, language: Language) -> list[str]:
    """Gives what stands under a rate: its count, its interval, and the answers that it leaves out."""
    tr, ungraded = language.tr, int(rows["ok"].isna().sum())
    details = [
        tr("{count:,} of {total:,}", count=count, total=total),
        tr("likely {low} to {high} %", low=language.in_100(low), high=language.in_100(high)),
    ]
    if ungraded:
        details.append(tr("left out, with no verdict: {count:,} of {total:,}", count=ungraded, total=len(rows)))
    return details


def _wait(model: Any, language: Language) -> Fact:
    tr, details = language.tr, []
    if model.timed:
        details.append(tr("95 answers in 100 within {wait}", wait=language.seconds(model.latency_p95_s)))
        details.append(tr("{count:,} timed", "{count:,} timed", count=model.timed))
    if model.timed and model.sampled > model.timed:
        details.append(tr("{count:,} left out", "{count:,} left out", count=model.sampled - model.timed))
    title = tr("Declared wait") if model.imported else tr("Usual wait")
    return Fact(title, language.seconds(model.latency_median_s), tr("; ").join(details) or tr("not timed"))


def _cost(model: Any, language: Language) -> Fact:
    tr = language.tr
    if pd.isna(model.cost_per_1000):
        basis = tr("no price known")
    elif model.imported:
        basis = tr("as declared")
    elif model.cost_per_1000 == 0:
        basis = tr("hardware not counted")
    else:
        basis = tr("an estimate") if model.cost_estimated else tr("from the tokens used")
    return Fact(tr("Cost of 1,000 questions"), language.money(model.cost_per_1000, model.currency), basis)


def _weakest_spots(decision: Decision, rows: pd.DataFrame, language: Language) -> Iterator[Fact]:
    """Gives the model's weakest label, then its weakest group unless that says the same."""
    tr, by, label = language.tr, decision.options.by, None
    if decision.labels:
        picks = pd.concat(decision.labels)
        hits = label_hits(picks[picks["model"] == decision.model], "expected", "picked")
        label = _weakest(tr("Weakest label"), hits, "label", language)
    title = tr("Weakest category") if by == "categorie" else tr("Weakest group ({by})", by=by)
    group = _weakest(title, rows, "group", language)
    if label:
        yield label
    if group and not (label and label.value == group.value):
        yield group


def _weakest(title: str, rows: pd.DataFrame, column: str, language: Language) -> Fact | None:
    """Names the value of this column that fares worst, and those that tie with it. Gives None if all fare alike."""
    tr = language.tr
    table = scores(rows, [column]).dropna().sort_values(["accuracy", "total"], ascending=[True, False])
    if table["accuracy"].nunique() < 2:
        return None
    worst = each_row(table[table["accuracy"] == table["accuracy"].min()])
    name, *tied = (clipped(each.Index, 60) or tr("(empty)") for each in worst)
    details = [tr("{right}/{graded} right", right=worst[0].score, graded=worst[0].total)]
    if tied:
        details.append(tr("tied with {others}", others=language.listed(tied, 3)))
    return Fact(title, name, tr("; ").join(details))


# Why it is recommended


def limits(decision: Decision, language: Language) -> str:
    currencies = [model.currency for model in decision.candidates if model.currency]  # with max_cost, all are alike
    currency = f" {language.symbol(currencies[0])}" if currencies else ""
    stated = {name: getattr(decision.options, name) for name in _LIMITS}
    return ", ".join(
        language.tr(_LIMITS[name], limit=100 * limit if name == "min_accuracy" else limit, currency=currency)
        for name, limit in stated.items()
        if limit is not None
    )


def reasons(decision: Decision, language: Language) -> Iterator[str]:
    tr, choice, options = language.tr, decision.choice, decision.options
    stated = limits(decision, language)
    if stated:
        yield tr("The limits are {limits}.", limits=stated)
    if choice and options.min_accuracy is not None and choice.chosen.strict_accuracy_low < options.min_accuracy:
        yield tr(
            "Its score meets the limit on these questions, but on others of the same kind "
            "it could be as low as {low:%}.",
            low=choice.chosen.strict_accuracy_low,
        )
    if len(decision.ranking) == 1:
        return
    if choice is None:
        if decision.limits_met:
            yield tr("No candidate scores above 10 %: check the questions, or try other models.")
        return

    ranked = [model for model in decision.candidates if model.is_ranked]
    yield from _grounds(decision, choice, language)
    if len(ranked) > 1 and all(model.accuracy == 1 for model in ranked):
        yield tr("No model made a mistake: it takes harder questions to tell them apart.")
    if choice.chosen.accuracy < 0.5:
        yield tr("It still gets most answers wrong.")
    yield from _trade_offs(choice, language)
    barred = [model for model in ranked if model.accuracy > choice.chosen.accuracy and missed_limits(model, options)]
    if barred:
        yield tr("{rival} scores higher but misses the limits.", rival=barred[0].name)


def _grounds(decision: Decision, choice: Choice, language: Language) -> Iterator[str]:
    tr, chosen, rival = language.tr, choice.chosen, choice.rival
    others = [model for model in decision.candidates if model is not chosen and model.is_ranked]
    if not others:
        yield tr("The other models were graded on too few questions to be compared with it.")
    elif not rival:
        yield tr("It is the only model that meets the limits.")
    if not rival:
        return
    grounds = _GROUNDS if rival.accuracy == chosen.accuracy else _GROUNDS | _GROUNDS_FOR_A_LOSS
    yield tr(grounds[choice.ground], rival=rival.name, margin=100 * decision.options.margin)

    # A lead over its own other wording says nothing of which model to buy.
    foreign = [
        model for model in others if model.source != chosen.source and not missed_limits(model, decision.options)
    ]
    if rival.source == chosen.source and foreign:
        if choice.p_values:
            yield tr("Both are the same model. Its lead over the other models is proven.")
        else:
            yield tr(
                "Both are the same model. Its lead over the other models is not proven: the closest is {rival}.",
                rival=foreign[0].name,
            )


def _trade_offs(choice: Choice, language: Language) -> Iterator[str]:
    tr, cheaper, faster = language.tr, choice.cheaper, choice.faster
    if cheaper and cheaper is faster:
        yield tr("Worth a thought: {rival} is cheaper and faster, and its score is close.", rival=cheaper.name)
        return
    if cheaper:
        yield tr("Worth a thought: {rival} is cheaper, and its score is close.", rival=cheaper.name)
    if faster:
        yield tr("Worth a thought: {rival} is faster, and its score is close.", rival=faster.name)
