"""Which answers give the waits: a sample that stands for all the questions, asked with the server to itself."""

from collections import Counter, defaultdict
from urllib.parse import urlsplit

from banc.calls.keys import LOOPBACK
from banc.calls.protocol import PROVIDERS
from banc.files import digest
from banc.question import Question
from banc.runs.journal import Answer, Journal

SAMPLED_BY_CATEGORY, FEWEST_SAMPLED, MOST_SAMPLED = 10, 30, 150
_FOR_A_POINT = 5  # the timed questions that a small category needs for its own point in the plots


def timed_sample(questions: list[Question]) -> tuple[set[str], set[str]]:
    """Gives the ids of a sample in which each category has its true share, and those that small categories add.

    They are drawn by digest, so they are the same for every model, whatever the order of the file.
    """
    sizes, seen = Counter(question.categorie for question in questions), Counter[str]()
    ranks, depths = {}, {}
    for question in sorted(questions, key=lambda question: digest(question.id)):
        ranks[question.id] = rank = seen[question.categorie]
        depths[question.id] = (rank + 0.5) / sizes[question.categorie]
        seen[question.categorie] += 1
    count = max(FEWEST_SAMPLED, sum(min(SAMPLED_BY_CATEGORY, size) for size in sizes.values()))
    firsts = sorted((id_ for id_, rank in ranks.items() if rank < _FOR_A_POINT), key=ranks.__getitem__)
    return set(sorted(depths, key=depths.__getitem__)[: min(MOST_SAMPLED, count)]), set(firsts[:MOST_SAMPLED])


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
