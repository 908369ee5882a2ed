"""Says which row an answer belongs to.

A row is a name, at an address, in one wording. It shows the answers that were stored under that name, by the latest
settings that got one. Its questions are those of the run's file, or else those that it was last given in Python.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from banc.calls.reply import Fault
from banc.calls.request import Contender, Request
from banc.errors import BancError
from banc.files import PathLike, digest
from banc.message import _
from banc.project import Project, find_project
from banc.question import Question
from banc.runs.copies import read_copy
from banc.runs.corrections import with_corrections
from banc.runs.folder import QuestionSet, existing_run, shared_questions
from banc.runs.journal import NEVER, Answer, Journal, Journals, Measure, Writer, read_journals, writing
from banc.runs.migration import copy_name
from banc.runs.sample import Sample, draw_sample, population


@dataclass
class Row:
    contender: Contender
    journal: Journal
    all_wordings: list[Question]  # among which it has those of its own
    repeats_asked: int = 1
    stop: Fault | None = None
    name: str = ""  # with its server's, when another row has the same
    least_rounds: int = 1
    prices: list[dict[str, Any]] = field(default_factory=list)  # that its costs come from

    @property
    def id(self) -> str:
        return digest(self.contender.name, self.contender.address, self.wording)[:8]

    @property
    def wording(self) -> str | None:
        """A file of answers was not asked in any of the wordings, so it has one row for all."""
        return None if self.contender.is_imported else self.contender.prompt

    @property
    def label(self) -> str:
        return f"{self.name} · {self.wording}" if self.wording else self.name

    @cached_property
    def questions(self) -> list[Question]:
        return [question for question in self.all_wordings if question.prompt == self.contender.prompt]

    @cached_property
    def requests(self) -> list[Request]:
        return [self.contender.request(question) for question in self.questions]

    @cached_property
    def has_answered(self) -> bool:
        """Whether it answered one of the questions. A function that raises has answered: it is no server's outage."""
        stored = (self.journal.answers.get((self.contender.request(each).key, 1)) for each in self.questions)
        return any(answer and (answer.reply.is_answer or not self.contender.is_server) for answer in stored)

    @cached_property
    def slots(self) -> list[tuple[int, Request, Answer | None]]:
        """Lists the requests and their answers, round after round. A round that got no answer is left out."""
        slots: list[tuple[int, Request, Answer | None]] = []
        for repeat in count(1):
            answered = [request for request in self.requests if self.journal.answer(request.key, repeat)]
            if repeat > self.least_rounds and not answered:
                break
            due = self.requests if repeat <= self.repeats_asked else answered
            slots += [(repeat, request, self.journal.answers.get((request.key, repeat))) for request in due]
        return slots

    @property
    def stored_sample(self) -> Sample | None:
        """The sample that was drawn from these very requests."""
        drawn_from = population(request.key for request in self.requests)
        return next((sample for sample in self._samples if sample.drawn_from == drawn_from), None)

    @property
    def sample(self) -> Sample | None:
        """The sample that gives its waits, or None when all its answers do, as they were all asked alone."""
        first_round = [self.journal.answer(request.key) for request in self.requests]
        is_all_alone = all(answer.reply.alone for answer in first_round if answer)
        is_going_parallel = self.contender.concurrency > 1 and not all(first_round)
        if is_all_alone and not is_going_parallel:
            return None
        keys = {request.key for request in self.requests}
        before_an_edit = (sample for sample in self._samples if keys.intersection(sample.timed))
        return self.stored_sample or next(before_an_edit, None) or draw_sample(self.requests)

    @property
    def _samples(self) -> list[Sample]:
        return [sample for _at, sample in sorted(self.journal.samples, key=lambda pair: pair[0], reverse=True)]

    @property
    def is_priced_as_alias(self) -> bool:
        """Whether its cost is the list price of an alias that the server did not resolve."""
        return any(price.get("of_alias") for price in self.prices)

    @property
    def repeats(self) -> int:
        last_repeat, _request, _answer = self.slots[-1]
        return last_repeat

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


def read_rows(project: Project, folder: Path) -> dict[str, Row]:
    return run_rows(folder, read_journals(folder), shared_questions(project, folder))


def run_rows(folder: Path, journals: Journals, shared: QuestionSet | None) -> dict[str, Row]:
    """Gives the rows by id. `shared` are the questions of the run's file, if it has one."""
    measures = _without_old_code([measure for measure in standing_measures(journals) if _has_begun(journals, measure)])
    own = _own_questions(folder, measures, shared)
    candidates = defaultdict(list)  # for each row, from the latest measure
    for measure in measures:
        for questions in _question_lists(measure.contender, own, shared):
            for row in _rows_of(measure, journals, questions, measures):
                candidates[row.id].append(row)
    rows = [_first_that_answered(tried) for tried in candidates.values()]
    for row in rows:
        row.name = name_among(row.contender, (each.contender for each in rows))
    rows.sort(key=lambda row: (row.name, wordings(row.all_wordings).index(row.contender.prompt)))
    return {row.id: row for row in rows}


def _rows_of(measure: Measure, journals: Journals, questions: list[Question], measures: list[Measure]) -> list[Row]:
    """Gives the row of a measure's wording. A name whose wordings are all gone gets the new ones in their place."""
    contender, journal, offered = measure.contender, journals.of(measure.contender), wordings(questions)
    rows = [
        Row(replace(contender, prompt=prompt), journal, questions, measure.repeats, measure.stop)
        for prompt in offered
        if measure.at > journal.forgotten_at.get(prompt, NEVER)
    ]
    namesakes = [each.contender for each in measures if _name_at(each.contender) == _name_at(contender)]
    if any(each.prompt in offered for each in namesakes):
        return [row for row in rows if row.contender.prompt == contender.prompt]
    return [row for row in rows if row.has_answered] or rows  # its wording may only have been given a name


