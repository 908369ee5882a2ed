"""The table of results: a line for each row, question and repeat."""

from collections.abc import Iterator

import pandas as pd

from banc.calls import protocol
from banc.calls.cost import Price, repriced
from banc.calls.keys import known_keys
from banc.calls.reply import Fault, Reply
from banc.calls.request import Contender, Request
from banc.message import joined
from banc.project import Project
from banc.question import Question
from banc.runs.columns import FLAGS, MEASURES, MESSAGE_COLUMNS, TIMINGS, own_name, result_columns
from banc.runs.jsonl import Record
from banc.runs.judging import Judge
from banc.runs.prices import Prices
from banc.runs.rows import Row
from banc.runs.verdicts import Cases, answer_text, verdict_columns
from banc.stats import timed

_DTYPES = (
    dict.fromkeys(("ok", "found", "format_ok", "automatic_ok"), "boolean")
    | dict.fromkeys(FLAGS, "bool")
    | dict.fromkeys(MEASURES, "float64")
)
_CUTS = {"time limit": "time", "size limit": "size", "loop": "loop", "budget": "budget"}
_NOT_ASKED = {"status": "missing", "answer": "", "reasoning": "", "attempts": 0, "tool_calls": []}


class Grader:
    """Turns the replies to some lists of questions into lines of the results."""

    def __init__(
        self, project: Project, lists: list[list[Question]], judge: Judge | None, reviews: dict[str, Record]
    ) -> None:
        self._cases, self._judge, self._reviews = Cases(project, lists), judge, reviews
        self._keys = list(known_keys(project).values())
        self._columns = result_columns([question for questions in lists for question in questions])
        self._departures: dict[object, str] = {}  # thousands of lines share each

    def line(self, contender: Contender, request: Request, reply: Reply | None) -> Record:
        """Gives the columns of one request. With no reply, it has not been asked."""
        question = request.question
        assert question
        case = self._cases.of(question)
        return {
            **(_reply_columns(contender, reply) if reply else _NOT_ASKED),
            **{own_name(name): value for name, value in question.columns.items()},
            **verdict_columns(case, reply, self._judge, self._reviews),
            "id": question.id,
            "categorie": question.categorie,
            "question": question.question,
            "type": question.type,
            "attendu": question.attendu,
            "document": ", ".join(question.document_names) or None,
            "case": case.first_id,
            "version": case.version,
            "departures": self._described(contender, reply),
        }

    def table(self, lines: list[Record]) -> pd.DataFrame:
        table = pd.DataFrame([list(map(line.get, self._columns)) for line in lines], columns=self._columns)
        for name in MESSAGE_COLUMNS:  # pandas' own type for texts would make plain ones of them
            table[name] = pd.Series([line[name] for line in lines], dtype=object)
        dates = pd.to_datetime(table["measured_at"], utc=True).dt.as_unit("us")
        return table.astype(_DTYPES).assign(measured_at=dates)

    def _described(self, contender: Contender, reply: Reply | None) -> str:
        codes, served_model = (reply.departures, reply.served_model) if reply else ([], None)
        key = id(contender), served_model, *codes
        if key not in self._departures:
            self._departures[key] = joined(protocol.describe(contender, codes, served_model, self._keys), "; ")
        return self._departures[key]


def results_table(rows: list[Row], grader: Grader, prices: Prices) -> pd.DataFrame:
    table = grader.table([line for row in rows for line in _lines(row, grader, prices.of(row.contender))])
    usable = timed(table.drop(columns="timed"))  # no failure, refusal or empty reply, and each case once
    table["timed"] = table["sampled"] & table.index.isin(usable.index)
    return table


def _lines(row: Row, grader: Grader, price: Price) -> Iterator[Record]:
    contender, sample = row.contender, row.sample
    about = {"model": row.label, "name": row.name, "prompt": contender.prompt, "contender": row.id}
    sampled = set(sample.timed if sample else (request.key for request in row.requests))
    preselected = sampled.union(sample.extra if sample else [])
    # A part of the sample would not stand for all the questions.
    is_whole = all(answer.reply.alone for answer in map(row.journal.answer, sampled) if answer)
    for repeat, request, answer in row.slots:
        reply = repriced(request, answer.reply, price) if answer else None
        line = grader.line(contender, request, reply)
        is_sampled = repeat == 1 and request.key in sampled
        line.update(about, repeat=repeat, imported=contender.is_imported, sampled=is_sampled)
        line["preselected"] = repeat == 1 and is_whole and request.key in preselected
        if answer and reply and reply.status != "error":
            line["measured_at"] = answer.at
            # An empty reply is always asked twice, so that says nothing more of it.
            line["retried"] = answer.is_second_try or (reply.retries > 0 and not reply.is_empty)
            if reply.price and reply.price not in row.prices:
                row.prices.append(reply.price)
        yield line


def _is_lasting(fault: Fault) -> bool:
    """Whether the model cannot take this very question. One that is rejected has followed a warm-up that was not."""
    return fault.code == "rejected" or (fault.kind == "question" and fault.code not in ("raised", "crashed"))


def _reply_columns(contender: Contender, reply: Reply) -> Record:
    columns = vars(reply) | {"answer": answer_text(reply)}
    if reply.status == "error":
        return columns | dict.fromkeys(MEASURES) | {"lasting_error": bool(reply.fault and _is_lasting(reply.fault))}
    if reply.status == "truncated":
        has_own_cap = contender.max_tokens or any(name.startswith("max_") for name in contender.extra)
        columns["cut_by"] = _CUTS.get(reply.finish_reason or "", "max_tokens" if has_own_cap else "server")
    return columns if reply.is_answer else columns | dict.fromkeys(TIMINGS)
