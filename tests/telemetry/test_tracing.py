import secrets
import signal
import subprocess
import sys
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support import needs
from tests.support import upstream as fake
from tests.support.process import eventually
from tests.support.site import KEY, connection
from tests.support.upstream import Says, Upstream

CALLERS_SPAN = "00f067aa0ba902b7"
SHADOW = {"mode": "shadow", "share": 1, "connection": "big"}


class Collector:
    """Receives OTLP over HTTP. Clear `open` to have it take exports and never answer."""

    def __init__(self):
        messages = needs.module("opentelemetry.proto.collector.trace.v1.trace_service_pb2")
        self.bodies, self.open, self._parse = [], threading.Event(), messages.ExportTraceServiceRequest.FromString
        self.open.set()
        collector = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                assert self.path == "/v1/traces"
                collector.bodies.append(self.rfile.read(int(self.headers["content-length"])))
                collector.open.wait()
                self.send_response_only(200)
                self.end_headers()

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        self.environment = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{self._server.server_port}"}

    def resources(self):
        return [resource for body in self.bodies for resource in self._parse(body).resource_spans]

    def spans(self, trace_id):
        spans = [span for resource in self.resources() for scope in resource.scope_spans for span in scope.spans]
        return sorted((it for it in spans if it.trace_id.hex() == trace_id), key=lambda it: it.start_time_unix_nano)

    def wait_for(self, count, trace_id):
        eventually(lambda: len(self.spans(trace_id)) >= count)
        return self.spans(trace_id)

    def close(self):
        self.open.set()
        self._server.shutdown()
        self._server.server_close()


def attributes(holder):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in holder.attributes}


def new_trace(flags="01"):
    trace_id = secrets.token_hex(16)
    return trace_id, {"traceparent": f"00-{trace_id}-{CALLERS_SPAN}-{flags}"}


@pytest.fixture(scope="module")
def collector():
    with closing(Collector()) as made:
        yield made


@pytest.fixture(scope="module")
def gateway(shared_site, collector):
    shared_site.environment |= collector.environment | {"OTEL_BSP_SCHEDULE_DELAY": "20"}
    with closing(Upstream()) as second:
        connections = {
            "main": connection(shared_site.upstream),
            "once": connection(shared_site.upstream, retries=0),
            "big": connection(second, model="jev-1.13.0"),
        }
        others = {
            "retrying": {"connections": ["main"]},
            "failing-over": {"connections": ["once", "big"]},
            "escalating": {"connections": ["main"], "escalate": {"connection": "big"}},
            "shadowed": {"connections": ["main"], "rollouts": {"next-step": SHADOW}},
        }
        yield shared_site.serve(connections, others=others)


@pytest.mark.parametrize(
    ("workspace", "script", "expected"),
    [
        ("retrying", [Says(503)], [("main", "unavailable", None), ("main", None, None)]),
        ("failing-over", [Says(503)], [("once", "unavailable", None), ("big", None, None)]),
        ("escalating", [], [("main", None, None), ("big", None, True)]),
    ],
    ids=["retry", "failover", "escalation"],
)
def test_each_attempt_is_a_span_under_the_callers(gateway, collector, shared_upstream, workspace, script, expected):
    shared_upstream.script += script
    trace_id, headers = new_trace()
    headers["tracestate"] = "vendor=a1,other=b2"
    answer = gateway.decide("unclear", key=f"key-of-{workspace}", headers=headers).json()

    decision, first, second = collector.wait_for(3, trace_id)
    assert decision.trace_state == second.trace_state == "vendor=a1,other=b2"
    assert (decision.name, decision.parent_span_id.hex()) == ("decision next-step@1", CALLERS_SPAN)
    assert attributes(decision) == {
        "decide.id": answer["id"],
        "decide.workspace": workspace,
        "decide.api": "decide",
        "decide.cache": "miss",
        "decide.cost_usd": answer["costUsd"],
        "decide.unsure": 2,
    }
    facts = ("decide.connection", "error.type", "decide.escalation")
    assert [tuple(map(attributes(span).get, facts)) for span in (first, second)] == expected
    assert first.parent_span_id == second.parent_span_id == decision.span_id
    assert decision.start_time_unix_nano < first.start_time_unix_nano < second.start_time_unix_nano
    assert (bool(first.status.code), second.status.code) == (bool(script), 0)
    assert attributes(second)["gen_ai.response.model"] == second.name.removeprefix("decide ")
    assert attributes(first)["gen_ai.request.model"] == "jev-latest"
    assert attributes(second)["gen_ai.provider.name"] == "typesafe"
    assert attributes(second)["gen_ai.usage.output_tokens"] == 20

    record = gateway.get(f"/v1/decisions/{answer['id']}", headers={"authorization": f"Bearer key-of-{workspace}"})
    assert record.json()["traceId"] == gateway.log("decision")[-1]["traceId"] == trace_id


