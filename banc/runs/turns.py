"""Jobs take turns on a server, so that none is timed while another keeps it busy. Her computer is one server."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from platformdirs import user_state_path

from banc.calls.protocol import PROVIDERS
from banc.calls.request import Contender
from banc.errors import BancError
from banc.files import write_whole
from banc.runs.journal import MACHINE, Answer, Journal, file_stem
from banc.runs.jsonl import locked

THIS_COMPUTER = "this computer"
_HOSTED = {urlsplit(provider.url).hostname for provider in PROVIDERS.values() if not provider.self_hosted}


def server_of(contender: Contender) -> str | None:
    """Names the host that answers. A function and a file of answers have none."""
    if not contender.is_server:
        return None
    host = urlsplit(contender.address).hostname or "localhost"  # an embedded model has no address
    with suppress(ValueError):
        if ip_address(host).is_loopback or ip_address(host).is_unspecified:
            return THIS_COMPUTER
    return THIS_COMPUTER if host == "localhost" else host


def _shared_server(contender: Contender) -> str | None:
    """Names the server that one job can slow for another. A hosted provider is too large for that."""
    server = server_of(contender)
    is_hosted = server in _HOSTED or (contender.provider == "azure" and str(server).endswith(".azure.com"))
    return None if is_hosted else server


@contextmanager
def turn(contender: Contender) -> Iterator[None]:
    """Waits until no other job of this user calls the contender's server, and keeps them waiting within the block."""
    server = _shared_server(contender)
    if server is None:
        yield
        return
    folder = user_state_path("banc", appauthor=False)
    name = file_stem(server, MACHINE if server == THIS_COMPUTER else "")  # machines may share a home folder
    holder = folder / f"{name}.txt"

    def waiting() -> str:
        other = holder.read_text("utf-8") if holder.is_file() else "another model"
        return f"{contender.name}: waiting for its turn on {server}, where another job is calling {other}."

    with locked(folder, name, waiting):
        with suppress(BancError):  # on Windows, a job that waits may be reading it
            write_whole(holder, contender.name)
        yield


def mark_crowded(journals: list[Journal]) -> None:
    """Clears `alone` where two models of a run were at one server at once, as when two computers took no turns."""
    calls = defaultdict(list)
    for journal in journals:
        servers: dict[str | None, object] = {}
        for answer in journal.answers.values():
            if answer.machine not in servers:
                servers[answer.machine] = _server_as_reached(answer)
            if servers[answer.machine] and answer.reply.latency_s:
                end = answer.at.timestamp()
                calls[servers[answer.machine]].append((end - answer.reply.latency_s, end, answer))
    for at_one_server in calls.values():
        in_flight: list[tuple[float, Answer]] = []
        for start, end, answer in sorted(at_one_server, key=lambda call: call[0]):
            in_flight = [(other_end, other) for other_end, other in in_flight if other_end > start]
            for _other_end, other in in_flight:
                if other.contender.entry != answer.contender.entry:
                    answer.reply.alone = other.reply.alone = False
            in_flight.append((end, answer))


def _server_as_reached(answer: Answer) -> object:
    """Names the very server that gave an answer, port included, or gives None where sharing changes nothing."""
    server = _shared_server(answer.contender)
    if server is None or not answer.machine:
        return None
    return answer.machine if server == THIS_COMPUTER else server, urlsplit(answer.contender.address).port
