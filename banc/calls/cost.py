"""What a call costs, and the caps on what one command may spend. An unknown cost is None, never 0."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from banc.calls.protocol import provider_of
from banc.calls.reply import Fault, Reply, estimated_tokens
from banc.calls.request import Contender, Request
from banc.errors import BancError

Price = dict[str, Any]  # the four prices per million tokens, their currency, and `of_alias` if so

_TOKENS_PER_IMAGE = 1500
_LIBRARY_NAMES = {
    "input_price": "input_mtok",
    "cached_price": "cache_read_mtok",
    "cache_write_price": "cache_write_mtok",
    "output_price": "output_mtok",
}


def tariff(contender: Contender, reply: Reply | None = None) -> Price | None:
    """Give the price of banc.toml, else the list price of the model that answered, else of the one asked for."""
    provider = provider_of(contender)
    if "input_price" in contender.price:
        return _completed(contender.price)
    if provider.self_hosted and not contender.model.endswith("cloud"):  # Ollama relays those to its service
        return _completed({"input_price": 0, "output_price": 0, "currency": None})
    for model in filter(None, [reply.served_model if reply else None, contender.model]):
        listed = _listed(provider.price_id, model, int(time.time() // 60)) if provider.price_id else None
        if listed:
            input_tokens = (reply and reply.input_tokens) or 0
            price = _completed({name: _at(price, input_tokens) for name, price in listed.items()} | {"currency": "USD"})
            return marked_if_alias(price, model)
    return None


def billed(contender: Contender, request: Request, reply: Reply) -> Reply:
    """Give a new reply its cost. The provider's own figure stands, unless banc.toml has a price."""
    is_billed = reply.cost is not None and "input_price" not in contender.price
    price = None if is_billed else tariff(contender, reply)
    return _charged(reply, price, request) if price else reply


def repriced(request: Request, reply: Reply, stated: Price) -> Reply:
    """Give a stored reply with its cost at the price that is now stated, if there is one."""
    return _charged(reply, _completed(stated), request) if stated and reply.status != "error" else reply


def prompt_tokens(request: Request) -> int:
    """Estimate the input tokens of a request before it is sent."""
    texts = request.system, request.prompt, *(request.history or []), str(request.tools or "")
    return estimated_tokens(*texts) + _TOKENS_PER_IMAGE * len(request.images)


def _charged(reply: Reply, price: Price, request: Request) -> Reply:
    """Give a copy of the reply that bears its cost at this price."""
    if reply.fault and reply.output_tokens is None:  # the model did no work
        return reply
    is_guessed = None in (reply.input_tokens, reply.output_tokens) and _is_paid(price)
    read = prompt_tokens(request) if reply.input_tokens is None else reply.input_tokens
    cached = min(reply.cached_tokens or 0, read)
    stored = min(reply.cache_write_tokens or 0, read - cached)
    tokens = {
        "input_price": read - cached - stored,
        "cached_price": cached,
        "cache_write_price": stored,
        "output_price": reply.written_tokens,
    }
    cost = sum(count * price[name] for name, count in tokens.items()) / 1e6
    is_estimate = is_guessed or "of_alias" in price
    return replace(reply, cost=cost, currency=price["currency"], price=price, cost_estimated=is_estimate)


def marked_if_alias(price: Price, model: str) -> Price:
    """Mark the list price of an alias, which may be that of a model that the alias no longer leads to."""
    return price | {"of_alias": True} if model.endswith("-latest") else price


def _is_paid(price: Price) -> bool:
    return bool(price["input_price"] or price["output_price"])


def _completed(price: Price) -> Price:
    """Fill in the prices of cached tokens, which cost as much as the others unless they have one."""
    currency = price["currency"] and price["currency"].upper()
    return {name: price.get(name, price["input_price"]) for name in _LIBRARY_NAMES} | {"currency": currency}


