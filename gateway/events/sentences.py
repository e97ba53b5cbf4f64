"""Each event in one plain sentence, for Slack and the console. None names a subject, as Slack would keep it."""

from collections import defaultdict

from gateway.domain.events import Event

_SENTENCES = {
    "handoff.opened": "A decision of {schema} was handed to a person.",
    "handoff.answered": "A hand-off of {schema} was answered.",
    "handoff.declined": "The reviewer could not tell the answer to a hand-off of {schema}.",
    "handoff.expired": "A hand-off of {schema} expired with no answer.",
    "handoff.cancelled": "A hand-off of {schema} was cancelled.",
    "target.broken": "The error target of {question} in {schema} is broken on {model}.",
    "target.holds": "The error target of {question} in {schema} holds on {model}.",
    "threshold.moved": "The threshold of {question} in {schema} moved from {oldThreshold} to {threshold}.",
    "audit.stalled": "Nobody is labelling the audits of {question} in {schema}.",
    "rollout.stopped": "The rollout of {schema} was stopped.",
    "rollout.resumed": "The rollout of {schema} was resumed.",
    "budget.low": "Most of {whose} budget of ${usd} for the {per} is spent.",
    "budget.spent": "All of {whose} budget of ${usd} for the {per} is spent, so its paid calls are refused.",
    "connection.down": "The connection {connection} keeps failing, and is benched.",
    "connection.up": "The connection {connection} answers again.",
    "config.refused": "A change to the config was refused, and the old one still serves.",
    "key.issued": "The key {name} was issued.",
    "key.revoked": "The key {name} was revoked.",
    "key.expiring": "The key {name} expires on {expires}.",
    "person.signed_in": "{actor} signed in.",
    "person.signed_out": "{actor} ended the sessions of {person}.",
    "access.changed": "The config changed who has access.",
    "labels.withdrawn": "The labels of {author} were withdrawn.",
    "subject.erased": "A subject was erased.",
    "webhook.test": "This is a test of a webhook from Decide Gateway.",
}
_PAGES = {
    "handoff": "/review",
    "audit": "/review",
    "target": "/quality",
    "threshold": "/quality",
    "rollout": "/rollouts",
    "budget": "/usage",
}


def sentence(event: Event) -> str:
    facts = {name: _text(value) for name, value in (event.data | {"actor": event.actor}).items() if value is not None}
    facts["whose"] = f"the key {facts['key']}'s" if "key" in facts else "the workspace's"
    text = _SENTENCES.get(event.type, f"{event.type} happened.")  # a newer release may have stored it
    return text.format_map(defaultdict(lambda: "none", facts))


def console_path(event: Event) -> str:
    """The page on which to follow it up."""
    return _PAGES.get(event.type.partition(".")[0], "/activity")


def _text(value: object) -> str:
    return f"{value:,.6f}".rstrip("0").rstrip(".") if isinstance(value, float) else str(value)
