"""The environment's say in how a provider is reached: proxy variables and trusted certificates."""

import ipaddress
import os
import ssl
import urllib.request
from pathlib import Path

import certifi
import httpx

from providers.errors import SettingsError

_UNUSABLE_CERTIFICATES = "SSL_CERT_FILE must name a readable file of PEM certificates: correct it or unset it"


def proxy_for(url: httpx.URL) -> httpx.URL | None:
    proxies = urllib.request.getproxies()
    scheme = url.scheme if url.scheme in proxies else "all"
    exemptions = proxies.get("no", "").replace(",", " ").lower().split()
    if scheme not in proxies or any(_exempts(entry, url) for entry in exemptions):
        return None
    address = proxies[scheme].strip()
    try:
        proxy = httpx.URL(address if "://" in address else f"http://{address}")
    except httpx.InvalidURL:
        proxy = None
    if proxy is None or proxy.scheme not in ("http", "https") or not proxy.host:
        raise SettingsError(
            "base_url",
            f"{scheme.upper()}_PROXY must be an http:// or https:// URL, and SOCKS is not supported: "
            f"name an HTTP proxy in {url.scheme.upper()}_PROXY, or add {url.host} to NO_PROXY",
        )
    return proxy


def check_certificate_file() -> None:
    """A quick check for `check` and reloads, since loading the certificates is slow."""
    if (path := os.environ.get("SSL_CERT_FILE")) and not os.path.isfile(path):
        raise SettingsError("base_url", _UNUSABLE_CERTIFICATES)


def trusted_authorities() -> bytes:
    """Their PEM certificates, from where httpx would take them."""
    file, folder = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
    try:
        if folder and not file:  # OpenSSL reads only the files that are named by a hash and a number
            return b"\n".join(path.read_bytes() for each in folder.split(":") for path in Path(each).glob("*.[0-9]"))
        if file:
            ssl.create_default_context(cafile=file)  # it refuses a file with no valid certificate
        return Path(file or certifi.where()).read_bytes()
    except OSError as error:
        raise SettingsError("base_url", _UNUSABLE_CERTIFICATES) from error


def _exempts(entry: str, url: httpx.URL) -> bool:
    """Whether one entry of NO_PROXY covers the URL. No library takes both curl's forms and httpx's."""
    scheme, _, entry = entry.rpartition("://")
    if scheme not in ("", "all", url.scheme):
        return False
    if entry in ("*", ""):
        return True
    try:
        return ipaddress.ip_address(url.host) in ipaddress.ip_network(entry, strict=False)
    except ValueError:
        pass  # one of the two is a name, or the entry has a port or brackets
    try:
        exempt = httpx.URL(f"all://{entry.lstrip('*.')}")
    except httpx.InvalidURL:
        return False
    port = url.port or (443 if url.scheme == "https" else 80)
    return exempt.port in (None, port) and f".{url.host.rstrip('.')}".endswith(f".{exempt.host.rstrip('.')}")
