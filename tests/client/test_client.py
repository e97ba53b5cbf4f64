import asyncio
import enum
from dataclasses import dataclass
from typing import Annotated, Literal

import msgspec
import pytest

from decide_client import AsyncClient, Client, DecideError, Question, SchemaMismatch, run_scope
from decide_client.testing import Stub
from tests.support import needs
from tests.support.process import eventually
from tests.support.servers import free_port
from tests.support.site import KEY, connection
from tests.support.upstream import HTML, Says


@dataclass
class NextStep:
    step: Literal["refund", "lookup", "answer", "human"]
    urgent: bool


class Topic(enum.Enum):
    BILLING = "billing"
    BUG = "bug"
    ACCOUNT = "account"
    OTHER = "other"


class Tone(msgspec.Struct):
    anger: Annotated[int, msgspec.Meta(ge=1, le=3, description="How upset?")]
    is_leaving: Annotated[bool, "They will leave"] = msgspec.field(name="leaving")


class Triage(msgspec.Struct):
    topic: Annotated[Topic, Question("What about?", options={Topic.BUG: "It is broken"})]
    tone: Tone


@pytest.fixture(scope="module")
def client(shared_gateway):
    with Client(shared_gateway.url, KEY) as made:
        yield made


@pytest.mark.parametrize("schema", [None, "triage@1"])
@pytest.mark.parametrize("transport", ["http", "ag-ui"])
def test_one_type_decodes_its_own_questions_and_a_pinned_schema(shared_gateway, transport, schema):
    async def asynchronously():
        async with AsyncClient(shared_gateway.url, KEY, transport=transport) as client:
            return await client.decide(Triage, {"text": "bug"}, schema=schema)

    with Client(shared_gateway.url, KEY, transport=transport) as client:
        decisions = [client.decide(Triage, {"text": "bug"}, schema=schema), asyncio.run(asynchronously())]
    for decision in decisions:
        assert decision.value == Triage(Topic.BUG, Tone(3, False))
        assert (decision.meta.topic.confidence, decision.meta.tone.is_leaving.probability) == (0.88, 0.1)
        assert decision.meta["tone.anger"].score == 3 and decision.unsure == [] and decision.cost_usd > 0


def test_a_type_becomes_questions(client, shared_upstream):
    client.decide(Triage, "x")
    assert shared_upstream.calls[0].body["questions"] == {
        "topic": {
            "type": "choice",
            "instructions": "What about?",
            "criteria": {"billing": None, "bug": "It is broken", "account": None, "other": None},
        },
        "tone.anger": {"type": "score", "instructions": "How upset?", "criteria": [f"{n} of 1 to 3" for n in "123"]},
        "tone.leaving": {"type": "noul", "instructions": "They will leave"},
    }


@pytest.mark.parametrize(
    "fields",
    [
        [("step", Literal["refund", "lookup"]), ("urgent", bool)],  # even though this answer is "refund"
        [("step", bool), ("urgent", bool)],
        [("urgent", bool)],
    ],
)
def test_a_type_that_does_not_fit_the_schema_is_a_programming_error(client, fields):
    with pytest.raises(SchemaMismatch, match="step"):
        client.try_decide(msgspec.defstruct("Stale", fields), "refund", schema="next-step")


def test_other_programming_errors_propagate_before_anything_is_paid(client, shared_upstream):
    with pytest.raises(TypeError, match="note"):
        client.try_decide(msgspec.defstruct("Open", [("note", str)]), "x")
    with pytest.raises(ValueError, match="float"):
        client.try_decide(NextStep, {"amount": float("nan")})
    assert not shared_upstream.calls


FAILURES = {
    "invalid_request": (Says(413), False),
    "unauthorized": (Says(401), False),
    "rate_limited": (Says(429, headers={"retry-after": "60"}), True),
    "upstream": (Says(501), True),
    "invalid_response": (HTML, False),
}