@lru_cache(maxsize=64)
def _listed(provider_id: str, model: str, minute: int) -> dict[str, Any] | None:
    """Look a model up in genai-prices. It is too slow to do at each call, and some prices depend on the hour."""
    from genai_prices import Usage, calc_price  # slow to import, and of no use to most runs

    try:
        found = calc_price(Usage(), model, provider_id=provider_id).model_price
    except (LookupError, ValueError):
        return None
    listed = {name: getattr(found, theirs, None) for name, theirs in _LIBRARY_NAMES.items()}
    return {"input_price": 0, "output_price": 0} | {name: price for name, price in listed.items() if price is not None}


def _at(price: Any, input_tokens: int) -> float:
    """Give the tier of a listed price that applies to a prompt of this length."""
    reached = [tier.price for tier in getattr(price, "tiers", []) if input_tokens > tier.start]
    return float(reached[-1] if reached else getattr(price, "base", price))


VERY_LONG_TOKENS = 128_000  # a token cap this high is never sent
_ROOM = 4  # calls that share the money each get enough for this many usual answers
_ROUNDING = 1e-9


def longest_tokens(request: Request) -> int:
    """Give the length of the longest answer that a request may get."""
    return request.max_tokens or VERY_LONG_TOKENS


@dataclass(eq=False)
class Stop(Exception):
    """Raised when no further call is to be sent."""

    fault: Fault
    reply: Reply | None = None  # to the last attempt at the request in hand; None if it was never sent


@dataclass
class Budget:
    """The caps on one command's money and calls, and what it has used of them. Threads may share one."""

    money: float | None = None
    max_calls: int | None = None
    calls: int = 0
    spent: float = 0.0
    _held: list[float] = field(default_factory=list)  # the most that each call in flight may cost
    _changed: threading.Condition = field(default_factory=threading.Condition)

    @contextmanager
    def call(self, request: Request, price: Price | None, usual_tokens: float, sharers: int) -> Iterator[int]:
        """Hold the money for one call, and give the number of output tokens that it pays for."""
        with self._changed:
            amount, tokens = self._allowance(request, price, usual_tokens, sharers)
            self.calls += 1
            self._held.append(amount)
        try:
            yield tokens
        finally:
            with self._changed:
                self._held.remove(amount)
                self._changed.notify_all()

    def pay(self, cost: float) -> None:
        with self._changed:
            self.spent += cost

    def _allowance(self, request: Request, price: Price | None, usual_tokens: float, sharers: int) -> tuple[float, int]:
        """Give an amount and the output tokens that it pays for. It waits while the calls in flight hold too much."""
        longest = longest_tokens(request)
        while self.max_calls is None or self.calls < self.max_calls:
            if self.money is None or not price or not _is_paid(price):
                return 0.0, longest
            left = self.money * (1 + _ROUNDING) - self.spent
            prompt_cost, token_cost = prompt_tokens(request) * price["input_price"] / 1e6, price["output_price"] / 1e6
            usual = prompt_cost + min(longest, usual_tokens) * token_cost
            roomy = prompt_cost + min(longest, _ROOM * usual_tokens) * token_cost
            if usual > left:
                raise Stop(Fault("budget"))
            free = left - sum(self._held)
            if free >= roomy or not self._held:
                share = min(free, max(left / sharers, roomy))
                tokens = min(longest, int((share - prompt_cost) / token_cost + _ROUNDING)) if token_cost else longest
                return prompt_cost + tokens * token_cost, tokens
            self._changed.wait()
        raise Stop(Fault("max_calls"))


def check_prices(contenders: Iterable[Contender]) -> None:
    """Refuse a budget unless every price is known, in one currency."""
    currencies = set()
    for contender in contenders:
        if contender.is_imported:
            continue
        price = tariff(contender)
        if price is None:
            raise BancError(
                f"A budget cannot be kept: no price is known for {contender.entry}. Give it `input_price`, "
                f'`output_price` and `currency` under [models."{contender.entry}"] in banc.toml, or use max_calls.'
            )
        if _is_paid(price):
            currencies.add(price["currency"])
    if len(currencies) > 1:
        raise BancError(
            f"One budget cannot cover prices in {' and '.join(sorted(currencies))}: "
            "state them all in one currency in banc.toml, or use max_calls."
        )
