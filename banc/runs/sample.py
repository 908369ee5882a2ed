"""The sample that gives a row's waits when its questions go in parallel. It is drawn before any is asked."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from banc.calls.request import Request
from banc.files import digest

SAMPLED_BY_CATEGORY, FEWEST_SAMPLED, MOST_SAMPLED = 10, 30, 150
_FOR_A_POINT = 5  # the answers that a small category needs for its own point in the plots


@dataclass(frozen=True)
class Sample:
    drawn_from: str  # see `population`
    timed: list[str]  # the keys of its requests, among which each category has its true share
    extra: list[str]  # a few more of the small categories, asked alone too


class _Place(NamedTuple):
    key: str
    rank: int  # in its category
    share: float  # of its category that comes before it


def population(keys: Iterable[str]) -> str:
    """Names a set of requests. Ids, categories, expected answers and the order of the file do not change it."""
    return digest(sorted(set(keys)))


def draw_sample(requests: list[Request]) -> Sample:
    """Draws by the digest of the ids, so that every model and every wording is timed on the same questions."""
    questions = [(request.question, request.key) for request in requests if request.question]
    sizes = Counter(question.categorie for question, _key in questions)
    seen = Counter[str]()
    places = []
    for question, key in sorted(questions, key=lambda pair: digest(pair[0].id)):
        rank = seen[question.categorie]
        places.append(_Place(key, rank, (rank + 0.5) / sizes[question.categorie]))
        seen[question.categorie] += 1

    wanted = sum(min(size, SAMPLED_BY_CATEGORY) for size in sizes.values())
    count = min(MOST_SAMPLED, max(FEWEST_SAMPLED, wanted))
    timed = [place.key for place in sorted(places, key=lambda place: place.share)[:count]]
    by_rank = sorted(places, key=lambda place: (place.rank, place.share))
    firsts = [place.key for place in by_rank if place.rank < _FOR_A_POINT]
    extra = [key for key in firsts[:MOST_SAMPLED] if key not in timed]
    return Sample(population(key for _question, key in questions), timed, extra)
