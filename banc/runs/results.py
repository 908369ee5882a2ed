"""Opens a run as a graded table. Answers are stored, and verdicts are computed."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from banc.calls import protocol
from banc.calls.client import UNCHECKED
from banc.calls.cost import repriced
from banc.calls.keys import known_keys
from banc.calls.models import current_price
from banc.calls.reply import Reply
from banc.calls.request import Contender, Request
from banc.errors import BancError
from banc.files import PathLike, digest
from banc.garbage import collector_paused
from banc.grading.abstention import is_abstention
from banc.grading.grader import grade
from banc.grading.registry import rule_for
from banc.grading.rule import Rule, Verdict, failure
from banc.grading.tools import calls_text
from banc.language import speaking
from banc.message import _, joined
from banc.options import ReportOptions, refuse_unknown
from banc.project import Project, find_project
from banc.question import Question
from banc.runs.folder import (
    QuestionSet,
    existing_run,
    keep_as_last_used,
    read_questions,
    refuse_other_questions,
    run_questions,
)
from banc.runs.journal import JUDGEMENTS, Journals, read_journals
from banc.runs.jsonl import Record, damage_warnings
from banc.runs.judging import Judge, Ungraded, counting_judge
from banc.runs.reviews import keep_reviews, read_reviews, review_key
from banc.runs.rows import Row, counting_rows, crowded_answers, silent_models, timed_ids
from banc.stats import timed

if TYPE_CHECKING:
    from banc.runs.decision import Decision


class Run:
    """A run's answers, graded. Its sentences are Messages, which a report can translate."""

    @collector_paused()  # grading makes many objects, and nearly all of them last
    def __init__(
        self, project: Project, folder: Path, used: QuestionSet, journals: Journals, rows: dict[str, Row]
    ) -> None:
        judgements = read_journals(folder, JUDGEMENTS)
        judge = counting_judge(judgements)
        marks, damaged_reviews = read_reviews(project, used.questions, folder)
        grader = Grader(project, used.questions, judge, marks)
        crowded = crowded_answers([*journals.by_model.values(), *judgements.by_model.values()])

        self.project = project
        self.folder, self.name, self.questions = folder, project.shown(folder), used.questions
        self.questions_name = project.shown(used.file) if used.file else _("questions given in Python")
        self.uses_copy = bool(used.file and used.is_copy)  # of a file that it no longer follows
        self.origin = _origin(project, folder, used)
        self.contenders = rows  # by the value of the column `contender`
        self.df = results_table([*rows.values()], grader, crowded)
        self.silent = silent_models(journals, list(rows.values()))
        self.judge = judge.summary(project) if judge else None
        self.warnings = damage_warnings(project, journals.damaged | judgements.damaged | damaged_reviews)
        self.reviews = list(grader.used_reviews.values())

    def __repr__(self) -> str:
        return f"<Run: {self.origin}>"

    def decide(self, df: pd.DataFrame | None = None, **options: Any) -> "Decision":
        """Gives the ranking, the choice and the exit status, for these rows and the options of the report."""
        from banc.runs.decision import chosen_rows, decide

        refuse_unknown(options, ReportOptions)
        checked = ReportOptions(**options)
        with speaking(checked.lang):
            return decide(self, chosen_rows(self.df, checked.models) if df is None else df, checked)


def open_run(
    folder: PathLike | None = None,
    questions: Any = None,
    *,
    as_measured: bool = False,
    project: PathLike | Project | None = None,
) -> Run:
    """Grades the stored answers against the questions as they are now, or `as_measured`. Makes no call."""
    project = find_project(project)
    path = existing_run(project, folder, questions)
    used = (
        run_questions(project, path, as_measured=as_measured)
        if questions is None
        else read_questions(project, questions)
    )
    if questions is not None:
        refuse_other_questions(
            project, path, used, "Leave `questions` empty, or name the folder of the run that has them."
        )
    journals = read_journals(path)
    if not (rows := counting_rows(journals, used.questions)):
        silent = [f"{name}: {cause}" for name, cause in silent_models(journals, []).items()]
        causes = [*silent, *damage_warnings(project, journals.damaged)]
        raise BancError(" ".join([f"{project.shown(path)} has nothing to grade, as no model has answered.", *causes]))
    run = Run(project, path, used, journals, rows)
    if not as_measured and (questions is None or used.is_whole_file):
        with suppress(BancError):  # a folder that cannot be written still opens
            keep_reviews(path, run.reviews)
            if used.is_whole_file and any(row.has_answered for row in rows.values()):
                keep_as_last_used(path, used, [row.contender for row in rows.values()])
    return run


def load_results(
    folder: PathLike | None = None, questions: Any = None, *, project: PathLike | None = None
) -> pd.DataFrame:
    """Gives a row for each model, question and repeat, graded against the questions as they are now. Makes no call."""
    run = open_run(folder, questions, project=project)
    for sentence in [run.origin] * run.uses_copy + run.warnings:
        print(sentence)
    return run.df


