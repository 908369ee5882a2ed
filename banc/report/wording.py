"""Puts a decision in words: its first screen, the notes beside each score, and the cause of its exit status."""

from dataclasses import dataclass, replace

import pandas as pd

from banc.options import ReportOptions
from banc.report import first_screen
from banc.report.cautions import cautions, falls, notes
from banc.report.language import Language, find_language
from banc.runs import decision as typed
from banc.runs.results import Run


@dataclass(frozen=True, repr=False)
class WordedDecision(typed.Decision):
    """A decision in the reader's language. Its `rows` are translated, and its `ranking` has a column of `notes`."""

    language: Language
    origin: str  # the run, the question file and the dates
    headline: str
    facts: list[first_screen.Fact]
    reasons: list[str]
    falls: list[str]  # since the baseline
    warnings: list[str]
    cause: str  # of a status other than 0, in English

    @property
    def paragraphs(self) -> list[str]:
        facts = [self.language.tr("{title}: {value} ({detail}).", **fact._asdict()) for fact in self.facts]
        return [" ".join([self.headline, *facts]), *self.reasons, *self.falls, *self.warnings, self.origin]

    @property
    def text(self) -> str:
        return " ".join(self.paragraphs)

    def __repr__(self) -> str:
        return self.text


def decide(run: Run, df: pd.DataFrame | None, options: ReportOptions) -> WordedDecision:
    """Ranks the models of `df`, or else of the whole run, applies the limits, and makes the choice."""
    language = find_language(options.lang, run.project)
    df = run.df if df is None else df
    decision = typed.decide(run, df.assign(departures=_translated(df["departures"], language)), options)
    rows = decision.rows.assign(
        group=decision.rows["group"].replace("", language.tr("(empty)")),
        **{name: _translated(decision.rows[name], language) for name in ("reason", "automatic_reason")},
    )
    ranking = decision.ranking.copy()
    ranking["notes"] = [
        notes(figures, model, options, language)
        for figures, model in zip(ranking.itertuples(), decision.candidates, strict=True)
    ]
    return WordedDecision(
        **vars(replace(decision, rows=rows, ranking=ranking)),
        language=language,
        origin=first_screen.origin(decision, language),
        headline=first_screen.headline(decision, language),
        facts=list(first_screen.facts(decision, language)),
        reasons=list(first_screen.reasons(decision, language)),
        falls=list(falls(decision, language)),
        warnings=list(cautions(decision, language)),
        cause=_cause(decision),
    )


def _translated(texts: "pd.Series[str]", language: Language) -> "pd.Series[str]":
    texts = texts.astype(object).where(texts.notna(), "")
    return texts.map({text: language.translated(text) for text in set(texts)})


def _cause(decision: typed.Decision) -> str:
    failure, baseline = decision.failure, decision.baseline.name if decision.baseline else ""
    if not failure:
        return ""
    models = ", ".join(failure.models)
    match failure.code:
        case "silent":
            return f"incomplete: {models or 'a model'} gave no answer. {failure.reason}".strip()
        case "ungraded":
            return f"incomplete: some answers of {models} have no verdict. Main reason: {failure.reason}"
        case "limits":
            return f"the gate failed for {models}: it takes {first_screen.limits(decision, Language('en'))}."
        case "fall":
            points = 100 * (decision.options.max_drop or 0)
            return f"the gate failed: {models} fell by more than {points:g} points since {baseline} (max_drop)."
        case "unchecked_fall":
            return (
                f"incomplete: max_drop cannot be checked for {models or 'any model'}, as no unedited question is "
                f"graded both here and in {baseline}. Measure again, name another baseline, or choose --models."
            )