def test_a_malformed_exporter_header_is_reported_without_its_token(site, collector):
    site.environment |= collector.environment | {"OTEL_EXPORTER_OTLP_HEADERS": "Authorization: Bearer private-token"}
    log = site.serve().stderr
    assert "Header format invalid" in log and "private-token" not in log


def test_no_span_holds_a_state_a_key_or_anything_else_that_a_caller_wrote(gateway, collector, shared_upstream):
    shared_upstream.script.append(Says(503, {"detail": {"message": f"private-state {fake.KEY}"}}))
    trace_id, headers = new_trace()
    headers |= {"decide-subject": "private-subject", "decide-tags": "a=private-tag", "decide-run-id": "private-run"}
    refused = gateway.decide("private-state", "private-schema", headers=headers).json()
    assert gateway.decide("private-state", headers=headers).status_code == 200
    assert attributes(collector.wait_for(4, trace_id)[0])["error.type"] == refused["code"]
    assert not [it for it in ("private-", KEY, fake.KEY) if it.encode() in b"".join(collector.bodies)]
    assert attributes(collector.resources()[0].resource)["service.name"] == "decide-gateway"


def test_a_shadow_is_under_its_decision_in_a_trace_that_the_gateway_began(gateway, collector):
    gateway.decide(key="key-of-shadowed")
    (record,) = gateway.records("key-of-shadowed")
    decision, _, shadow, attempt = collector.wait_for(4, record["traceId"])
    assert (decision.parent_span_id, shadow.parent_span_id) == (b"", decision.span_id)
    assert (attributes(shadow)["decide.purpose"], attempt.parent_span_id) == ("shadow", shadow.span_id)


def test_an_unsampled_trace_or_an_unknown_caller_exports_nothing(gateway, collector):
    (unsampled, quiet), (unknown, keyless), (last, headers) = new_trace("00"), new_trace(), new_trace()
    answer = gateway.decide(headers=quiet).json()
    gateway.decide(key="wrong", headers=keyless)
    gateway.decide(headers=headers)
    collector.wait_for(1, last)
    assert collector.spans(unsampled) == collector.spans(unknown) == []
    assert gateway.get(f"/v1/decisions/{answer['id']}").json()["traceId"] == unsampled


def test_a_collector_that_hangs_or_is_gone_holds_up_neither_decisions_nor_the_exit(site):
    with closing(Collector()) as hanging:
        hanging.open.clear()
        small_queue = {"OTEL_BSP_MAX_QUEUE_SIZE": "4", "OTEL_BSP_MAX_EXPORT_BATCH_SIZE": "2"}
        site.environment |= hanging.environment | small_queue | {"OTEL_EXPORTER_OTLP_TIMEOUT": "600"}
        gateway = site.serve()
        gateway.decide()
        eventually(lambda: hanging.bodies)
        assert {gateway.decide(number).status_code for number in range(20)} == {200}
        assert len(hanging.bodies) == 1
    assert {gateway.decide(number).status_code for number in range(20)} == {200}
    gateway.signal(signal.SIGINT)
    assert gateway.wait(25).code == 0


def test_a_command_exports_its_spans_before_it_ends(site, collector):
    site.environment |= collector.environment | {"OTEL_SERVICE_NAME": "by-hand"}
    site.configure().run("ask", "next-step", "hello")
    assert attributes(collector.resources()[-1].resource)["service.name"] == "by-hand"


@pytest.mark.parametrize(
    ("variable", "value", "said"),
    [("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", "http/protobuf"), ("OTEL_BSP_MAX_QUEUE_SIZE", "-1", "is not valid")],
)
def test_settings_that_cannot_be_honoured_are_named_and_stop_nothing(site, collector, variable, value, said):
    site.environment |= collector.environment | {variable: value}
    gateway = site.serve()
    assert said in gateway.log("no spans are exported")[0]["event"] and gateway.decide().status_code == 200


def test_with_tracing_off_only_a_valid_trace_id_is_recorded(site):
    gateway, (trace_id, headers) = site.serve(), new_trace()
    valid = headers["traceparent"]
    invalid = [valid + "-more", valid.upper(), "ff" + valid[2:], valid.replace(trace_id, "0" * 32), "nonsense"]
    for header in (valid, f"01{valid[2:]}-more", *invalid):
        assert gateway.decide(headers={"traceparent": header}).status_code == 200
    assert [line.get("traceId") for line in gateway.log("decision")] == [trace_id] * 2 + [None] * len(invalid)


def test_what_is_not_configured_is_not_imported(site):
    command = [sys.executable, "-X", "importtime", "-m", "gateway", "ask", "next-step", "hello", "--config"]
    environment = site.environment | {"OTEL_EXPORTER_OTLP_ENDPOINT": site.upstream.url, "OTEL_SDK_DISABLED": "true"}
    ran = subprocess.run([*command, site.configure().config], env=environment, capture_output=True, text=True)
    assert ran.returncode == 0 and "gateway.pipeline.tracing" in ran.stderr
    assert not [library for library in ("opentelemetry", "phonenumbers", "stdnum") if library in ran.stderr]
