import dataclasses
import enum
from datetime import date
from typing import Annotated, Literal

import pydantic
import pytest
from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypeAliasType

from decide_client import Client, Question, SchemaMismatch
from decide_client.testing import Stub
from tests.support.site import KEY


class Topic(enum.Enum):
    BILLING = "billing"
    BUG = "bug"


class Tone(BaseModel):
    anger: int = Field(gt=0, le=3, description="How upset?")
    is_leaving: bool = Field(False, alias="leaving", description="They will leave")


class Triage(BaseModel):
    model_config = ConfigDict(strict=True)

    topic: Annotated[Topic, Question("What about?", options={Topic.BUG: "It is broken"}), Field(description="One only")]
    tone: Tone = Field(description="Of the last message")


@pytest.fixture(scope="module")
def client(shared_gateway):
    with Client(shared_gateway.url, KEY) as made:
        yield made


def sent(shape, state="x"):
    stub = Stub()
    stub.fail("upstream")
    stub.client().try_decide(shape, state)
    return stub.requests[0].body


def test_a_model_is_asked_with_every_description_and_bound(client, shared_upstream):
    decision = client.decide(Triage, "bug")
    assert decision.value == Triage(topic=Topic.BUG, tone=Tone(anger=3, leaving=False))
    assert decision.meta.tone.is_leaving.probability == 0.1
    asked = shared_upstream.calls[0].body["questions"]
    assert {name: question["instructions"] for name, question in asked.items()} == {
        "topic": "One only\nWhat about?",
        "tone.anger": "Of the last message\nHow upset?",
        "tone.leaving": "Of the last message\nThey will leave",
    }
    assert (asked["topic"]["criteria"]["bug"], len(asked["tone.anger"]["criteria"])) == ("It is broken", 3)
    step = client.feedback(decision, Triage(topic=Topic.BILLING, tone=Tone(anger=1)))
    assert step.feedback == {"value": {"topic": "billing", "tone": {"anger": 1, "leaving": False}}}


@pytest.mark.parametrize("dataclass", [pydantic.dataclasses.dataclass, dataclasses.dataclass])
def test_a_dataclass_keeps_its_descriptions_wherever_they_are(client, dataclass):
    @dataclass
    class Review:
        tone: Tone
        stars: Annotated[int, Field(ge=1, le=5, description="How many?")]
        spam: bool = Field(description="It is spam")
        rude: bool = dataclasses.field(default=False, metadata={"description": "It is rude"})

    instructions = [question["instructions"] for question in sent(Review)["questions"].values()]
    assert instructions[2:] == ["How many?", "It is spam", "It is rude"]
    assert client.decide(Review, "x").value == Review(Tone(anger=3), 5, False, False)


Desk = TypeAliasType("Desk", Annotated[Literal["billing", "bug"], Field(description="Which desk?")])


class Report(BaseModel):
    """Judge the last message only."""

    desk: Desk
    later: "DefinedLater"


class DefinedLater(BaseModel):
    spam: bool = Field(description="It is spam")


def test_a_docstring_a_type_alias_and_a_forward_reference_keep_their_descriptions(client):
    assert [question["instructions"] for question in sent(Report)["questions"].values()] == [
        "Judge the last message only.\nWhich desk?",
        "Judge the last message only.\nIt is spam",
    ]
    assert client.decide(Report, "bug").value.desk == "bug"


def test_descriptions_that_cannot_be_sent_are_warned_of():
    class Odd(BaseModel):
        size: Annotated[Literal["s", "l"], Question("Size?", levels={1: "Small", 2: "Large"})]

    with pytest.warns(UserWarning, match="size"):
        sent(Odd)


def test_a_validator_that_refuses_the_answer_is_a_mismatch(client):
    class Picky(BaseModel):
        step: Annotated[str, Field(max_length=2)]
        urgent: bool

    with pytest.raises(SchemaMismatch, match="step"):
        client.decide(Picky, "refund", schema="next-step")


def test_a_model_can_be_the_state_or_a_part_of_it():
    class Order(BaseModel):
        placed: date
        amount: float

    order = Order(placed=date(2026, 1, 2), amount=1.5)
    assert sent(Tone, order)["state"] == {"placed": "2026-01-02", "amount": 1.5}
    assert sent(Tone, {"orders": [order]})["state"] == {"orders": [{"placed": "2026-01-02", "amount": 1.5}]}
    with pytest.raises(ValueError, match="float"):
        sent(Tone, Order(placed=date(2026, 1, 2), amount=float("nan")))
