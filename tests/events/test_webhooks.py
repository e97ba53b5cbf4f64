"""Sending events to webhooks."""

import json
import subprocess
import time
from typing import get_args

import pytest
from sqlalchemy import update

from gateway.config import ConfigError, ConfigSource, load
from gateway.domain.events import Event, EventType, NewEvent
from gateway.domain.webhooks import Webhook
from gateway.events.sentences import sentence
from gateway.store.deliveries import RETRY_SECONDS, queue_events
from gateway.store.events import record_events
from gateway.store.tables import DAY_US, deliveries
from tests.store.test_erasure import ADMIN, ADMINS
from tests.support import needs
from tests.support.process import eventually
from tests.support.receiver import SECRET
from tests.support.records import opened


def happen(url, *events):
    with opened(url) as ledger:
        record_events(ledger, *events)
        ledger.commit()


def numbered(count):
    return [NewEvent("key.issued", "support", {"name": str(number)}) for number in range(count)]


def sqlite_of(site):
    return f"sqlite:///{site.folder}/data/ledger.sqlite"


def erase(gateway, workspace, subject="zelda"):
    query = {"workspace": workspace} if workspace else {}
    assert gateway.post("/v1/erasures", params=query, json={"subject": subject}, headers=ADMIN).status_code == 200


def test_each_webhook_gets_its_own_events_signed_for_the_standard_libraries(site, receiver, other_receiver):
    top = {"admins": ADMINS, "webhooks": [other_receiver.entry(site, "EVERYONE", events=["subject.*"])]}
    gateway = site.serve(webhooks=[receiver.entry(site)], others={"sales": {}}, top=top)
    happen(sqlite_of(site), NewEvent("key.issued", "sales", {}), NewEvent("key.issued", "support", {"name": "注文"}))
    erase(gateway, "sales")
    eventually(lambda: receiver.requests and other_receiver.requests)
    listed = gateway.get("/v1/events", headers=ADMIN).json()["items"]
    assert (receiver.taken(), other_receiver.taken()) == ([listed[1]], [listed[2]])
    assert (listed[2]["actor"], listed[2]["data"]) == ("admin:platform", {"decisions": 0})
    eventually(lambda: gateway.metric("decide_webhook_deliveries_total", workspace="support", outcome="delivered"))

    (headers, body, _), library = receiver.requests[0], needs.module("standardwebhooks")
    assert library.Webhook(SECRET).verify(body, headers) == listed[1] and headers["webhook-id"] == listed[1]["id"]
    with pytest.raises(library.WebhookVerificationError):
        library.Webhook(SECRET).verify(body.replace(b"support", b"sales"), headers)
    in_node = subprocess.check_output([*needs.node_script("webhooks.js"), SECRET, body, json.dumps(headers)])
    assert json.loads(in_node) == listed[1]


def test_a_failed_delivery_is_sent_again_under_its_id_without_a_subject_that_was_erased(site, receiver):
    needs.slow("it waits for retries")
    receiver.status = 307
    gateway = site.serve(handoff={}, webhooks=[receiver.entry(site, events=["handoff.*"])], top={"admins": ADMINS})
    handoff = gateway.decide("unclear", headers={"decide-subject": "zelda", "decide-tags": "name=zelda"}).json()["id"]
    assert eventually(lambda: receiver.requests)[0].event["data"]["subject"] == "zelda"
    erase(gateway, "support")
    receiver.status = 200
    eventually(lambda: len(receiver.taken()) == 2)
    told = {event["type"]: event["data"]["id"] for event in receiver.taken()}
    assert told == {"handoff.opened": handoff, "handoff.cancelled": handoff} and "zelda" not in str(receiver.taken())
    assert len({request.headers["webhook-id"] for request in receiver.requests}) == 2
    assert "redirects are not followed" in gateway.log("a webhook is failing")[0]["cause"]
    assert "zelda" not in gateway.get("/v1/events").text and "secret-path" not in gateway.stderr


def test_a_receiver_that_hangs_delays_no_other_and_a_killed_sender_loses_nothing(
    site, either_ledger, receiver, other_receiver
):
    needs.slow("it waits for a lease to end")
    receiver.answering.clear()
    receiver.status = 500
    first = site.serve(webhooks=[receiver.entry(site), other_receiver.entry(site, "OTHER")])
    happen(either_ledger, *numbered(300))
    eventually(lambda: len(other_receiver.requests) == 300, 60)
    assert len({event["id"] for event in other_receiver.taken()}) == 300 and len(receiver.requests) < 100
    first.kill()
    happen(either_ledger, *numbered(1))
    receiver.status = 204
    receiver.answering.set()
    site.start(), site.start()
    for each in (receiver, other_receiver):
        eventually(lambda each=each: len({event["id"] for event in each.taken()}) == 301, 60)
    assert len(receiver.taken()) == 301


