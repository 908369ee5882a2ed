"""What a call costs, and the caps on what one command may spend. An unknown cost is None, never 0."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from banc.calls.protocol import ANY_SERVER, PROVIDERS
from banc.calls.reply import Fault, Reply
from banc.calls.request import Contender, Request, estimated_tokens
from banc.errors import BancError

Price = dict[str, Any]  # the four prices per million tokens, and their currency

_LIBRARY_NAMES = {
    "input_price": "input_mtok",
    "cached_price": "cache_read_mtok",
    "cache_write_price": "cache_write_mtok",
    "output_price": "output_mtok",
}


def tariff(contender: Contender, reply: Reply | None = None) -> Price | None:
    """Hers, else the library's for the model that the server names, since an alias moves on, else for the one asked."""
    provider = PROVIDERS.get(contender.provider or "", ANY_SERVER)
    if "input_price" in contender.price:
        return _completed(contender.price)
    if provider.self_hosted and not contender.model.endswith("cloud"):  # Ollama relays those to its service
        return _completed({"input_price": 0, "output_price": 0, "currency": None})
    for model in filter(None, [reply and reply.served_model, contender.model]):
        if provider.price_id and (listed := _listed(provider.price_id, model, int(time.time() // 60))):
            input_tokens = (reply and reply.input_tokens) or 0
            return _completed({name: _at(price, input_tokens) for name, price in listed.items()} | {"currency": "USD"})
    return None


def charged(reply: Reply, price: Price, request: Request) -> Reply:
    """A copy that bears its cost at this price."""
    if reply.fault and reply.output_tokens is None:  # the model did no work
        return replace(reply)
    price = _completed(price)
    read, written = reply.input_tokens, reply.output_tokens
    is_estimate = (read is None or written is None) and bool(price["input_price"] or price["output_price"])
    if read is None:
        read = request.estimated_tokens
    if written is None:
        written = estimated_tokens(reply.text, reply.reasoning, *(call["arguments"] for call in reply.tool_calls)) + 1
    cached = min(reply.cached_tokens or 0, read)
    stored = min(reply.cache_write_tokens or 0, read - cached)
    counts = read - cached - stored, cached, stored, written
    cost = sum(count * price[name] for count, name in zip(counts, _LIBRARY_NAMES, strict=True)) / 1e6
    return replace(reply, cost=cost, currency=price["currency"], price=price, cost_estimated=is_estimate)


def billed(contender: Contender, request: Request, reply: Reply) -> Reply:
    if reply.cost is not None and "input_price" not in contender.price:
        return reply
    price = tariff(contender, reply)
    return reply if price is None else charged(reply, price, request)


def _completed(price: Price) -> Price:
    """Cached tokens cost as much as the others, unless they have a price."""
    currency = price["currency"] and price["currency"].upper()
    return {name: price.get(name, price["input_price"]) for name in _LIBRARY_NAMES} | {"currency": currency}


@lru_cache(maxsize=64)
def _listed(provider_id: str, model: str, minute: int) -> dict[str, Any] | None:
    """Looked up once a minute, as some prices depend on the hour."""
    from genai_prices import Usage, calc_price  # slow to import, and of no use to most runs

    try:
        found = calc_price(Usage(), model, provider_id=provider_id).model_price
    except (LookupError, ValueError):
        return None
    listed = {name: getattr(found, theirs, None) for name, theirs in _LIBRARY_NAMES.items()}
    return {"input_price": 0, "output_price": 0} | {name: price for name, price in listed.items() if price is not None}


def _at(price: Any, input_tokens: int) -> float:
    """Some prices rise for a long prompt."""
    reached = [tier.price for tier in getattr(price, "tiers", []) if input_tokens > tier.start]
    return float(reached[-1] if reached else getattr(price, "base", price))


VERY_LONG_TOKENS = 128_000
_ROOM = 4  # calls that share the money each get enough for this many usual answers
_ROUNDING = 1e-9


class Stop(Exception):
    """No further call is to be sent."""

    def __init__(self, fault: Fault, reply: Reply | None = None) -> None:
        super().__init__(fault.code)
        self.fault = fault
        self.reply = reply  # to the last attempt at the request in hand, if one was made


@dataclass
class Budget:
    money: float | None = None
    max_calls: int | None = None
    calls: int = 0
    spent: float = 0.0
    _held: list[float] = field(default_factory=list)  # the most that each call in flight may cost
    _changed: threading.Condition = field(default_factory=threading.Condition)

    @contextmanager
    def call(
        self, request: Request, price: dict[str, Any] | None, usual_tokens: float, sharers: int
    ) -> Iterator[int | None]:
        """Hold the money for one call. Gives the token cap that it allows, or None if it pays for any answer."""
        with self._changed:
            while not (allowance := self._allowance(request, price, usual_tokens, sharers)):
                self._changed.wait()
            amount, cap = allowance
            self.calls += 1
            self._held.append(amount)
        try:
            yield cap
        finally:
            with self._changed:
                self._held.remove(amount)
                self._changed.notify_all()

    def pay(self, cost: float) -> None:
        with self._changed:
            self.spent += cost

    def _allowance(
        self, request: Request, price: dict[str, Any] | None, usual_tokens: float, sharers: int
    ) -> tuple[float, int | None] | None:
        """The amount and its cap, or None while the calls in flight hold too much."""
        if self.max_calls is not None and self.calls >= self.max_calls:
            raise Stop(Fault("max_calls"))
        if self.money is None or not price or not (price["input_price"] or price["output_price"]):
            return 0.0, None
        left = self.money * (1 + _ROUNDING) - self.spent
        prompt_cost, token_cost = request.estimated_tokens * price["input_price"] / 1e6, price["output_price"] / 1e6
        longest = request.max_tokens or VERY_LONG_TOKENS
        usual, roomy = (prompt_cost + min(longest, times * max(1, usual_tokens)) * token_cost for times in (1, _ROOM))
        if usual > left:
            raise Stop(Fault("budget"))
        free = left - sum(self._held)
        if self._held and free < roomy:
            return None
        share = min(free, max(left / sharers, roomy))
        tokens = min(longest, int((share - prompt_cost) / token_cost + _ROUNDING)) if token_cost else longest
        return prompt_cost + tokens * token_cost, tokens if tokens < longest else None


def check_prices(contenders: Iterable[Contender]) -> None:
    """A budget can be kept only if every price is known, in one currency."""
    currencies = set()
    for contender in contenders:
        if contender.is_imported:
            continue
        if (price := tariff(contender)) is None:
            raise BancError(
                f"A budget cannot be kept: no price is known for {contender.entry}. Give it `input_price`, "
                f'`output_price` and `currency` under [models."{contender.entry}"] in banc.toml, or use max_calls.'
            )
        if price["input_price"] or price["output_price"]:
            currencies.add(price["currency"].upper())
    if len(currencies) > 1:
        raise BancError(
            f"One budget cannot cover prices in {' and '.join(sorted(currencies))}: "
            "state them all in one currency in banc.toml, or use max_calls."
        )