def _origin(project: Project, folder: Path, used: QuestionSet) -> str:
    """Gives a sentence that names the run, and the questions that it is graded against."""
    if used.file and used.is_whole_file:
        return _("The run {run} is graded against {file}.", run=project.shown(folder), file=project.shown(used.file))
    if not (used.file and used.is_copy):
        return _("The run {run} is graded against questions given in Python.", run=project.shown(folder))
    return _(
        "The run {run} is graded against its own copy of {file}, so later corrections do not count. "
        "To grade against a file, name it in the option `questions` (--questions FILE).",
        run=project.shown(folder),
        file=used.file.name,
    )


# From stored answers to the lines of the table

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
MESSAGE_COLUMNS = ["reason", "automatic_reason", "departures"]
_OWN_SUFFIX = "_table"
_DTYPES = (
    dict.fromkeys(("ok", "found", "format_ok", "automatic_ok"), "boolean")
    | dict.fromkeys(("doubtful", "reviewed", "judged", "alone", "cost_estimated", "abstained"), "bool")
    | dict.fromkeys(("imported", "timed"), "bool")
    | dict.fromkeys(_MEASURES, "float64")
)
_CUTS = {"time limit": "time", "size limit": "size", "loop": "loop", "budget": "budget"}
_NOT_ASKED = {"status": "missing", "answer": "", "reasoning": "", "attempts": 0, "tool_calls": []}
_CACHED_VERDICTS = 100_000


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
        return isinstance(other, _Case) and self._traits == other._traits

    @property
    def _traits(self) -> object:
        question = self.question
        return self.version, self.rule.grade, question.choix, question.database and question.database.path


class Grader:
    """Turns replies into lines of the results, by the rules, the judge and the reviews."""

    def __init__(
        self, project: Project, questions: list[Question], judge: Judge | None, reviews: dict[str, Record]
    ) -> None:
        self.used_reviews: dict[str, Record] = {}
        self._cases, self._judge, self._reviews = _cases(project, questions), judge, reviews
        self.project, self._keys = project, list(known_keys(project).values())
        self._columns = result_columns(questions)
        self._notes: dict[object, str] = {}

    def line(self, contender: Contender, request: Request, reply: Reply | None) -> Record:
        """Gives the columns of one request. With no reply, it has not been asked."""
        assert request.question
        case = self._cases[contender.prompt, request.question.id]
        codes, served_model = (reply.departures, reply.served_model) if reply else ([], None)
        if (key := (id(contender), served_model, *codes)) not in self._notes:
            self._notes[key] = joined(protocol.describe(contender, codes, served_model, self._keys), "; ")
        facts = _reply_columns(contender, reply) if reply else _NOT_ASKED
        return facts | case.columns | self._verdict_columns(case, reply) | {"departures": self._notes[key]}

    def table(self, lines: Iterable[Record]) -> pd.DataFrame:
        lines = list(lines)
        table = pd.DataFrame([list(map(line.get, self._columns)) for line in lines], columns=self._columns)
        for name in MESSAGE_COLUMNS:  # pandas' own type for texts would make plain ones of them
            table[name] = pd.Series([line[name] for line in lines], dtype=object)
        dates = pd.to_datetime(table["measured_at"], utc=True).dt.as_unit("us")
        return table.astype(_DTYPES).assign(measured_at=dates)

    def _verdict_columns(self, case: _Case, reply: Reply | None) -> Record:
        verdict = _automatic_verdict(case, reply, self._judge)
        if isinstance(verdict, Ungraded):
            columns: Record = {"reason": verdict.reason, "ungraded": verdict.code, "parts": {}, "picked": ()}
        else:
            columns = vars(verdict) | {"parts": dict(verdict.parts)}
        columns |= {"automatic_ok": columns.get("ok"), "automatic_reason": columns["reason"], "note": ""}
        if not (self._reviews and reply and reply.is_answer and reply.status != "refused"):
            return columns
        if not (review := self._reviews.get(review_key(case.question, answer_text(reply)))):
            return columns
        self.used_reviews[review["key"]] = review
        ok, note = review["ok"], review["note"]
        if ok is None:  # it was withdrawn
            return columns
        is_overruled = ok != columns["automatic_ok"]
        why = note or (
            _("The automatic verdict said: {reason}", reason=columns["reason"]) if is_overruled else columns["reason"]
        )
        return columns | {
            "ok": ok,
            "format_ok": ok and columns.get("format_ok", False),
            "doubtful": False,
            "reviewed": True,
            "reason": joined([_("Reviewed as right.") if ok else _("Reviewed as wrong."), why]),
            "note": note,
        }


