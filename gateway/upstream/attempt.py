"""One call to one provider: make it, check the reply, and work out what it cost."""

import asyncio
import time

from gateway.domain.calls import Attempt, Outcome, Result
from gateway.telemetry.scrubbing import crash_site, scrubbed
from gateway.upstream.checks import checked_answers
from gateway.upstream.connection import Target
from gateway.upstream.faults import meaning
from gateway.upstream.prices import has_token_counts
from providers import Fault, ProviderError, Reply, Request


async def attempt(
    target: Target, request: Request, model_is_named: bool, seconds: float
) -> tuple[Attempt, Result | ProviderError]:
    connection = target.connection
    provider = connection.provider
    started = time.monotonic()
    reply: Reply | None = None
    try:
        async with asyncio.timeout(min(seconds, connection.attempt_timeout or seconds)):
            reply = await provider.decide(request, target.model)
        if not _is_model_name(reply.model):
            raise ProviderError(Fault.MALFORMED_REPLY, "It does not say which model answered.")
        if model_is_named and not provider.answers_for(target.model, reply.model):
            raise ProviderError(Fault.MISMATCHED_REPLY, "It comes from another model than the one named.")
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
        made = _priced(target, reply, "ok", started)
        return made, Result(
            answers=answers,
            connection=connection.name,
            connection_identity=connection.identity,
            asked_model=target.model,
            model=reply.model,
            cost=made.cost,
            truncated=reply.truncated,
            answered_at=time.time(),
        )
    made = _priced(target, reply if isinstance(reply, Reply) else error.billed, meaning(error.fault).outcome, started)
    made.possibly_billed = error.possibly_billed and not made.billed and not connection.prices.free
    made.provider_said = scrubbed(error.said, request, provider.settings.api_key)
    return made, error


def _priced(target: Target, reply: Reply | None, outcome: Outcome, started: float) -> Attempt:
    connection = target.connection
    made = Attempt(connection=connection.name, model=target.model, outcome=outcome, seconds=time.monotonic() - started)
    if reply is not None:
        made.billed = True
        if _is_model_name(reply.model):
            made.model = reply.model
        made.cost = connection.prices.cost(made.model, reply.usage)
        if has_token_counts(reply.usage):
            made.input_tokens, made.output_tokens = reply.usage.input_tokens or 0, reply.usage.output_tokens
    return made


def _is_model_name(name: str) -> bool:
    return 0 < len(name) <= 200 and name.isprintable()
