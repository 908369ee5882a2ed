"""From journals to the rows of a report: which settings count under each name, and how each row is labelled."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from banc.calls.request import Contender, Request
from banc.files import digest
from banc.question import Question
from banc.runs.journal import Answer, Journal, Journals, Measure


@dataclass
class Row:
    """A contender in a run, with the questions of its wording."""

    measure: Measure
    journal: Journal
    questions: list[Question]
    name: str = ""  # with its server's, when another row has the same
    least_rounds: int = 1
    prices: list[dict[str, Any]] = field(default_factory=list)  # that its costs come from

    @property
    def contender(self) -> Contender:
        return self.measure.contender

    @property
    def id(self) -> str:
        return row_id(self.contender)

    @property
    def label(self) -> str:
        return f"{self.name} · {self.contender.prompt}" if self.contender.prompt else self.name

    @cached_property
    def requests(self) -> list[Request]:
        return [self.contender.request(question) for question in self.questions]

    @cached_property
    def has_answered(self) -> bool:
        return any(self.journal.answer(request.key) for request in self.requests)

    @cached_property
    def slots(self) -> list[tuple[int, Request, Answer | None]]:
        """Round after round. Every stored repeat counts; a round that got no answer is no part of the run."""
        slots: list[tuple[int, Request, Answer | None]] = []
        for repeat in range(1, 1001):
            answered = [request for request in self.requests if self.journal.answer(request.key, repeat)]
            if repeat > self.least_rounds and not answered:
                break
            due = self.requests if repeat <= self.measure.repeats else answered
            slots += [(repeat, request, self.journal.answers.get((request.key, repeat))) for request in due]
        return slots

    @property
    def is_priced_as_alias(self) -> bool:
        """Whether its cost is the list price of an alias that the server did not resolve."""
        return any(price.get("of_alias") for price in self.prices)

    @property
    def repeats(self) -> int:
        return self.slots[-1][0]

    @property
    def cold_start_s(self) -> float | None:
        timed = [answer for answer in self.journal.warm_ups if answer.reply.latency_s is not None]
        return max(timed, key=lambda answer: answer.at).reply.latency_s if timed else None

    @property
    def stopped(self) -> str | None:
        is_complete = all(answer and answer.reply.is_answer for _, _, answer in self.slots)
        return None if is_complete or not self.measure.stop else str(self.measure.stop)


def row_id(contender: Contender) -> str:
    return digest(contender.name, contender.address, contender.prompt)[:8]


def wordings(questions: list[Question]) -> dict[str | None, list[Question]]:
    by_prompt = defaultdict(list)
    for question in questions:
        by_prompt[question.prompt].append(question)
    return dict(by_prompt)


def counting_rows(journals: Journals, questions: list[Question]) -> dict[str, Row]:
    """By id. Under one name, at one address, the latest settings that got an answer count."""
    by_prompt, candidates = wordings(questions), defaultdict(list)
    for journal in journals.by_model.values():
        for measure in journal.measures.values():
            if measure.contender.prompt in by_prompt:
                candidates[row_id(measure.contender)].append(Row(measure, journal, by_prompt[measure.contender.prompt]))
    rows = []
    for tried in candidates.values():
        tried.sort(key=lambda row: row.measure.at, reverse=True)
        rows.append(next((row for row in tried if row.has_answered), tried[0]))
    for row in rows:
        row.name = name_among(row, rows)
    order = list(by_prompt)
    return {row.id: row for row in sorted(rows, key=lambda row: (row.name, order.index(row.contender.prompt)))}


def name_among(row: Row, rows: list[Row]) -> str:
    """A namesake that never answered, such as a mistyped port, does not rename the real model."""
    name, address = row.contender.name, row.contender.address
    namesakes = [other for other in rows if other.contender.name == name]
    has_answered = any(other.has_answered for other in namesakes if other.contender.address == address)
    others = {other.contender.address for other in namesakes if other.has_answered or not has_answered} - {address}
    host = urlsplit(address).netloc
    tells_apart = host and all(urlsplit(other).netloc != host for other in others)
    return f"{name} @ {host if tells_apart else address}" if others else name
