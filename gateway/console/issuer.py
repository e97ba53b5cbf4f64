"""The OpenID Connect issuer. Authlib speaks the protocol and checks the tokens."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import httpx
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import BaseApp, FrameworkIntegration
from authlib.integrations.base_client.async_app import AsyncOAuth2Mixin
from authlib.integrations.base_client.async_openid import AsyncOpenIDMixin
from authlib.integrations.httpx_client import AsyncOAuth2Client

from gateway.console.claims import SignInFailed, claim_at, has_verified_email, with_user_info
from gateway.workspaces.people import SignIn

_TIMEOUT_SECONDS = 10


class _Client(AsyncOAuth2Mixin[Any], AsyncOpenIDMixin, BaseApp[Any]):
    client_cls = AsyncOAuth2Client


class Issuer:
    """It keeps the issuer's metadata and public keys. Making one reads certificates, so do that on a thread."""

    def __init__(self, settings: SignIn) -> None:
        self._settings = settings
        self._client = _Client(
            FrameworkIntegration("issuer"),
            client_id=settings.client_id,
            client_secret=settings.client_secret,
            server_metadata_url=f"{settings.issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={
                "code_challenge_method": "S256",
                "timeout": _TIMEOUT_SECONDS,
                "verify": httpx.create_ssl_context(),
            },
        )

    async def begin(self, callback: str, *, wants_groups: bool) -> dict[str, str]:
        """The `url` to send someone to, and the `state`, `nonce` and `code_verifier` to keep until they return."""
        with _with_plain_causes():
            # Some issuers send groups only for this scope, and others refuse a scope that they do not know.
            offered = (await self._client.load_server_metadata()).get("scopes_supported", ())
            scope = "openid email profile" + (" groups" if wants_groups and "groups" in offered else "")
            return await self._client.create_authorization_url(callback, scope=scope)

    async def claims(self, callback: str, code: str, kept: Mapping[str, str], *, wants_groups: bool) -> dict[str, Any]:
        client = self._client
        with _with_plain_causes():
            token = await client.fetch_access_token(callback, code=code, code_verifier=kept["code_verifier"])
            claims = token["userinfo"] = await client.parse_id_token(token, kept["nonce"])
            if claims is None:
                raise SignInFailed("The issuer sent no ID token: allow this application the scope `openid`.")
            lacks_groups = wants_groups and claim_at(claims, self._settings.groups_claim) is None
            if "userinfo_endpoint" not in client.server_metadata or (has_verified_email(claims) and not lacks_groups):
                return dict(claims)
            return with_user_info(claims, await client.userinfo(token=token))


@contextmanager
def _with_plain_causes() -> Iterator[None]:
    try:
        yield
    except SignInFailed:
        raise
    except AuthlibBaseError as error:
        cause = ": ".join(str(part) for part in (error.error, error.description) if part)
        raise SignInFailed(f"The issuer's answer was not accepted ({cause[:300]}).") from None
    except Exception as error:  # it is down, or has sent something that is not OpenID Connect
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = f"status {status}" if status else type(error).__name__
        advice = "Try again shortly. If this goes on, check `sign_in.issuer`."
        raise SignInFailed(f"The issuer gave no usable answer ({cause}). {advice}", 502) from None