def test_a_new_webhook_gets_no_older_events_and_one_that_fails_for_a_day_is_abandoned(site, receiver):
    needs.slow("it waits for a reload and a retry")
    assert RETRY_SECONDS[0] < 5 and 24 <= sum(RETRY_SECONDS) / 3600 < 25
    receiver.status, entry = 500, receiver.entry(site)
    gateway = site.serve()
    happen(sqlite_of(site), NewEvent("key.revoked", "support", {}))
    site.configure(webhooks=[entry])
    eventually(lambda: gateway.log("config reloaded"))
    happen(sqlite_of(site), *numbered(1))
    with opened(sqlite_of(site)) as ledger:

        def make_it_a_day_old():
            changed = ledger.execute(update(deliveries).values(attempts=len(RETRY_SECONDS))).rowcount
            ledger.commit()
            return changed and gateway.metric("decide_webhook_deliveries_total", outcome="abandoned")

        eventually(lambda: receiver.requests)
        eventually(make_it_a_day_old)
    assert {request.event["type"] for request in receiver.requests} == {"key.issued"}


def test_slack_gets_a_sentence_and_a_link_in_which_a_name_stays_text(site, receiver):
    site.environment["SLACK"] = receiver.url
    site.serve(top={"webhooks": [{"url_env": "SLACK", "format": "slack"}], "public_url": "https://example.com/decide"})
    happen(sqlite_of(site), NewEvent("key.issued", "support", {"name": "<!channel> & {co}"}))
    link = "<https://example.com/decide/console/activity?workspace=support|Open the console>"
    assert eventually(receiver.taken) == [
        {"text": f"support: The key &lt;!channel&gt; &amp; {{co}} was issued. {link}"}
    ]


@pytest.mark.parametrize("name", get_args(EventType))
def test_each_type_of_event_has_its_own_sentence(name):
    assert name not in sentence(Event("evt_1", name, None, None, None, {}))


def test_a_probe_sends_each_webhook_a_test_and_names_the_one_that_fails(site, receiver, other_receiver):
    other_receiver.status = 404
    probe = site.configure(webhooks=[receiver.entry(site), other_receiver.entry(site, "OTHER")]).run("check", "--probe")
    assert "webhook HOOK of support: ok\nwebhook OTHER of support: failed. It answered 404." in probe.stdout
    assert probe.code == 1 and [event["type"] for event in receiver.taken()] == ["webhook.test"]


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"url_env": None}, "needs `url_env`"),
        ({"secret_env": None}, "needs `secret_env`"),
        ({"secret_env": "WRONG"}, "must be whsec_"),
        ({"url_env": "WRONG"}, "its URL must be"),
        ({"url_env": "FIRST"}, "the same URL"),
        ({"events": []}, "list at least one"),
        ({"events": ["handoff.answer"]}, "did you mean handoff.answered?"),
        ({"events": ["connection.*"]}, "belongs to no workspace"),
    ],
)
def test_a_mistake_in_a_webhook_is_named_and_no_secret_is_quoted(site, monkeypatch, changes, said):
    values = {"FIRST": "http://127.0.0.1:1", "URL": "http://127.0.0.1:1", "SECRET": SECRET, "WRONG": "hunter2"}
    for name, value in (site.environment | values).items():
        monkeypatch.setenv(name, value)
    sound = {"url_env": "FIRST", "secret_env": "SECRET"}
    load(ConfigSource(site.configure(webhooks=[sound]).config), read_secrets=False)
    with pytest.raises(ConfigError) as refusal:
        load(ConfigSource(site.configure(webhooks=[sound, sound | {"url_env": "URL"} | changes]).config))
    (problem,) = refusal.value.problems
    assert "workspaces.support.webhooks[1]" in problem and said in problem and "hunter2" not in problem


def test_a_webhook_that_is_put_back_gets_only_the_last_days_events(tmp_path):
    def webhook(loaded_us):
        settings = {"name": "HOOK", "workspace": None, "url": "", "secret": None, "format": "slack"}
        return Webhook(**settings, types=("key.issued",), loaded_us=loaded_us)

    now = time.time_ns() // 1000
    with opened(f"sqlite:///{tmp_path}/ledger.sqlite") as ledger:
        queue_events(ledger, [webhook(now)])
        record_events(ledger, *numbered(3))
        queue_events(ledger, [webhook(now + 2 * DAY_US)])
        record_events(ledger, *numbered(1))
        queue_events(ledger, [webhook(now + DAY_US // 2)])
        assert len(ledger.execute(deliveries.select()).all()) == 1
