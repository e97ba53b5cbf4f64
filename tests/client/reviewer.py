from tests.support.process import eventually


def answer(gateway, handoff, value):
    """Claim the only task that waits, which is this hand-off, and answer it."""
    assert eventually(lambda: gateway.post("/v1/reviews/claim").content)
    gateway.post(f"/v1/reviews/{handoff}/answer", json={"value": value}).raise_for_status()
