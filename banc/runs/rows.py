"""Chooses the stored answers that make each row of a report, and those among them that give its waits."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from banc.calls.keys import LOOPBACK
from banc.calls.protocol import PROVIDERS
from banc.calls.reply import Fault
from banc.calls.request import Contender, Request
from banc.files import digest
from banc.message import _
from banc.question import Question
from banc.runs.journal import Answer, Journal, Journals


@dataclass
class Row:
    """A contender in a run, with the questions of its wording."""

    contender: Contender
    journal: Journal
    questions: list[Question]
    repeats_asked: int = 1
    stop: Fault | None = None
    name: str = ""  # with its server's, when another row has the same
    least_rounds: int = 1
    prices: list[dict[str, Any]] = field(default_factory=list)  # that its costs come from

    @property
    def id(self) -> str:
        return row_id(self.contender)

    @property
    def label(self) -> str:
        return " · ".join(filter(None, [self.name, _wording(self.contender)]))

    @cached_property
    def requests(self) -> list[Request]:
        return [self.contender.request(question) for question in self.questions]

    @cached_property
    def has_answered(self) -> bool:
        """Whether it answered one of the questions. A function that raises has answered: it is no server's outage."""
        stored = (self.journal.answers.get((request.key, 1)) for request in self.requests)
        return any(answer and (answer.reply.is_answer or not self.contender.is_server) for answer in stored)

    @cached_property
    def slots(self) -> list[tuple[int, Request, Answer | None]]:
        """Lists the requests and their answers, round after round. A round that got no answer is left out."""
        slots: list[tuple[int, Request, Answer | None]] = []
        for repeat in range(1, 1001):
            answered = [request for request in self.requests if self.journal.answer(request.key, repeat)]
            if repeat > self.least_rounds and not answered:
                break
            due = self.requests if repeat <= self.repeats_asked else answered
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
        own = [answer for answer in timed if answer.contender.served == self.contender.served]
        return max(own, key=lambda answer: answer.at).reply.latency_s if own else None

    @property
    def stopped(self) -> str | None:
        """Why its last measure ended early, if some question is still without an answer."""
        is_complete = all(answer and answer.reply.is_answer for _repeat, _request, answer in self.slots)
        return None if is_complete or not self.stop else self.stop.message


def row_id(contender: Contender) -> str:
    return digest(contender.name, contender.address, _wording(contender))[:8]


def _wording(contender: Contender) -> str | None:
    """A file of answers was not asked in any of the wordings, so it has one row for all."""
    return None if contender.is_imported else contender.prompt


def wordings(questions: list[Question]) -> dict[str | None, list[Question]]:
    by_prompt = defaultdict(list)
    for question in questions:
        by_prompt[question.prompt].append(question)
    return dict(by_prompt)


def counting_rows(journals: Journals, questions: list[Question]) -> dict[str, Row]:
    """Gives the rows by id. Under one name, at one address, the latest settings that got an answer count."""
    by_prompt, candidates = wordings(questions), defaultdict(list)
    uses = [(use, journal) for journal in journals.by_model.values() for use in journal.uses if use.has_started]
    current = {
        (use.contender.name, use.contender.address) for use, _journal in uses if use.contender.prompt in by_prompt
    }
    for use, journal in sorted(uses, key=lambda pair: pair[0].at, reverse=True):
        if use.contender.is_server and not (journal.warm_ups or journal.answers):
            continue
        # A model whose wordings are all gone has yet to be asked the new ones.
        is_current = (use.contender.name, use.contender.address) in current
        for prompt, asked in by_prompt.items():
            if prompt == use.contender.prompt or not is_current:
                row = Row(replace(use.contender, prompt=prompt), journal, asked, use.repeats, use.stop)
                candidates[row.id].append(row)
    rows = [next((row for row in tried if row.has_answered), tried[0]) for tried in candidates.values()]
    for row in rows:
        row.name = name_among(row.contender, rows)
    order = list(by_prompt)
    return {row.id: row for row in sorted(rows, key=lambda row: (row.name, order.index(row.contender.prompt)))}


def silent_models(journals: Journals, rows: list[Row]) -> dict[str, str]:
    """Gives, by name, why each model that was tried and has no row did not answer."""
    with_a_row = {(row.contender.name, row.contender.address) for row in rows}
    return {
        name_among(use.contender, rows): use.stop.message if use.stop else _("Not asked yet.")
        for journal in journals.by_model.values()
        for use in reversed(journal.uses)
        if (use.contender.name, use.contender.address) not in with_a_row
    }


