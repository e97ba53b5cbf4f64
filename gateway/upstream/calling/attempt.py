"""One call to one provider: make it, check the reply, and work out what it cost."""

import asyncio
import time

from gateway.domain.calls import Attempt, Result
from gateway.telemetry.scrubbing import crash_site, scrubbed
from gateway.upstream.call import Call
from gateway.upstream.calling.checks import checked_answers
from gateway.upstream.calling.model_names import counted_name
from gateway.upstream.connection import Target
from gateway.upstream.faults import meaning
from gateway.upstream.prices import has_token_counts
from providers import Fault, ProviderError, Reply, Usage

_MAX_RETRY_AFTER = 300.0


def attempt_timeout(call: Call, target: Target, now: float) -> asyncio.Timeout:
    seconds = call.deadline - now
    return asyncio.timeout(min(seconds, target.connection.attempt_timeout or seconds))


async def attempt(
    call: Call, target: Target, limit: asyncio.Timeout, started: float
) -> tuple[Attempt, Result | ProviderError]:
    connection, request = target.connection, call.request
    provider = connection.provider
    reply: Reply | None = None
    try:
        async with limit:
            reply = await provider.decide(request, target.model)
        if not _is_model_name(reply.model):
            raise ProviderError(Fault.MALFORMED_REPLY, "It does not say which model answered.")
        if call.model_is_named and not provider.answers_for(target.model, reply.model):
            hint = f"It comes from another model than the one named. {provider.wrong_model_advice}"
            raise ProviderError(Fault.MISMATCHED_REPLY, hint.strip())
        answers = checked_answers(request.questions, reply.answers)
    except TimeoutError:
        error = ProviderError(Fault.TIMEOUT, possibly_billed=True)
    except ProviderError as raised:
        error = raised.with_traceback(None)
    except Exception as bug:  # an adapter's own fault is no reason not to try the next connection
        error = ProviderError(
            Fault.UNAVAILABLE, "Its adapter failed.", said=crash_site(bug), retryable=False, possibly_billed=True
        )
    else:
        made = _billed_attempt(call, target, started, reply)
        return made, Result(
            answers=answers,
            connection=connection.name,
            connection_identity=connection.identity,
            asked_model=target.model,
            model=reply.model,
            counted_model=made.model,
            cost=made.cost,
            truncated=reply.truncated,
            stated_probabilities=reply.stated_probabilities,
            answered_at=time.time(),
        )
    if billed := reply if isinstance(reply, Reply) else error.billed:
        made = _billed_attempt(call, target, started, billed)
    else:
        made = unanswered_attempt(call, target, started, possibly_billed=error.possibly_billed)
    made.outcome = meaning(error).outcome
    made.provider_said = scrubbed(error.said, request, provider.settings.api_key)
    if error.retry_after is not None:
        error.retry_after = min(error.retry_after, _MAX_RETRY_AFTER) if error.retry_after >= 0 else None
    return made, error


def unanswered_attempt(call: Call, target: Target, started: float, *, possibly_billed: bool) -> Attempt:
    made, prices = _new_attempt(call, target, started, target.model), target.connection.prices
    made.outcome = "timeout"
    if possibly_billed and not prices.free:
        made.possibly_billed = True
        made.estimate = prices.estimate(target.model, Usage(), call.request)
    return made


def _billed_attempt(call: Call, target: Target, started: float, reply: Reply) -> Attempt:
    model = reply.model if _is_model_name(reply.model) else target.model
    made, prices = _new_attempt(call, target, started, model), target.connection.prices
    made.billed = True
    made.cost = prices.cost(model, reply.usage)
    if made.cost is None:
        made.estimate = prices.estimate(model, reply.usage, call.request)
    if has_token_counts(reply.usage):
        made.input_tokens, made.output_tokens = reply.usage.input_tokens or 0, reply.usage.output_tokens
    return made


def _new_attempt(call: Call, target: Target, started: float, model: str) -> Attempt:
    seconds = target.connection.gate.clock() - started
    return Attempt(
        connection=target.connection.name,
        model=counted_name(call, target, model),
        provider=target.connection.provider_name,
        asked_model=counted_name(call, target, target.model),
        outcome="ok",
        seconds=seconds,
        started_at=time.time() - seconds,
        escalation=call.purpose == "escalation",
    )


def _is_model_name(name: str) -> bool:
    return 0 < len(name) <= 200 and name.isprintable()
