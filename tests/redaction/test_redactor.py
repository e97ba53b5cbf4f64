import asyncio
import json

import msgspec
import phonenumbers
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.config.file_format import RedactEntry
from gateway.config.problems import Findings, Place
from gateway.config.redaction import load_redactor
from gateway.domain.errors import GatewayError
from gateway.domain.redaction import redactor as limits
from tests.redaction.texts import NEAR_MISSES, PERSONAL

KINDS = ["email", "phone", "card", "iban", "ip"]


def redactor(kinds=KINDS, region="gb", findings=None, **patterns):
    return load_redactor(RedactEntry(kinds, patterns, region), Place(findings or Findings(), ""))


EVERYTHING = redactor(member=r"M-\d{7}")


def redacted(state_json, by=EVERYTHING):
    return asyncio.run(by.redact(state_json))


@pytest.mark.parametrize(("text", "expected"), [*PERSONAL.items(), *zip(NEAR_MISSES, NEAR_MISSES, strict=True)])
def test_personal_data_goes_and_near_misses_stay(text, expected):
    all_escaped = '"' + "".join(f"\\u{ord(character):04x}" for character in text) + '"'
    for written in (msgspec.json.encode(text), all_escaped.encode()):
        assert json.loads(redacted(written)) == expected


def test_keys_and_card_numbers_are_redacted_and_all_else_stays_as_sent():
    state = (
        rb'{"z":1.50,"a@example.com":[4111111111111111,4111111111111111.0,4111111111111112,0.4111111111111111,1e400],'
        rb'"b":"\u00e9\"\\","z":"\\\nA@example.com 4111 1111 1111 1111"}'
    )
    assert redacted(state) == (
        rb'{"z":1.50,"<EMAIL_1>":["<CARD_1>","<CARD_1>",4111111111111112,0.4111111111111111,1e400],'
        rb'"b":"\u00e9\"\\","z":"\\\n<EMAIL_1> <CARD_1>"}'
    )


@pytest.mark.parametrize("region", ["US", "DE", "FR", "IT", "IN", "BR", "AR", "JP", "KR", "AU", "RU", "NO", "JE"])
def test_a_regions_example_numbers_are_found_in_each_of_their_formats(region):
    numbers = [phonenumbers.example_number_for_type(region, kind) for kind in (0, 1)]  # a landline and a mobile
    written = [[f"on {phonenumbers.format_number(number, style)}." for style in range(4)] for number in numbers]
    state = json.loads(redacted(json.dumps(written).replace("tel:", "").encode(), redactor(["phone"], region)))
    assert [len({*texts}) for texts in state] == [1, 1] and state[0][0] == "on <PHONE_1>."


def test_only_the_kinds_that_are_listed_go():
    state = b'["a@example.com 020 7946 0958 +44 20 7946 0958",4111111111111111]'
    assert redacted(state, redactor(["phone"], None)) == b'["a@example.com 020 7946 0958 <PHONE_1>",4111111111111111]'


def test_a_placeholder_that_is_already_in_the_state_is_not_used_again():
    assert redacted(rb'"<EMAIL_1> \u003cEMAIL_2\u003e a@example.com"') == b'"<EMAIL_1> <EMAIL_2> <EMAIL_3>"'


def test_no_part_of_overlapping_values_remains():
    assert redacted(b'"ref 4111 1111 1111 1111 x"', redactor(ref=r"ref \d{4}")) == b'"<REF_1><CARD_1> x"'


def test_a_pattern_can_look_for_a_backslash():
    assert redacted(rb'"by CORP\\tom"', redactor([], login=r"CORP\\\w+")) == b'"by <LOGIN_1>"'


def test_a_large_state_keeps_its_placeholders_from_end_to_end():
    padding = "word " * 20_000
    state = json.loads(redacted(msgspec.json.encode(["a@example.com", padding + "b@example.com a@example.com"])))
    assert state == ["<EMAIL_1>", padding + "<EMAIL_2> <EMAIL_1>"]


HARMLESS_TEXT = st.lists(
    st.sampled_from(NEAR_MISSES) | st.text(st.characters(exclude_categories=["Nd", "Cs"], exclude_characters="@\uff20"))
).map("; ".join)
HARMLESS_STATES = st.recursive(
    HARMLESS_TEXT | st.integers(-(10**12), 10**12) | st.floats(-1e9, 1e9) | st.booleans() | st.none(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(HARMLESS_TEXT, inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(HARMLESS_STATES, max_size=3), st.booleans())
def test_a_state_with_nothing_to_redact_is_unchanged_byte_for_byte(state, escaped):
    written = json.dumps(state, ensure_ascii=escaped, separators=(",", ":")).encode()
    assert redacted(written) == written


def test_a_pattern_that_never_ends_refuses_its_request_while_others_are_served(monkeypatch):
    monkeypatch.setattr(limits, "_BASE_CPU_SECONDS", 0.2)
    stalling = redactor([], slow=r"(a|aa)+$")

    async def both():
        stalled = asyncio.create_task(stalling.redact(b'"' + b"a" * 80 + b'!"'))
        await asyncio.sleep(0)
        assert await EVERYTHING.redact(b'"a@example.com"') == b'"<EMAIL_1>"' and not stalled.done()
        await stalled

    with pytest.raises(GatewayError, match="took too long to redact, and was not sent"):
        asyncio.run(both())


def test_a_state_that_has_queued_too_long_is_shed(monkeypatch):
    monkeypatch.setattr(limits, "_MAX_QUEUE_SECONDS", -1)
    with pytest.raises(GatewayError, match="waiting to be redacted"):
        redacted(msgspec.json.encode("word " * 5000))


def test_mistakes_in_the_settings_are_named():
    findings = Findings()
    redactor([], None, findings)
    redactor(KINDS, "UK", findings, open="(", huge="((a{999}){999}){999}", Quoted="\bM")
    assert [problem.split(",")[0].split(": ")[:2] for problem in findings.problems] == [
        ["would redact nothing", "list `kinds`"],
        ["phone_region", "must be a country's two-letter ISO code"],
        ["patterns.open", "is not a valid regular expression"],
        ["patterns.huge", "asks for over 100"],
        ["patterns.Quoted", "rename it with 1 to 57 lower-case letters"],
        ["patterns.Quoted", "holds a backspace"],
    ]