def _first_that_answered(rows: list[Row]) -> Row:
    """A measure that got no answer takes no score away."""
    return next((row for row in rows if row.has_answered), rows[0])


def _name_at(contender: Contender) -> tuple[str, str]:
    return contender.name, contender.address


def wordings(questions: list[Question]) -> list[str | None]:
    return list(dict.fromkeys(question.prompt for question in questions))


def standing_measures(journals: Journals) -> list[Measure]:
    """Gives the measures that she has not asked to forget, the latest first."""
    measures = [
        measure
        for journal in journals.by_name.values()
        for measure in journal.measures
        if measure.at > journal.forgotten_at.get(measure.contender.prompt, NEVER)
    ]
    return sorted(measures, key=lambda measure: measure.at, reverse=True)


def _has_begun(journals: Journals, measure: Measure) -> bool:
    """A server that answered nothing, not even the warm-up, leaves no row."""
    journal = journals.of(measure.contender)
    return measure.has_started and bool(journal.warm_ups or journal.answers or not measure.contender.is_server)


def _without_old_code(measures: list[Measure]) -> list[Measure]:
    """Under one name, only the latest version of a function counts, so that old code is never compared with new."""
    latest: dict[str, str | None] = {}
    for measure in measures:
        if measure.contender.is_function:
            latest.setdefault(measure.contender.name, measure.contender.version)
    return [
        measure
        for measure in measures
        if not measure.contender.is_function or measure.contender.version == latest[measure.contender.name]
    ]


def _own_questions(folder: Path, measures: list[Measure], shared: QuestionSet | None) -> dict[str, list[Question]]:
    """Gives the questions that came from Python, by the name of their copy, with the latest expected answers."""
    follows_a_file = shared is not None and not shared.is_imposed
    names = [copy_name(measure.contender, follows_a_file) for measure in measures]
    copies = {name: read_copy(folder, name) for name in dict.fromkeys(names) if name}
    if not copies:
        return {}
    latest_first = [shared.questions, *copies.values()] if shared else list(copies.values())
    return dict(zip(copies, with_corrections(list(copies.values()), latest_first), strict=True))


def _question_lists(
    contender: Contender, own: dict[str, list[Question]], shared: QuestionSet | None
) -> Iterator[list[Question]]:
    """Gives the questions that a measure may be shown on: those that she imposes, then its own or else the file's."""
    name = copy_name(contender, follows_a_file=shared is not None)
    its_own = own[name] if name else None
    if shared and (shared.is_imposed or not its_own):
        yield shared.questions
    if its_own:
        yield its_own


def name_among(contender: Contender, others: Iterable[Contender]) -> str:
    """Gives its name, with its server's when another bears the same name at another address."""
    name, address = contender.name, contender.address
    addresses = {other.address for other in others if other.name == name} - {address}
    if not addresses:
        return name
    host = urlsplit(address).netloc
    tells_apart = host and all(urlsplit(other).netloc != host for other in addresses)
    return f"{name} @ {host if tells_apart else address}"


def silent_models(journals: Journals, rows: list[Row]) -> dict[str, str]:
    """Gives, by name, why each model that was tried and never got going did not answer."""
    measures = standing_measures(journals)
    begun = {_name_at(each.contender) for each in measures if _has_begun(journals, each)}
    silent: dict[str, str] = {}
    for measure in measures:
        if _name_at(measure.contender) not in begun:
            name = name_among(measure.contender, (row.contender for row in rows))
            silent.setdefault(name, measure.stop.message if measure.stop else _("Not asked yet."))
    return silent


def outdated_warnings(rows: Iterable[Row]) -> list[str]:
    """Gives a sentence for each row whose answers are all to a wording that the file no longer has."""
    return [
        _(
            "{model} has not been asked the present wording of the questions. Measure it again; or, to compare two "
            'wordings, name both in banc.toml: question.v1 = "…" and question.v2 = "…".',
            model=row.label,
        )
        for row in rows
        if not row.has_answered and any(answer.reply.is_answer for answer in row.journal.answers.values())
    ]


def forget(name: str, folder: PathLike | None = None, *, project: PathLike | None = None) -> None:
    """Takes a row out of a run, or all the wordings of a name. Measuring it again brings it back, with its answers."""
    found = find_project(project)
    path = existing_run(found, folder)
    journals = read_journals(path)
    rows = run_rows(path, journals, shared_questions(found, path)).values()
    shown = [row.contender for row in rows]
    called = defaultdict(list)  # the contenders that each name stands for, with or without a server and a wording
    for contender in [*shown, *(measure.contender for measure in standing_measures(journals))]:
        full_name = name_among(contender, shown)
        label = f"{full_name} · {contender.prompt}" if contender.prompt else full_name
        for each in {contender.name, full_name, label}:
            called[each].append(contender)
    if name not in called:
        held = ", ".join(sorted(called)) or "no row"
        raise BancError(f"{name!r} is not in the run {found.shown(path)}, which holds {held}.")
    for contender in called[name]:
        with writing(path, contender) as append:
            Writer(append, Journal(), [contender]).note("forget")
    print(f"{name} is out of {found.shown(path)}. Its answers stay stored. Write the report again to leave it out.")
