"""Which answers were timed while another job of the run was calling the same server."""

from collections import defaultdict
from urllib.parse import urlsplit

from banc.calls.keys import LOOPBACK
from banc.calls.protocol import PROVIDERS
from banc.runs.journal import Answer, Journal


def crowded_answers(journals: list[Journal]) -> set[int]:
    """Their `id`s. A job knows of its own calls alone, so this is read from the dates afterwards."""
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
    """None where sharing changes nothing, as at a hosted provider, or cannot be known."""
    contender, address = answer.contender, urlsplit(answer.contender.address)
    provider = PROVIDERS.get(contender.provider or "")
    if not answer.machine or (not provider.self_hosted if provider else not address.netloc):
        return None
    is_on_this_machine = not address.netloc or address.hostname in LOOPBACK
    return (answer.machine, address.netloc.rpartition(":")[2]) if is_on_this_machine else address.netloc
