"""What a call costs, and what a budget is charged when nobody knows."""

import math

import pytest

from gateway.domain.money import PICO
from gateway.upstream.prices import Prices, Rate
from providers import Settings, Usage
from providers.chat import Chat
from providers.openai import OpenAI
from tests.support.upstream import HANG, Says, answers
from tests.upstream.harness import CALL_COST, OK, Budget, Caller, Host, on_virtual_time


@pytest.mark.parametrize("usage", [{}, None, {"input_tokens": 0, "output_tokens": 0}, {"total_tokens": 420}])
@on_virtual_time
async def test_a_reply_with_no_usable_counts_has_no_cost_but_uses_up_the_budget(usage):
    main = Host(otherwise=lambda reply: reply | {"usage": usage})
    asked = await Caller(main).ask_all(range(50), at_once=1, budget=Budget(10 * CALL_COST))
    served = [each.bill for each in asked if each.outcome == OK]
    assert 1 <= len(served) <= 10 and asked[-1].outcome == (402, "rate_limited", "budget")
    assert all(bill.cost_usd is None and bill.estimated > CALL_COST for bill in served)


@on_virtual_time
async def test_a_model_with_no_price_is_estimated_at_twice_that_of_the_connections_own():
    budget = Budget(PICO)
    asked = await Caller(Host(price=None)).ask(model="jev-9.0.0", budget=budget)
    assert (asked.bill.cost_usd, asked.bill.estimated, budget.spent) == (None, 2 * CALL_COST, 2 * CALL_COST)


@on_virtual_time
async def test_with_no_price_at_all_the_estimate_is_that_of_a_dear_model():
    main = Host(price=None)
    main.model = "unlisted"
    assert (await Caller(main).ask()).bill.estimated == (400 * 5 + 20 * 25) * PICO // 10**6


@pytest.mark.parametrize(
    ("step", "price", "charged"),
    [(HANG, Rate(PICO, 0), True), (Says(503), Rate(PICO, 0), False), (HANG, Rate(0, 0), False)],
)
@on_virtual_time
async def test_a_call_that_was_possibly_billed_is_charged_to_the_budget(step, price, charged):
    budget = Budget(PICO)
    asked = await Caller(Host(otherwise=step, price=price)).ask("x" * 10_000, budget=budget)
    assert (asked.bill.cost_usd, asked.bill.possibly_billed, budget.spent) == (0, charged, asked.bill.estimated)
    assert budget.spent > 10_000 * PICO // 10**6 if charged else budget.spent == 0


@pytest.mark.parametrize("given", [{}, {"step": {"type": "choice", "choice": "reply", "confidence": math.nan}}])
@on_virtual_time
async def test_the_cost_is_that_of_all_attempts_the_invalid_ones_too(given):
    asked = await Caller(Host(otherwise=answers(given)), Host("spare")).ask()
    assert asked.attempts == [("main", "invalid_response"), ("spare", "ok")]
    assert (asked.bill.known_cost, asked.bill.usage.input_tokens) == (2 * CALL_COST, 800)


@on_virtual_time
async def test_reasoning_that_a_host_counts_only_in_the_total_is_priced_as_output():
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 600}
    asked = await Caller(Host(otherwise=lambda reply: reply | {"usage": usage}, price=Rate(0, PICO))).ask()
    assert asked.bill.cost_usd == 0.0005


@on_virtual_time
async def test_an_error_that_reports_no_tokens_is_not_billed():
    asked = await Caller(Host(otherwise=Says(503, {"usage": {"input_tokens": 0}}))).ask()
    assert not asked.bill.paid and asked.bill.estimated == 0


@pytest.mark.parametrize(
    ("adapter", "read", "written", "as_if_tokens"),
    [(OpenAI, 0, 800, 1200), (OpenAI, 500, 0, 550), (OpenAI, 900, 900, 1000), (Chat, 100, 800, 1200)],
)
def test_a_connections_own_price_allows_for_the_providers_prompt_cache(adapter, read, written, as_if_tokens):
    prices = Prices(adapter(Settings(api_key="key", base_url="http://127.0.0.1:1", model="any")), Rate(PICO, 0))
    usage = Usage(input_tokens=1000, cache_read_tokens=read, cache_write_tokens=written)
    assert prices.cost("gpt-6-luna", usage) == as_if_tokens * PICO // 10**6
