"""Jobs take turns on a server, so that none is timed while another keeps it busy. Her computer is one server."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ipaddress import ip_address
from pathlib import Path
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
    folder = _locks_folder()
    name = file_stem(server, MACHINE if server == THIS_COMPUTER else "")  # machines may share a home folder
    holder = folder / f"{name}.txt"

    def waiting() -> str:
        other = holder.read_text("utf-8") if holder.is_file() else "another model"
        return f"{contender.name}: waiting for its turn on {server}, where another job is calling {other}."

    with locked(folder, name, waiting):
        with suppress(BancError):  # on Windows, a job that waits may be reading it
            write_whole(holder, contender.name)
        yield


def _locks_folder() -> Path:
    """Gives a folder that all this user's jobs see. A scheduler's container may have no home to write in."""
    try:
        return user_state_path("banc", appauthor=False, ensure_exists=True)
    except OSError:
        return Path(tempfile.gettempdir(), "banc-turns")


def mark_crowded(journals: list[Journal]) -> None:
    """Clears `alone` where two models of a run were at one server at once, as when two computers took no turns."""
    calls = defaultdict(list)
    for journal in (each for each in journals if each.calls):
        contender = journal.calls[0].contender
        server, port = _shared_server(contender), urlsplit(contender.address).port
        for answer in journal.calls:
            if server and answer.machine and answer.reply.latency_s:
                host = answer.machine if server == THIS_COMPUTER else server
                end = answer.at.timestamp()
                calls[host, port].append((end - answer.reply.latency_s, end, answer))
    for at_one_server in calls.values():
        in_flight: list[tuple[float, Answer]] = []
        for start, end, answer in sorted(at_one_server, key=lambda call: call[0]):
            in_flight = [(other_end, other) for other_end, other in in_flight if other_end > start]
            for _other_end, other in in_flight:
                if other.contender.entry != answer.contender.entry:
                    answer.reply.alone = other.reply.alone = False
            in_flight.append((end, answer))