def test_one_error_class_has_the_five_codes(site, upstream):
    cases = {f"{code}-{transport}": (code, transport) for code in FAILURES for transport in ("http", "ag-ui")}
    connections = {name: connection(upstream) for name in cases}
    gateway = site.serve(connections, others={name: {"connections": [name]} for name in cases})
    for name, (code, transport) in cases.items():
        upstream.otherwise, retryable = FAILURES[code]
        client = Client(gateway.url, f"key-of-{name}", transport=transport, http=gateway.http)
        with pytest.raises(DecideError) as raised:
            client.decide(NextStep, "x")
        assert (raised.value.code, raised.value.retryable, raised.value.id[:4]) == (code, retryable, "dec_")
        assert client.try_decide(NextStep, "x") is None


def test_try_decide_is_none_when_unsure_or_unreachable(client):
    assert client.try_decide(NextStep, "human").value == NextStep("human", False)
    assert client.try_decide(NextStep, "human, unclear") is None
    assert Client(f"http://127.0.0.1:{free_port()}").try_decide(NextStep, "human") is None


def test_cancellation_propagates(upstream):
    async def cancel():
        async with AsyncClient(upstream.url, KEY) as client:
            asking = asyncio.create_task(client.try_decide(NextStep, "x"))
            await asyncio.to_thread(eventually, lambda: upstream.calls)
            asking.cancel()
            await asking

    upstream.open.clear()
    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cancel())


@pytest.mark.parametrize(
    ("ending", "reason", "retryable"),
    [
        ('data: {"type": "RUN_FINISHED"}\r\n\r\n', "missing_result", False),
        ('data: {"type": "RUN_FINISHED", "outcome": {"type": "cancelled"}}\n\n', "cancelled", False),
        ('data: {"type": "RUN_FINISHED", "outcome": {"type": "interrupt"}}\n\n', "interrupted", False),
        ('data: {"type": "RUN_FINISHED", "result": {"kind": "other"}}\n\n', "malformed", False),
        ('data: {"type": "RUN_ERROR", "code": "boom", "message": "x"}\n\n', "boom", False),
        ('data: {"type": "RUN_FINI', "cut_short", True),
        ("", "cut_short", True),
    ],
)
def test_ag_ui_runs_that_end_badly(upstream, ending, reason, retryable):
    upstream.otherwise = Says(200, 'data: {"type": "RUN_STARTED"}\n\n' + ending)
    with pytest.raises(DecideError) as raised:
        Client(upstream.url, transport="ag-ui").decide(NextStep, "x")
    assert (raised.value.reason, raised.value.retryable) == (reason, retryable)


def test_a_run_its_feedback_and_its_trace(client):
    with run_scope("ticket/42 é?") as run:
        decision = client.decide(Triage, "billing")
        route = client.route(["delivery"], schema="support-desk")
    client.decide(NextStep, "outside the run")
    client.feedback(decision, Triage(Topic.ACCOUNT, Tone(1, True)))
    client.feedback(route, {"branch": "other"})
    trace = client.trace(run)
    assert [step.feedback["value"] for step in trace.steps] == [
        {"topic": "account", "tone": {"anger": 1, "leaving": True}},
        {"branch": "other"},
    ]
    assert trace.cost_usd == pytest.approx(decision.cost_usd + route.cost_usd)


def test_a_persons_reply_is_taken_by_name_or_number(client):
    route = client.route(["unclear"], branches=["Sales", "tech support"], default="x", on_low_confidence="ask_human")
    replies = [" sales\n", "TECH  support", 2, " 1. ", "3", "0", "", "sal"]
    assert [route.resolve(reply) for reply in replies] == [
        "Sales",
        "tech support",
        "tech support",
        "Sales",
        *[None] * 4,
    ]


def test_tools(client):
    assert client.tools("openai")[0]["function"]["name"] == "decide"
    assert client.call_tool("decide", {"context": "urgent", "question": "Hurry"}) == {"probability": 0.95}


def test_the_stub():
    stub, triage = Stub(), Triage(Topic.BUG, Tone(2, False))
    stub.answer(triage)
    stub.answer(triage, unsure=["topic"])
    stub.fail("rate_limited")
    stub.ask_human(["a", "b"])
    client = stub.client()
    with run_scope("r"):
        assert asyncio.run(stub.async_client().decide(Triage, "x")).value == triage
    assert client.try_decide(Triage, "x") is client.try_decide(Triage, "x") is None
    assert client.route(["x"], schema="desk").resolve("2") == "b"
    assert (stub.requests[0].body["state"], stub.requests[0].run_id) == ("x", "r")
    with pytest.raises(AssertionError, match="no reply queued"):
        client.try_decide(Triage, "x")


