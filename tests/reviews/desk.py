"""A workspace that hands off, with a caller, reviewers and a lead."""

import hashlib

SCOPES = {
    "app": ["decide"],
    "first": ["review"],
    "second": ["review"],
    "lead": ["decide", "records", "manage"],
}
NEXT_STEP = {"step": "lookup", "urgent": True}


def keys(scopes=SCOPES):
    return [{"name": name, "sha256": _digest(name), "scopes": own} for name, own in scopes.items()]


def _digest(name):
    return hashlib.sha256(f"key-{name}".encode()).hexdigest()


def as_(name, **headers):
    return {"authorization": f"Bearer key-{name}", **headers}


def configure(site, *, handoff=None, **settings):
    return site.configure(keys=keys(), handoff=handoff or {}, others={"other": {"handoff": {}}}, **settings)


def start(site):
    return site.start(key="key-lead")


def serve(site, **settings):
    return start(configure(site, **settings))


def ask(gateway, state="unclear", schema="next-step", **headers):
    return gateway.decide(state, schema, headers=as_("app", **headers))


def claim(gateway, reviewer="first", **body):
    response = gateway.post("/v1/reviews/claim", headers=as_(reviewer), json=body or None)
    assert response.status_code in (200, 204), response.text
    return response.json() if response.status_code == 200 else None


def answer(gateway, task_id, value=NEXT_STEP, reviewer="first"):
    return gateway.post(f"/v1/reviews/{task_id}/answer", headers=as_(reviewer), json={"value": value})


def handoff(gateway, handoff_id, wait=0):
    return gateway.get(f"/v1/handoffs/{handoff_id}", params={"wait": wait}, headers=as_("app")).json()


def events(gateway, kind="handoff.*"):
    found, after = [], {}
    while items := gateway.get("/v1/events", params={"type": kind, "limit": 1000, **after}).json()["items"]:
        found, after = found + items, {"after": items[-1]["id"]}
    return found
