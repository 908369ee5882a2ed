"""Which answers give the waits: a sample that stands for all the questions, asked with the server to itself."""

from collections import Counter, defaultdict
from urllib.parse import urlsplit

from banc.calls.keys import LOOPBACK
from banc.calls.protocol import PROVIDERS
from banc.files import digest
from banc.question import Question
from banc.runs.journal import Answer, Journal
from banc.runs.rows import Row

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