def test_an_int_in_steps_is_asked_at_its_multiples(client, shared_upstream):
    @dataclass
    class Share:
        percent: Annotated[int, msgspec.Meta(gt=0, le=100, multiple_of=25)]

    assert client.decide(Share, "x").value == Share(100)
    assert len(shared_upstream.calls[0].body["questions"]["percent"]["criteria"]) == 4


def test_feedback_on_a_choice_between_numbers(client):
    class Floor(msgspec.Struct):
        floor: Literal[1, 2]

    assert client.feedback(client.decide(Floor, "x"), Floor(2)).feedback == {"value": {"floor": "2"}}


def test_feedback_keeps_answers_that_equal_their_defaults(client):
    class Flags(msgspec.Struct, omit_defaults=True):
        spam: bool = False
        rude: bool = False

    step = client.feedback(client.decide(Flags, "x"), Flags(spam=True))
    assert step.feedback == {"value": {"spam": True, "rude": False}}


def test_a_run_id_that_no_header_can_carry_is_a_mistake_in_the_program():
    with pytest.raises(ValueError, match="run id"), run_scope("ticket\n"):
        pass


@pytest.mark.parametrize("messages", ["delivery", [("user", "delivery")], [{"type": "human", "content": "delivery"}]])
def test_a_router_takes_messages_in_any_usual_form(client, messages):
    assert client.route(messages, schema="support-desk").branch == "delivery"


def test_a_tools_arguments_may_be_the_text_that_a_model_wrote(client):
    assert client.call_tool("decide", '{"context": "urgent", "question": "It is"}') == {"probability": 0.95}
    with pytest.raises(DecideError, match="Call decide again"):
        client.call_tool("decide", '{"context": ')


def test_try_decide_warns_of_a_failure_that_will_not_pass(client, caplog):
    assert client.try_decide(NextStep, "x", schema="next_step") is None
    assert "No schema 'next_step'" in caplog.text


def test_a_subject_and_tags_reach_the_record(client):
    about = {"subject": "kund-81 é", "tags": {"ticket": 4410, "note": "a, b=c 100% é"}}
    with run_scope() as run:
        client.decide(NextStep, "x", **about)
        client.route("delivery", schema="support-desk", **about)
        client.call_tool("decide", {"context": "x", "question": "It is"}, **about)
    recorded = [(step.subject, step.tags) for step in client.trace(run).steps]
    assert recorded == [("kund-81 é", {"ticket": "4410", "note": "a, b=c 100% é"})] * 3
    with pytest.raises(ValueError, match="subject"):
        client.decide(NextStep, "x", subject="two\nlines")


def test_low_priority_and_the_current_trace_are_passed_on(client, shared_gateway):
    tracer = needs.module("opentelemetry.sdk.trace").TracerProvider().get_tracer("test")
    with tracer.start_as_current_span("work") as span:
        decision = client.decide(NextStep, "x", priority="low")
    record = shared_gateway.get(f"/v1/decisions/{decision.id}").json()
    assert (record["purpose"], record["traceId"]) == ("batch", f"{span.get_span_context().trace_id:032x}")


def test_the_sure_answers_can_be_kept_and_escalated_ones_are_named():
    stub = Stub()
    stub.answer(Triage(Topic.BUG, Tone(2, False)), unsure=["tone.anger"], escalated=["topic"])
    decision = stub.client().decide(Triage, "x")
    assert (decision.sure, decision.escalated) == ({"topic": Topic.BUG, "tone.leaving": False}, ["topic"])


def test_a_pinned_schema_needs_no_type_or_only_a_loose_one(client):
    assert client.decide(dict, "human", schema="next-step").value == {"step": "human", "urgent": False}
    assert client.decide(dict[str, object], "human", schema="next-step").sure["step"] == "human"
    loose = msgspec.defstruct("Loose", [("step", str), ("urgent", bool)])
    assert client.decide(loose, "human", schema="next-step").value.step == "human"
    with pytest.raises(TypeError, match="schema"):
        client.decide(dict, "human")
