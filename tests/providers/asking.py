"""Calling an adapter in this process."""

import asyncio

import msgspec

from providers import Choice, ProviderError, Request, Settings
from tests.support.upstream import KEY

WHICH = {"q": Choice(instructions="Which?", criteria={"a": None, "b": None})}


def connect(adapter, url=None, model=None, **options):
    model = model or adapter.default_model or "open-model"
    return adapter(Settings(api_key=KEY, base_url=url, model=model, options=msgspec.convert(options, adapter.Options)))


def request(questions=WHICH, state="hello", **fields):
    encode = msgspec.json.encode
    return Request(state_json=encode(state), questions=questions, questions_json=encode(questions), **fields)


async def outcome_of(provider, asked=None):
    try:
        return await provider.decide(asked or request(), provider.model)
    except ProviderError as error:
        return error


def ask_each(provider, requests):
    """For each request in turn, the reply or the error."""

    async def session():
        await provider.start()
        try:
            return [await outcome_of(provider, asked) for asked in requests]
        finally:
            await provider.close()

    return asyncio.run(session())


def ask(provider, *arguments, **fields):
    return ask_each(provider, [request(*arguments, **fields)])[0]
