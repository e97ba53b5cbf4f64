"""The console's Activity page, in a real browser."""

from sqlalchemy import update

from gateway.domain.events import NewEvent
from gateway.store.tables import deliveries
from tests.console.conftest import browser, open_console  # noqa: F401
from tests.events.test_webhooks import happen, numbered, sqlite_of
from tests.support import needs
from tests.support.process import eventually
from tests.support.records import opened
from tests.support.site import KEY


def test_a_workspace_sees_its_own_events_and_sends_an_abandoned_delivery_again(site, receiver, open_console):  # noqa: F811
    needs.slow("it uses a browser")
    receiver.status = 503
    own = [receiver.entry(site, events=["key.revoked"])]
    gateway = site.serve(webhooks=own, others={"sales": {"webhooks": own}})
    revoked = [NewEvent("key.revoked", "support", {"name": name}, "ann") for name in ("old", "<b>new</b>")]
    happen(sqlite_of(site), *numbered(60), *revoked)
    page = open_console(gateway.url, KEY)
    page.get_by_role("link", name="Activity").click()
    page.wait_for_url("**/activity")
    eventually(lambda: page.reload() and page.get_by_text("2 failed deliveries to HOOK").count())
    assert "The key <b>new</b> was revoked." in page.inner_text("main") and "secret-path" not in page.content()

    def abandon():
        with opened(sqlite_of(site)) as ledger:
            ledger.execute(update(deliveries).values(due_us=None))
            ledger.commit()
        return page.reload() and page.get_by_text("Abandoned").count() == 2

    eventually(abandon)
    page.set_viewport_size({"width": 390, "height": 800})
    page.set_viewport_size({"width": 1280, "height": 800})

    neighbour = open_console(gateway.url, "key-of-sales")
    neighbour.goto("/console/activity")
    assert "No events yet" in neighbour.inner_text("main") and "HOOK" not in neighbour.content()
    page.locator("[name=webhook]").first.evaluate("field => field.value = 'sales/HOOK'")
    page.get_by_role("button", name="Send all again").click()
    page.get_by_text("This workspace has no such webhook.").wait_for()
    page.goto("/console/activity")

    receiver.status = 200
    page.get_by_role("button", name="Send again", exact=True).first.click()
    eventually(lambda: "<b>new</b>" in [event["data"]["name"] for event in receiver.taken()])
    page.get_by_text("It is being sent again.").wait_for()
    eventually(lambda: page.reload() and not page.get_by_text("2 failed deliveries").count())

    page.get_by_label("Type of event").select_option("key.*")
    page.get_by_role("button", name="Show").click()
    page.wait_for_url("**/activity?type=*")
    page.get_by_role("link", name="Older").click()
    page.get_by_text("The key 0 was issued.").wait_for()
    assert page.get_by_text("was issued.").count() == 12
    assert page.goto("/console/activity?type=kye.*").status == 400