def name_among(contender: Contender, rows: list[Row]) -> str:
    """Gives its name, with its server's when a row bears the same name at another address."""
    name, address = contender.name, contender.address
    others = {row.contender.address for row in rows if row.contender.name == name} - {address}
    host = urlsplit(address).netloc
    tells_apart = host and all(urlsplit(other).netloc != host for other in others)
    return f"{name} @ {host if tells_apart else address}" if others else name


# The waits come from a sample that stands for all the questions, asked with the server to itself

SAMPLED_BY_CATEGORY, FEWEST_SAMPLED, MOST_SAMPLED = 10, 30, 150
_FOR_A_POINT = 5  # the timed questions that a small category needs for its own point in the plots


def timed_sample(questions: list[Question]) -> set[str]:
    """Gives the ids to ask alone: a sample in which each category has its true share, and a few more of small ones.

    They are drawn by digest, so they are the same for every model, whatever the order of the file.
    """
    places = _places(sorted(questions, key=lambda question: digest(question.id)))
    count = max(FEWEST_SAMPLED, sum(rank < SAMPLED_BY_CATEGORY for rank, _depth in places.values()))
    sample = sorted(places, key=lambda id_: places[id_][1])[: min(MOST_SAMPLED, count)]
    firsts = sorted((id_ for id_ in places if places[id_][0] < _FOR_A_POINT), key=places.__getitem__)
    return {*sample, *firsts[:MOST_SAMPLED]}


def timed_ids(row: Row) -> set[str] | None:
    """Gives the most answers asked alone in which each category has its true share. None if all were asked so."""
    first = {request.question.id: answer for repeat, request, answer in row.slots if repeat == 1 and request.question}
    if not any(answer and answer.contender.concurrency > 1 for answer in first.values()):
        return None
    others = {id_ for id_, answer in first.items() if not (answer and answer.reply.alone)}
    # A category with no such answer, as one that was added since, can have no share.
    reached = {question.categorie for question in row.questions if question.id not in others}
    kept = [question for question in row.questions if question.categorie in reached]
    places = _places(sorted(kept, key=lambda question: (question.id in others, digest(question.id))))
    end = min((places[id_][1] for id_ in others & places.keys()), default=1)
    return {id_ for id_, (_rank, depth) in places.items() if depth <= end}


def _places(questions: list[Question]) -> dict[str, tuple[int, float]]:
    """Gives, by id, each question's rank in its category, and that rank as a share of the category."""
    sizes, seen = Counter(question.categorie for question in questions), Counter[str]()
    places = {}
    for question in questions:
        rank = seen[question.categorie]
        places[question.id] = rank, (rank + 0.5) / sizes[question.categorie]
        seen[question.categorie] += 1
    return places


def crowded_answers(journals: list[Journal]) -> set[int]:
    """Gives the `id()` of each answer that was timed while another job of the run was calling the same server."""
    calls = defaultdict(list)
    for number, journal in enumerate(journals):
        servers: dict[str | None, object] = {}
        for answer in journal.answers.values():
            if answer.machine not in servers:
                servers[answer.machine] = _server(answer)
            if servers[answer.machine] and answer.reply.latency_s:
                end = answer.at.timestamp()
                calls[servers[answer.machine]].append((end - answer.reply.latency_s, end, number, id(answer)))
    crowded = set()
    for at_one_server in calls.values():
        in_flight: list[tuple[float, int, int]] = []
        for start, end, number, answer_id in sorted(at_one_server):
            in_flight = [call for call in in_flight if call[0] > start]
            if others := [other_id for _, other_number, other_id in in_flight if other_number != number]:
                crowded.update([answer_id, *others])
            in_flight.append((end, number, answer_id))
    return crowded


def _server(answer: Answer) -> object:
    """Names the server that gave an answer. Gives None where sharing changes nothing, as at a hosted provider."""
    contender, address = answer.contender, urlsplit(answer.contender.address)
    provider = PROVIDERS.get(contender.provider or "")
    if not answer.machine or (not provider.self_hosted if provider else not address.netloc):
        return None
    is_on_this_machine = not address.netloc or address.hostname in LOOPBACK
    return (answer.machine, address.netloc.rpartition(":")[2]) if is_on_this_machine else address.netloc
