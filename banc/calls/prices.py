"""What a call costs: the user's price, else the provider's own figure, else genai-prices. Unknown is None."""

import math
from typing import Any

from banc.calls.endpoint import Endpoint

PRICE_KEYS = ("input_price", "cached_price", "output_price", "currency")

Cost = tuple[float | None, str | None]  # the amount and its currency; nothing to pay has no currency


def user_cost(price: dict[str, Any], input_tokens: int | None, cached: int | None, output_tokens: int | None) -> Cost:
    if input_tokens is None or output_tokens is None:
        return None, None
    cached = min(cached or 0, input_tokens)
    per_million = (
        (input_tokens - cached) * price["input_price"]
        + cached * price.get("cached_price", price["input_price"])
        + output_tokens * price["output_price"]
    )
    return per_million / 1e6, price["currency"].upper()


def call_cost(
    endpoint: Endpoint,
    input_tokens: int | None,
    cached: int | None,
    output_tokens: int | None,
    billed: Cost = (None, None),
) -> Cost:
    if "input_price" in endpoint.config:
        return user_cost(endpoint.config, input_tokens, cached, output_tokens)
    if billed[0] is not None:
        return billed
    if endpoint.provider.self_hosted and not endpoint.model.endswith("cloud"):  # Ollama relays those to its service
        return 0.0, None
    if not endpoint.provider.price_id or input_tokens is None or output_tokens is None:
        return None, None

    from genai_prices import Usage, calc_price  # slow to import, and of no use to most runs

    usage = Usage(input_tokens=input_tokens, cache_read_tokens=cached, output_tokens=output_tokens)
    try:
        return float(calc_price(usage, endpoint.model, provider_id=endpoint.provider.price_id).total_price), "USD"
    except (LookupError, ValueError):
        return None, None


def estimated_cost(endpoint: Endpoint, prompt_chars: int, output_tokens: int) -> Cost:
    """Before a call, or without its usage. French takes a token for 3 to 4 characters."""
    return call_cost(endpoint, prompt_chars // 3, 0, output_tokens)


def money(amount: float, currency: str | None) -> str:
    """With three significant digits below 10, since a call costs a fraction of a cent."""
    if math.isnan(amount):
        return "unknown"
    if amount == 0:
        return "no fee"
    return f"{amount:,.{max(2, 2 - math.floor(math.log10(amount)))}f} {currency}"