def results_table(rows: list[Row], grader: Grader, crowded: set[int]) -> pd.DataFrame:
    """Gives a line for each row, question and repeat. `crowded` holds the answers that shared their server."""
    is_sampled = any(answer and answer.is_sampled for row in rows for _repeat, _request, answer in row.slots)
    table = grader.table(line for row in rows for line in _lines(row, grader, crowded, is_sampled))
    table["timed"] &= table.index.isin(timed(table.drop(columns="timed")).index)
    return table


def result_columns(questions: list[Question]) -> list[str]:
    """Gives banc's columns, then the analyst's own."""
    return [*COLUMNS, *dict.fromkeys(_own_name(name) for question in questions for name in question.columns)]


def check_grouping(by: str, columns: Collection[object]) -> None:
    if by not in columns:
        raise BancError(f"by: there is no column {by!r}. The columns are {', '.join(map(str, columns))}.")


def answer_text(reply: Reply) -> str:
    return f"{reply.text}\n{calls_text(reply.tool_calls)}".strip() if reply.tool_calls else reply.text


def _cases(project: Project, questions: list[Question]) -> dict[tuple[str | None, str], _Case]:
    rules = {name: rule_for(name, project) for name in {question.type for question in questions}}
    asked, anyone = defaultdict(list), Contender("", "", "")
    for question in questions:
        asked[question.id].append(digest(anyone.request(question).key, question.attendu))
    first_ids: dict[tuple[str, ...], str] = {}
    cases = {}
    for question in questions:
        stated_labels = None if question.choix_implied else question.choix
        version = digest(review_key(question, ""), stated_labels, question.schema)[:12]
        columns = {name: getattr(question, name) for name in ("id", "categorie", "question", "type", "attendu")}
        columns |= {_own_name(name): value for name, value in question.columns.items()}
        columns |= {
            "document": ", ".join(question.document_names) or None,
            "case": first_ids.setdefault(tuple(asked[question.id]), question.id),
            "version": version,
            "judged": rules[question.type].needs_judge,
        }
        cases[question.prompt, question.id] = _Case(question, rules[question.type], version, columns)
    return cases


def _own_name(name: str) -> str:
    return name + _OWN_SUFFIX if name in COLUMNS else name


def _lines(row: Row, grader: Grader, crowded: set[int], is_sampled: bool) -> Iterator[Record]:
    contender, price = row.contender, current_price(grader.project, row.contender)
    about: Record = {"model": row.label, "name": row.name, "prompt": contender.prompt, "contender": row.id}
    about["imported"] = contender.is_imported
    sample = timed_ids(row) if is_sampled else None  # in a run of 0.2.0, all that was asked alone is timed
    for repeat, request, answer in row.slots:
        reply = repriced(contender, request, answer.reply, price) if answer else None
        line = grader.line(contender, request, reply) | about
        line |= {"repeat": repeat, "timed": sample is None or line["id"] in sample}
        if answer and reply and reply.status != "error":
            line |= {"measured_at": answer.at, "alone": reply.alone and id(answer) not in crowded}
            if reply.price and reply.price not in row.prices:
                row.prices.append(reply.price)
        yield line


def _reply_columns(contender: Contender, reply: Reply) -> Record:
    columns = vars(reply) | {"answer": answer_text(reply)}
    if reply.status == "error":
        return columns | dict.fromkeys(_MEASURES)
    if reply.status == "truncated":
        cap = contender.max_tokens or any(name.startswith("max_") for name in contender.extra)
        columns["cut_by"] = _CUTS.get(reply.finish_reason or "", "max_tokens" if cap else "server")
    return columns if reply.is_answer else columns | dict.fromkeys(_TIMINGS)


def _automatic_verdict(case: _Case, reply: Reply | None, judge: Judge | None) -> Verdict | Ungraded:
    if reply is None:
        return Ungraded("not_asked", _("Not asked yet."))
    if reply.status == "error":
        return Ungraded("error", reply.fault.message if reply.fault else "")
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
        verdict = _graded(case, reply.text, calls)
    elif not reply.text:
        verdict = failure(_("The answer is empty."))
    else:
        verdict = judge.verdict(case.question, reply.text) if judge else Ungraded.not_judged()
        if isinstance(verdict, Verdict):
            verdict = replace(verdict, abstained=is_abstention(reply.text, case.question))
    if isinstance(verdict, Verdict) and reply.status == "truncated":
        return replace(verdict, format_ok=False, doubtful=True, reason=joined([_("Cut off."), verdict.reason]))
    if isinstance(verdict, Verdict) and UNCHECKED in reply.departures:
        return replace(verdict, doubtful=True)
    return verdict


@lru_cache(maxsize=_CACHED_VERDICTS)
def _graded(case: _Case, text: str, calls: tuple[tuple[str, Any], ...]) -> Verdict | Ungraded:
    """Grades an answer once, however often the cells are run."""
    try:
        named = [{"name": name, "arguments": arguments} for name, arguments in calls]
        return grade(case.question, text, named, case.rule)
    except BancError as fault:
        return Ungraded("question_fault", str(fault))
