"""Something personal that is sent in the wrong place reaches no record and no log."""

import json
import re

import pytest

from gateway.domain.errors import malformed, quoted
from gateway.domain.quotations import without_quotations
from tests.api import ways_in
from tests.support import needs

PERSONAL = ["ana@example.com", "o'brien`\"@example.com", "4111111111111111"]


def misplaced(body, text):
    """The body with the text as a stray field and as a value, in each place in turn."""
    if isinstance(body, dict):
        yield body | {text: 1}
        for key, item in body.items():
            yield from (body | {key: changed} for changed in misplaced(item, text))
    elif isinstance(body, list):
        yield from ([changed, *body[1:]] for changed in misplaced(body[0], text))
    else:
        yield text


@pytest.mark.parametrize("api", ways_in.FORMATS)
def test_no_refusal_or_ignored_field_keeps_it(gateway, api):
    needs.slow("it makes hundreds of requests")
    path, body, headers = ways_in.request(api, "Hello")
    for number, sent in enumerate(misplaced(body, "\0")):
        text = json.dumps(PERSONAL[number % len(PERSONAL)])
        gateway.post(path, content=json.dumps(sent).replace('"\\u0000"', text), headers=headers)
    records = gateway.records(limit=200)
    log = re.sub(r'"run":"(\\.|[^"])*"', "", gateway.stderr)  # a run's id is taken as it is sent
    kept = json.dumps([(record["error"], record.get("ignoredFields")) for record in records]) + log
    assert any(record["error"] for record in records)
    assert "example.com" not in kept and PERSONAL[2] not in kept


@pytest.fixture(scope="module")
def gateway(shared_site):
    return shared_site.serve()


def test_the_caller_is_told_the_name_and_the_record_only_the_cause(gateway):
    refused = ways_in.ask(gateway, "ai_sdk", AnaSilva=1).json()
    assert refused["error"]["message"] == "The body: Object contains unknown field 'AnaSilva'."
    record = gateway.get(f"/v1/decisions/{refused['generationId']}").json()
    assert record["error"]["message"] == "The body: Object contains unknown field '…'."


@pytest.mark.parametrize("text", [*PERSONAL, "o'brien", "a\\", "' step '", "x" * 99])
def test_only_quotations_leave_a_message(text):
    message = """A question's {} and `x`'s 'step' are not {{"a": "b"}}, nor {}."""
    error = malformed(message.format(quoted(text), quoted(text))).body()
    assert without_quotations(error, {"step"}).message == message.format("'…'", "'…'")
