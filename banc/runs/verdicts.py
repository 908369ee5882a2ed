"""Gives a stored reply its verdict: by the rule, then the judge, then a person's review."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache

from banc.calls.client import UNCHECKED
from banc.calls.reply import Reply
from banc.calls.request import Contender
from banc.errors import BancError
from banc.files import digest
from banc.grading.abstention import is_abstention
from banc.grading.grader import grade
from banc.grading.registry import rule_for
from banc.grading.rule import Rule, Verdict, failure
from banc.grading.tools import calls_text
from banc.grading.typography import folded
from banc.message import _, joined
from banc.project import Project
from banc.question import Question
from banc.runs.jsonl import Record
from banc.runs.judging import Judge, Ungraded, doubt_as_question
from banc.runs.reviews import review_key

_CACHED_VERDICTS = 100_000


@dataclass(frozen=True, eq=False)
class Case:
    """A question, with what all its answers share. Two are equal when they grade alike, so verdicts can be kept."""

    question: Question
    rule: Rule
    version: str
    first_id: str  # among the questions that ask and expect the same
    declining_words: frozenset[str]  # that the `abstention` questions of its list impose

    def __hash__(self) -> int:
        return hash(self.version)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Case) and self._traits == other._traits

    @property
    def _traits(self) -> object:
        question = self.question
        return self.version, self.rule.grade, question.choix, question.database and question.database.path


class Cases:
    """Finds the Case of each question, and loads each rule once."""

    def __init__(self, project: Project, lists: list[list[Question]]) -> None:
        distinct = list({id(questions): questions for questions in lists}.values())  # rows share their file's list
        types = {question.type for questions in distinct for question in questions}
        rules = {name: rule_for(name, project) for name in types}
        self._by_identity = {id(case.question): case for questions in distinct for case in _cases(questions, rules)}

    def of(self, question: Question) -> Case:
        return self._by_identity[id(question)]


def _cases(questions: list[Question], rules: dict[str, Rule]) -> list[Case]:
    anyone = Contender("", "", "")
    asked = defaultdict(list)  # by id, in each wording
    for question in questions:
        asked[question.id].append(digest(anyone.request(question).key, question.attendu))
    first_ids: dict[tuple[str, ...], str] = {}
    imposed = (question.attendu for question in questions if question.type == "abstention")
    declining_words = frozenset(_bare(word) for word in imposed if isinstance(word, str))
    cases = []
    for question in questions:
        stated_labels = None if question.choix_implied else question.choix
        version = digest(review_key(question, ""), stated_labels, question.schema)[:12]
        first_id = first_ids.setdefault(tuple(asked[question.id]), question.id)
        cases.append(Case(question, rules[question.type], version, first_id, declining_words))
    return cases


def _bare(text: str) -> str:
    return folded(text).strip(" .!*")


def answer_text(reply: Reply) -> str:
    return f"{reply.text}\n{calls_text(reply.tool_calls)}".strip() if reply.tool_calls else reply.text


def verdict_columns(case: Case, reply: Reply | None, judge: Judge | None, reviews: dict[str, Record]) -> Record:
    """Gives the columns of the results that say whether this reply is right. With no reply, it has not been asked."""
    verdict, is_judged = _automatic_verdict(case, reply, judge), case.rule.needs_judge
    if reply and isinstance(verdict, Verdict):
        settled = _settled(case, reply, verdict, judge) if judge and verdict.doubtful else None
        verdict, is_judged = _with_reserves(settled or verdict, reply), is_judged or bool(settled)
        if case.declining_words and not verdict.ok and _bare(reply.text) in case.declining_words:
            verdict = replace(verdict, abstained=True)
    if isinstance(verdict, Ungraded):
        columns: Record = {"reason": verdict.reason, "ungraded": verdict.code, "parts": {}, "picked": ()}
    else:
        columns = vars(verdict) | {"parts": dict(verdict.parts)}
    columns.update(automatic_ok=columns.get("ok"), automatic_reason=columns["reason"], note="", judged=is_judged)
    if reviews and reply and reply.is_answer and reply.status != "refused":
        review = reviews.get(review_key(case.question, answer_text(reply)))
        if review and review["ok"] is not None:  # else it was withdrawn
            columns |= _reviewed(columns, review["ok"], review["note"])
    return columns


def for_the_judge(case: Case, reply: Reply, with_doubts: bool) -> tuple[Question, str] | None:
    """Gives the question and the text that a judge is to read for this reply, or None if it needs no judge."""
    if not reply.is_answer or reply.status == "refused":
        return None
    if case.rule.needs_judge:
        return (case.question, reply.text) if reply.text else None
    verdict = _automatic_verdict(case, reply, None) if with_doubts else None
    if isinstance(verdict, Verdict) and verdict.doubtful:
        return doubt_as_question(case.question, case.rule), answer_text(reply)
    return None


def _automatic_verdict(case: Case, reply: Reply | None, judge: Judge | None) -> Verdict | Ungraded:
    if reply is None:
        return Ungraded("not_asked", _("Not asked yet."))
    if reply.status == "error":
        return Ungraded("error", reply.fault.message if reply.fault else "")
    if not reply.is_answer:
        return Ungraded("budget", _("The budget ran out during this answer. A rerun asks it again."))
    if reply.status == "refused":
        is_expected = case.question.type == "abstention"
        return Verdict(is_expected, abstained=True, reason=_("The model or its filter declined."))
    if reply.status == "truncated" and not (reply.text or reply.tool_calls):
        return failure(_("Cut off before any answer came."))
    if not case.rule.needs_judge:
        return _graded(case, reply.text, tuple((call["name"], call["arguments"]) for call in reply.tool_calls))
    if not reply.text:
        return failure(_("The answer is empty."))
    verdict = judge.verdict(case.question, reply.text) if judge else Ungraded.not_judged()
    if isinstance(verdict, Ungraded):
        return verdict
    return replace(verdict, abstained=is_abstention(reply.text, case.question))


@lru_cache(maxsize=_CACHED_VERDICTS)  # running the cells again would take four times as long
def _graded(case: Case, text: str, calls: tuple[tuple[str, str], ...]) -> Verdict | Ungraded:
    try:
        named = [{"name": name, "arguments": arguments} for name, arguments in calls]
        return grade(case.question, text, named, case.rule)
    except BancError as fault:
        return Ungraded("question_fault", str(fault))


def _settled(case: Case, reply: Reply, doubt: Verdict, judge: Judge) -> Verdict | None:
    """Gives the judge's verdict in place of a rule's doubtful one, if the judge has given one."""
    judged = judge.verdict(doubt_as_question(case.question, case.rule), answer_text(reply))
    if isinstance(judged, Ungraded):
        return None
    if judged.ok == doubt.ok:
        return replace(doubt, doubtful=False, reason=joined([doubt.reason, _("The judge agrees.")]))
    reason = joined([_("The judge overturned the rule's doubtful verdict."), "" if judged.ok else judged.reason])
    has_declined = judged.ok and case.question.type == "abstention"
    return Verdict(judged.ok, found=doubt.found, format_ok=False, reason=reason, abstained=has_declined)


def _with_reserves(verdict: Verdict, reply: Reply) -> Verdict:
    """Casts doubt on the verdict when the answer or its prompt may not be whole."""
    if reply.status == "truncated" and (reply.text or reply.tool_calls):
        return replace(verdict, format_ok=False, doubtful=True, reason=joined([_("Cut off."), verdict.reason]))
    return replace(verdict, doubtful=True) if UNCHECKED in reply.departures else verdict


def _reviewed(columns: Record, ok: bool, note: str) -> Record:
    why = columns["reason"]
    if ok != columns["automatic_ok"]:
        why = _("The automatic verdict said: {reason}", reason=why)
    return {
        "ok": ok,
        "format_ok": ok and columns.get("format_ok", False),
        "doubtful": False,
        "reviewed": True,
        "reason": joined([_("Reviewed as right.") if ok else _("Reviewed as wrong."), note or why]),
        "note": note,
    }
