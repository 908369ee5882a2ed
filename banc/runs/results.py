"""Answers are stored, verdicts are computed: rows and questions in, a graded table out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import pandas as pd

from banc.calls import protocol
from banc.calls.client import UNCHECKED
from banc.calls.cost import repriced
from banc.calls.models import current_price
from banc.calls.reply import Reply
from banc.calls.request import Contender
from banc.errors import BancError
from banc.files import digest
from banc.grading.grader import calls_text, grade
from banc.grading.registry import rule_for
from banc.grading.rule import Rule, Verdict, failure
from banc.language import _, current_language
from banc.question import Question
from banc.runs.journal import Answer
from banc.runs.jsonl import Record
from banc.runs.judging import Judge, Ungraded
from banc.runs.reviews import review_key
from banc.runs.rows import Row
from banc.stats import timed

_TIMINGS = ["latency_s", "ttft_s", "first_answer_s", "tokens_per_s"]
_MEASURES = [*_TIMINGS, "input_tokens", "cached_tokens", "output_tokens", "cost"]
COLUMNS = [
    *("model", "id", "categorie", "question", "type", "attendu", "repeat", "status", "answer"),
    *("ok", "found", "format_ok", "doubtful", "reason", "value", *_MEASURES, "currency", "measured_at"),
    *("document", "reasoning", "served_model", "departures", "attempts", "reviewed"),
    *("automatic_ok", "automatic_reason", "note", "parts", "tool_calls", "judged", "ungraded", "cut_by"),
    *("alone", "cost_estimated", "name", "prompt", "contender", "case", "version"),
    *("abstained", "picked", "timed", "imported"),
]
OWN_SUFFIX = "_table"
_DTYPES = (
    dict.fromkeys(("ok", "found", "format_ok", "automatic_ok"), "boolean")
    | dict.fromkeys(("doubtful", "reviewed", "judged", "alone", "cost_estimated", "abstained", "imported"), "bool")
    | dict.fromkeys(_MEASURES, "float64")
)
_CUTS = {"time limit": "time", "size limit": "size", "loop": "loop", "budget": "budget"}
_NOT_ASKED = {"status": "missing", "answer": "", "reasoning": "", "attempts": 0, "tool_calls": []}
_CACHED_VERDICTS = 100_000


@dataclass(frozen=True)
class Grading:
    """All that decides a verdict, besides the question and the answer."""

    judge: Judge | None
    reviews: dict[str, Record]
    crowded: set[int]


@dataclass(frozen=True, eq=False)
class _Case:
    """A question, with what all its rows share. Two are equal when they grade alike, so that verdicts can be kept."""

    question: Question
    rule: Rule
    version: str
    columns: Record

    def __hash__(self) -> int:
        return hash(self.version)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Case) and (self.version, self.rule.grade) == (other.version, other.rule.grade)


def results_table(rows: Iterable[Row], questions: list[Question], grading: Grading) -> pd.DataFrame:
    cases = _cases(questions)
    names = [*COLUMNS, *dict.fromkeys(_own_name(name) for question in questions for name in question.columns)]
    lines = [list(map(line.get, names)) for row in rows for line in _lines(row, cases, grading)]
    table = pd.DataFrame(lines, columns=names).astype(_DTYPES)
    table["timed"] = table.index.isin(timed(table.drop(columns="timed")).index)
    return table.assign(measured_at=pd.to_datetime(table["measured_at"], utc=True).dt.as_unit("us"))


def answer_text(reply: Reply) -> str:
    return f"{reply.text}\n{calls_text(reply.tool_calls)}".strip() if reply.tool_calls else reply.text


def _cases(questions: list[Question]) -> dict[tuple[str | None, str], _Case]:
    rules = {name: rule_for(name) for name in {question.type for question in questions}}
    asked, anyone = defaultdict(list), Contender("", "", "")
    for question in questions:
        asked[question.id].append(digest(anyone.request(question).key, question.attendu))
    first_ids: dict[tuple[str, ...], str] = {}
    cases = {}
    for question in questions:
        choices = None if question.choix_implied else question.choix  # implied ones only repeat the prompt
        version = digest(review_key(question, ""), choices, question.schema)[:12]
        columns = {name: getattr(question, name) for name in ("id", "categorie", "question", "type", "attendu")}
        columns |= {_own_name(name): value for name, value in question.columns.items()}
        columns |= {
            "document": ", ".join(question.document) if isinstance(question.document, list) else question.document,
            "case": first_ids.setdefault(tuple(asked[question.id]), question.id),
            "version": version,
            "judged": rules[question.type].needs_judge,
        }
        cases[question.prompt, question.id] = _Case(question, rules[question.type], version, columns)
    return cases


def _own_name(name: str) -> str:
    return name + OWN_SUFFIX if name in COLUMNS else name


def _lines(row: Row, cases: dict[tuple[str | None, str], _Case], grading: Grading) -> Iterator[Record]:
    contender, price = row.contender, current_price(row.contender)
    about: Record = {"model": row.label, "name": row.name, "prompt": contender.prompt, "contender": row.id}
    about["imported"] = contender.is_imported

    @lru_cache
    def notes(codes: tuple[str, ...], served_model: str | None) -> str:
        return "; ".join(protocol.describe(contender, list(codes), served_model))

    for repeat, request, answer in row.slots:
        assert request.question
        case = cases[contender.prompt, request.question.id]
        if answer is None:
            facts = _NOT_ASKED | {"departures": notes((), None)}
        else:
            reply = repriced(contender, request, answer.reply, price)
            if reply.price and reply.price not in row.prices:
                row.prices.append(reply.price)
            facts = _facts(answer, reply, grading) | {"departures": notes(tuple(reply.departures), reply.served_model)}
        yield facts | about | case.columns | _verdict_columns(case, answer, grading) | {"repeat": repeat}


def _facts(answer: Answer, reply: Reply, grading: Grading) -> Record:
    facts = vars(reply) | {"answer": answer_text(reply), "alone": reply.alone and id(answer) not in grading.crowded}
    if reply.status == "error":
        return facts | dict.fromkeys(_MEASURES)
    facts["measured_at"] = answer.at
    if reply.status == "truncated":
        cap = answer.contender.max_tokens or any(name.startswith("max_") for name in answer.contender.extra)
        facts["cut_by"] = _CUTS.get(reply.finish_reason or "", "max_tokens" if cap else "server")
    return facts if reply.is_answer else facts | dict.fromkeys(_TIMINGS)


def _verdict_columns(case: _Case, answer: Answer | None, grading: Grading) -> Record:
    verdict = _automatic_verdict(case, answer, grading.judge)
    if isinstance(verdict, Ungraded):
        columns: Record = {"reason": verdict.reason, "ungraded": verdict.code, "parts": {}, "picked": ()}
    else:
        columns = vars(verdict) | {"parts": dict(verdict.parts)}
    columns |= {"automatic_ok": columns.get("ok"), "automatic_reason": columns["reason"], "note": ""}
    if not (grading.reviews and answer and answer.reply.is_answer and answer.reply.status != "refused"):
        return columns
    review = grading.reviews.get(review_key(case.question, answer_text(answer.reply)))
    if review and review["ok"] is not None:  # else it was withdrawn
        ok, note = review["ok"], review["note"]
        reason = f"{_('Reviewed as right.') if ok else _('Reviewed as wrong.')} {note}".strip()
        format_ok = ok and columns.get("format_ok", False)
        columns |= {"ok": ok, "format_ok": format_ok, "doubtful": False, "reviewed": True, "reason": reason}
        columns["note"] = note
    return columns


def _automatic_verdict(case: _Case, answer: Answer | None, judge: Judge | None) -> Verdict | Ungraded:
    if answer is None:
        return Ungraded("not_asked", _("Not asked yet."))
    reply = answer.reply
    if reply.status == "error":
        return Ungraded("error", str(reply.fault))
    if not reply.is_answer:
        return Ungraded("budget", _("The budget ran out during this answer. A rerun asks it again."))
    if reply.status == "refused":
        return Verdict(
            case.question.type == "abstention", abstained=True, reason=_("The model or its filter declined.")
        )
    if reply.status == "truncated" and not (reply.text or reply.tool_calls):
        return failure(_("Cut off before any answer came."))
    if not case.rule.needs_judge:
        calls = tuple((call["name"], call["arguments"]) for call in reply.tool_calls)
        verdict = _graded(case, reply.text, calls, current_language())
    elif not reply.text:
        verdict = failure(_("The answer is empty."))
    else:
        verdict = judge.verdict(case.question, reply.text) if judge else Ungraded.not_judged()
    if isinstance(verdict, Verdict) and reply.status == "truncated":
        return replace(verdict, format_ok=False, doubtful=True, reason=f"{_('Cut off.')} {verdict.reason}")
    if isinstance(verdict, Verdict) and UNCHECKED in reply.departures:
        return replace(verdict, doubtful=True)
    return verdict


@lru_cache(maxsize=_CACHED_VERDICTS)
def _graded(case: _Case, text: str, calls: tuple[tuple[str, Any], ...], language: str) -> Verdict | Ungraded:
    """Kept, so that an answer is graded once however often the cells are run."""
    try:
        return grade(case.question, text, [{"name": name, "arguments": arguments} for name, arguments in calls])
    except BancError as fault:
        return Ungraded("question_fault", f"{_('The question is at fault.')} {fault}")
