"""What a call costs."""

from dataclasses import replace

import pytest
from genai_prices import Usage, calc_price

from banc.calls.cost import repriced
from banc.calls.models import current_price
from banc.project import find_project
from tests.calls.calling import ask, find_contender, send, toml
from tests.fake_server import DROP, USAGE, Script, delta, failure, stream

PRICED = '[models.m]\ninput_price = 2\ncached_price = 1\ncache_write_price = 3\noutput_price = 10\ncurrency = "eur"'


def cost(server, model, served=None, **usage):
    reply = ask(server, stream("a", usage=USAGE | usage, model=served), model=model)
    return reply.cost, reply.currency


def listed(provider, model, **tokens):
    usage = Usage(**{"input_tokens": 100, "output_tokens": 10} | tokens)
    return pytest.approx(float(calc_price(usage, model, provider_id=provider).total_price)), "USD"


def test_her_price_wins_then_the_providers_then_the_librarys(server):
    toml(PRICED)
    cache = {"prompt_tokens_details": {"cached_tokens": 40, "cache_write_tokens": 50}}
    assert cost(server, "m", cost=9, **cache) == (pytest.approx((10 * 2 + 40 + 50 * 3 + 10 * 10) / 1e6), "EUR")
    assert cost(server, "openai:gpt-4o-mini", cost=9) == (9, "USD")
    assert cost(server, "openai:gpt-4o-mini") == listed("openai", "gpt-4o-mini")
    assert cost(server, "ollama:gemma3") == (0, None)
    assert {cost(server, model) for model in ("openai:no-such-model", "gpt-4o", "ollama:big-cloud")} == {(None, None)}


@pytest.mark.parametrize("input_tokens", [100, 300_000])
def test_cache_writes_and_long_prompts_are_billed_as_listed(server, input_tokens):
    usage = {"prompt_tokens": input_tokens, "prompt_tokens_details": {"cache_write_tokens": 80}}
    expected = listed("openai", "gpt-5.6", input_tokens=input_tokens, cache_write_tokens=80)
    assert cost(server, "openai:gpt-5.6", **usage) == expected


def test_an_alias_is_priced_as_the_model_that_answers(server):
    assert cost(server, "mistral:mistral-large-latest", "mistral-large-2512") == listed("mistral", "mistral-large-2512")
    assert cost(server, "openai:gpt-4o", "inconnu") == listed("openai", "gpt-4o")


@pytest.mark.parametrize(
    ("served", "is_estimate"),
    [("mistral-large-latest", True), (None, True), ("mistral-large-2512", False)],
)
def test_the_list_price_of_an_alias_is_an_estimate(server, served, is_estimate):
    contender = find_contender("mistral:mistral-large-latest", server.url)
    server.queue = [stream("a", model=served)]
    new = send(contender)
    assert (new.cost_estimated, "of_alias" in new.price) == (is_estimate, is_estimate)
    stated = repriced(contender.ask("?"), new, {"input_price": 1, "output_price": 1, "currency": "EUR"})
    assert not stated.cost_estimated and "of_alias" not in stated.price


def test_her_own_key_at_openrouter_is_billed_by_the_host(server):
    model, upstream = "openrouter:openai/gpt-4o", {"cost_details": {"upstream_inference_cost": 2}}
    assert cost(server, model, cost=0.1, is_byok=True, **upstream) == (2.1, "USD")
    assert cost(server, model, cost=2, is_byok=False, **upstream) == (2, "USD")
    assert cost(server, model, cost=0, is_byok=True) == listed("openrouter", "openai/gpt-4o")


def test_an_answer_with_no_usage_is_estimated_from_its_text(server):
    toml(PRICED)
    reply = ask(server, stream("mot" * 1000, usage=None))
    assert reply.cost == pytest.approx(1000 * 10 / 1e6, rel=0.02) and reply.cost_estimated
    assert reply.price["output_price"] == 10 and reply.output_tokens is None


def test_a_failed_call_costs_only_if_the_model_wrote(server):
    toml(PRICED)
    assert ask(server, failure(500, "boom")).cost is None
    assert ask(server, Script([*(delta(f"{number} ") for number in range(100)), DROP])).cost >= 100 * 10 / 1e6


def test_a_stored_contender_takes_the_price_of_today(server):
    stored = replace(find_contender("m", server.url, name="renamed"), target=None, price={"input_price": 7})
    toml(PRICED + '\nbase_url = "${ABSENTE}"\n[models.other]\nodd = 1')
    assert current_price(find_project(), stored)["input_price"] == 2
    for config in (PRICED + '\nmodel = "another"', "[models", ""):
        toml(config)
        assert current_price(find_project(), stored) == {"input_price": 7}


def test_a_run_shows_the_cost_of_an_alias_as_an_estimate(measure):
    assert measure("mistral:mistral-large-latest")["cost_estimated"].all()
    assert not measure("mistral:mistral-large-2512")["cost_estimated"].any()
