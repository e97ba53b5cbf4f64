"""The example agent pauses for a reviewer, and other processes carry its run on."""

import os
import subprocess
import sys

import httpx

from decide_client import Client
from tests.support import needs
from tests.support.process import eventually
from tests.support.receiver import SECRET
from tests.support.servers import free_port
from tests.support.site import KEY

EXAMPLES = needs.ROOT / "examples"
AGENT = [sys.executable, EXAMPLES / "support_agent.py"]


def test_a_paused_run_resumes_from_the_webhook_in_a_new_process(site):
    needs.slow("it starts LangGraph three times")
    port = free_port()
    site.environment |= {"AGENT_HOOK": f"http://127.0.0.1:{port}", "AGENT_HOOK_SECRET": SECRET, "DECIDE_API_KEY": KEY}
    gateway = site.start("--config", EXAMPLES / "support_agent.yaml")
    process = {"cwd": site.folder, "env": os.environ | site.environment | {"DECIDE_URL": gateway.url}, "text": True}
    said = [subprocess.check_output([*AGENT, message], **process) for message in ("About my order", "Hello")]
    assert all(text.startswith("Paused") for text in said)
    answered, cancelled = (text.split()[-1] for text in said)

    output = site.folder / "listener.txt"
    with output.open("w") as file:
        listener = subprocess.Popen([*AGENT, "--listen", str(port)], stdout=file, **process)
    try:
        task = eventually(lambda: (reply := gateway.post("/v1/reviews/claim")).content and reply.json())
        assert "About my order" in str(task["state"])
        gateway.post(f"/v1/reviews/{task['id']}/answer", json={"value": {"branch": "delivery"}}).raise_for_status()
        client = Client(gateway.url, KEY)
        client.cancel_handoff(client.trace(cancelled).steps[0].id)
        eventually(lambda: len(output.read_text().splitlines()) == 2, 120)
        assert httpx.post(site.environment["AGENT_HOOK"], content="{}", trust_env=False).status_code == 401
    finally:
        listener.kill()
        listener.wait()
    replies = dict(line.split(": ") for line in output.read_text().splitlines())
    assert replies == {answered: "I am looking up your order.", cancelled: "I can help with bills and parcels."}
    assert [step.schema for step in client.trace(answered).steps] == ["support-desk@1", "next-step@1"]
    assert len(gateway.get("/v1/handoffs").json()["items"]) == 2
