"""The contract that every adapter keeps, as pytest classes to subclass. Needs pytest."""

import asyncio
import json
import threading
from collections.abc import Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, ClassVar

import msgspec
import pytest

from providers import (
    Choice,
    ChoiceAnswer,
    Fault,
    Image,
    Provider,
    ProviderError,
    Question,
    Reply,
    Request,
    Score,
    ScoreAnswer,
    Settings,
    YesNo,
    YesNoAnswer,
)

__all__ = ["HttpProviderContract", "ProviderContract"]

_KEY = "contract-key"
_STATE = "My parcel was crushed"


def _request(images: dict[str, Image] | None = None) -> Request:
    questions: dict[str, Question] = {
        "damaged": YesNo({"statement": "Something is damaged"}),
        "desk": Choice(instructions="Which desk?", criteria={"transport": "Parcels", "accounts": "Invoices"}),
        "mood": Score(instructions="How upset?", criteria=["They are calm", "They are annoyed", "They are furious"]),
    }
    state = msgspec.json.encode({"zebra": " ".join([_STATE, *(images or ())]), "apple": 12345678901234567890123})
    return Request(
        state_json=state, questions=questions, questions_json=msgspec.json.encode(questions), images=images or {}
    )


def _decide(provider: Provider, request: Request | None = None, seconds: float | None = None) -> Reply:
    async def once() -> Reply:
        await provider.start()
        try:
            async with asyncio.timeout(seconds):
                return await provider.decide(request or _request(), provider.model)
        finally:
            await provider.close()

    return asyncio.run(once())


class ProviderContract:
    """Set `adapter`, and `model` if it has no default."""

    adapter: ClassVar[type[Provider]]
    model: ClassVar[str | None] = None

    @pytest.fixture
    def base_url(self) -> str | None:
        return None

    @pytest.fixture
    def provider(self, base_url: str | None) -> Provider:
        options = self.adapter.Options()
        return self.adapter(Settings(api_key=_KEY, base_url=base_url, model=self.model, options=options))

    def test_answers_each_kind_of_question(self, provider: Provider) -> None:
        assert provider.unsupported(_request(), provider.model) is None
        reply = _decide(provider)
        damaged, desk, mood = (reply.answers[name] for name in ("damaged", "desk", "mood"))
        assert isinstance(damaged, YesNoAnswer) and 0 <= damaged.probability <= 1
        assert isinstance(desk, ChoiceAnswer) and desk.probabilities.keys() == {"transport", "accounts"}
        assert desk.probabilities[desk.choice] == max(desk.probabilities.values())
        assert isinstance(mood, ScoreAnswer) and mood.probabilities.keys() == {"0", "1", "2"} and 0 <= mood.score <= 2
        assert desk.confidence is not None and mood.confidence is not None
        assert provider.answers_for(provider.model, reply.model)

    def test_serves_its_own_model_and_no_stranger(self, provider: Provider) -> None:
        assert provider.model_for(provider.model) == provider.model
        assert provider.model_for("some-other-model") is None


class Host(ThreadingHTTPServer):
    def __init__(self, contract: "HttpProviderContract") -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.contract = contract
        self.scripted: tuple[int, dict[str, str], bytes] | None = None
        self.received: list[str] = []  # each request's headers and body
        self.may_answer = threading.Event()
        self.may_answer.set()


class _Handler(BaseHTTPRequestHandler):
    server: Host

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.received.append(f"{self.headers}{body.decode(errors='replace')}")
        self.server.may_answer.wait()
        scripted = self.server.scripted
        status, headers, reply = scripted or (
            200,
            {},
            json.dumps(self.server.contract.answer(json.loads(body))).encode(),
        )
        self.send_response(status)
        for name, value in (headers | {"content-length": str(len(reply))}).items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):  # the call may have been cancelled
            self.wfile.write(reply)

    def log_message(self, *_: Any) -> None:
        pass


class HttpProviderContract(ProviderContract):
    """Also write `answer`, which plays the provider. The suite serves it on loopback."""

    def answer(self, body: Any) -> Any:
        """The JSON with which the provider would answer this request's JSON."""
        raise NotImplementedError

    @pytest.fixture
    def host(self) -> Iterator[Host]:
        with Host(self) as host:
            threading.Thread(target=host.serve_forever, args=(0.01,), daemon=True).start()
            yield host
            host.may_answer.set()
            host.shutdown()

    @pytest.fixture
    def base_url(self, host: Host) -> str:
        return f"http://127.0.0.1:{host.server_port}"

    def test_sends_everything_in_the_callers_order(self, provider: Provider, host: Host) -> None:
        assert _decide(provider).usage.input_tokens is not None
        (sent,) = host.received
        for expected in (_KEY, _STATE, "12345678901234567890123", "Something is damaged", "Invoices", "furious"):
            assert expected in sent
        assert sent.index("zebra") < sent.index("apple") and sent.index("Parcels") < sent.index("Invoices")

    def test_sends_an_image_or_says_that_it_cannot(self, provider: Provider, host: Host) -> None:
        request = _request({"<image>": Image("png", b"abc")})
        if provider.unsupported(request, provider.model) is None:
            _decide(provider, request)
            assert "YWJj" in host.received[0]

    @pytest.mark.parametrize(
        ("status", "body", "fault", "retryable"),
        [
            (400, b"{}", Fault.BAD_REQUEST, False),
            (401, b"{}", Fault.PROVIDER_KEY, False),
            (402, b"{}", Fault.PROVIDER_KEY, False),
            (403, b"<html>", Fault.CONTENT_BLOCKED, False),
            (413, b"", Fault.TOO_LARGE, False),
            (429, b"{}", Fault.RATE_LIMITED, True),
            (500, b"[", Fault.UNAVAILABLE, True),
            (529, b"null", Fault.OVERLOADED, True),
            (200, b"<html>", Fault.MALFORMED_REPLY, False),
            (200, b"[]", Fault.MALFORMED_REPLY, False),
        ],
    )
    def test_states_failures_as_facts(
        self, provider: Provider, host: Host, status: int, body: bytes, fault: Fault, retryable: bool
    ) -> None:
        host.scripted = (status, {}, body)
        error = _failure(provider)
        assert (error.fault, error.retryable, len(host.received)) == (fault, retryable, 1)

    def test_passes_on_the_providers_wait(self, provider: Provider, host: Host) -> None:
        host.scripted = (429, {"retry-after": "7"}, b"{}")
        assert _failure(provider).retry_after == 7

    def test_keeps_the_providers_words_from_the_caller(self, provider: Provider, host: Host) -> None:
        host.scripted = (400, {}, json.dumps({"error": {"message": _STATE}, "detail": _KEY}).encode())
        shown = str(_failure(provider))
        assert _STATE not in shown and _KEY not in shown

    def test_knows_that_a_refused_call_was_never_billed(self, provider: Provider, host: Host) -> None:
        host.shutdown()
        host.server_close()
        error = _failure(provider)
        assert (error.fault, error.retryable, error.possibly_billed) == (Fault.UNAVAILABLE, True, False)

    def test_can_be_cancelled(self, provider: Provider, host: Host) -> None:
        host.may_answer.clear()
        with pytest.raises(TimeoutError):
            _decide(provider, seconds=0.2)


def _failure(provider: Provider) -> ProviderError:
    with pytest.raises(ProviderError) as raised:
        _decide(provider)
    return raised.value
