"""The keys of the config file, and their defaults."""

import re
from datetime import date
from decimal import Decimal
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from gateway.config.problems import Place
from gateway.domain.money import to_pico
from gateway.domain.webhooks import WebhookFormat
from gateway.workspaces.principal import NAME as NAME
from gateway.workspaces.principal import Scope

Seconds = Annotated[float, Meta(gt=0, le=86_400)]
Frequency = Annotated[float, Meta(ge=0.0001)]
Positive = Annotated[int, Meta(ge=1)]
Share = Annotated[float, Meta(ge=0, le=1)]
Count = Annotated[int, Meta(ge=0)]


class PriceEntry(Struct):
    input_per_million: Decimal
    output_per_million: Decimal = Decimal(0)


class ConnectionEntry(Struct):
    provider: str
    api_key_env: str | None = None
    api_key_file: str | None = None
    base_url: str | None = None
    model: str | None = None
    retries: Annotated[int, Meta(ge=0, le=10)] = 2
    timeout: Seconds | None = None
    requests_per_second: Frequency | None = None
    max_concurrency: Positive | None = None
    price: PriceEntry | None = None
    options: dict[str, Any] = {}


class CacheEntry(Struct, frozen=True):
    ttl: Annotated[float, Meta(ge=0, le=10**9)] = 300


class RateLimitEntry(Struct):
    requests_per_second: Frequency
    burst: Positive | None = None


class BudgetEntry(Struct):
    usd: Decimal
    per: Literal["day", "month"]


class KeyHolderEntry(Struct):
    name: str | None = None
    key_env: str | None = None
    key_file: str | None = None
    sha256: str | None = None
    expires: date | None = None


class AdminEntry(KeyHolderEntry):
    group: str | None = None
    email: str | None = None

    @property
    def names_people(self) -> bool:
        return bool(self.group or self.email)


class KeyEntry(KeyHolderEntry):
    scopes: list[Scope] = field(default_factory=lambda: ["decide"])
    budget: BudgetEntry | None = None
    rate_limit: RateLimitEntry | None = None


class PersonEntry(Struct):
    scopes: list[Scope]
    group: str | None = None
    email: str | None = None


class SignInEntry(Struct):
    issuer: str
    client_id: str
    client_secret_env: str | None = None
    client_secret_file: str | None = None
    groups_claim: str = "groups"
    keys: bool = True


RedactKind = Literal["email", "phone", "card", "iban", "ip"]


class RedactEntry(Struct):
    kinds: list[RedactKind] = []
    patterns: dict[str, str] = {}
    phone_region: str | None = None


class EscalateEntry(Struct):
    connection: str
    timeout: Seconds = 20
    min_confidence: Share | None = None
    schemas: list[str] | None = None


class HandoffEntry(Struct):
    schemas: list[str] | None = None
    within: Annotated[float, Meta(gt=0, le=30 * 86_400)] = 3600
    on_failure: bool = False
    max_open: Positive = 10_000


class AuditEntry(Struct):
    rate: Share
    max_rate: Share | None = None


class HedgeEntry(Struct):
    share: Share


class RolloutEntry(Struct):
    mode: Literal["shadow", "canary"]
    share: Share
    version: Positive | None = None
    model: str | None = None
    connection: str | None = None
    guard: bool = False


class WebhookEntry(Struct):
    url_env: str | None = None
    url_file: str | None = None
    secret_env: str | None = None
    secret_file: str | None = None
    events: list[str] = field(default_factory=lambda: ["*"])
    format: WebhookFormat = "standard"


class WorkspaceEntry(Struct, kw_only=True):
    keys: list[KeyEntry] = []
    issue_keys: bool = False
    people: list[PersonEntry] = []
    connections: list[str] = []
    schemas: list[str] = []
    allow_questions: bool = False
    decide_tool: bool | None = None
    timeout: Seconds = 8
    cache: CacheEntry = CacheEntry()
    hedge: HedgeEntry | None = None
    record_state: bool = False
    webhooks: list[WebhookEntry] = []
    rate_limit: RateLimitEntry | None = None
    budget: BudgetEntry | None = None
    redact: RedactEntry | None = None
    state_retention_days: Positive | None = None
    escalate: EscalateEntry | None = None
    handoff: HandoffEntry | None = None
    audit: AuditEntry | None = None
    rollouts: dict[str, RolloutEntry] = {}


class Limits(Struct, frozen=True):
    body_bytes: Positive = 4 * 1024 * 1024
    image_body_bytes: Positive = 32 * 1024 * 1024
    questions: Positive = 1000
    cache_bytes: Count = 64 * 1024 * 1024
    waiting: Positive = 2000
    waiting_bytes: Positive = 128 * 1024 * 1024


class UrlEntry(Struct, frozen=True):
    url_env: str | None = None
    url_file: str | None = None


class LedgerEntry(UrlEntry, frozen=True):
    retention_days: Positive = 400


class ConfigFile(Struct):
    connections: dict[str, ConnectionEntry] = {}
    workspaces: dict[str, WorkspaceEntry] = {}
    admins: list[AdminEntry] = []
    sign_in: SignInEntry | None = None
    schemas_dir: str | None = None
    cors_origins: list[str] = []
    limits: Limits = Limits()
    metrics_key_env: str | None = None
    metrics_key_file: str | None = None
    redis: UrlEntry | None = None
    ledger: LedgerEntry = LedgerEntry()
    webhooks: list[WebhookEntry] = []
    console: bool = True
    public_url: str | None = None


def check_name(name: str, place: Place) -> None:
    if not re.fullmatch(NAME, name):
        place.problem("rename it with 1 to 57 lower-case letters, digits, - or _")


def checked_amount(usd: Decimal, place: Place) -> int:
    """In pico-dollars."""
    if usd.is_finite() and 0 <= usd <= 1_000_000:
        return to_pico(usd)
    place.problem("must be from 0 to 1,000,000 US dollars")
    return 0
