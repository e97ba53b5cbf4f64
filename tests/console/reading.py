"""Reading the console over HTTP, as a browser without scripts would."""

import hashlib
import html
import re
from urllib.parse import parse_qsl, urlsplit

import httpx

SIGN_IN = "/console/sign-in"


class Reader:
    """It keeps its cookies, and follows redirects."""

    def __init__(self, gateway, key=None):
        self.http = httpx.Client(base_url=gateway.url, follow_redirects=True, timeout=30, trust_env=False, verify=False)
        self.get = self.http.get
        if key:
            assert self.sign_in(key).url.path == "/console"

    @property
    def is_signed_in(self):
        return self.get("/console/runs").url.path == "/console/runs"

    def sign_in(self, key, path=SIGN_IN):
        return self.submit(path, form_page=SIGN_IN, key=key)

    def submit(self, path, form_page="/console/playground", headers=None, **fields):
        token = re.search(r'name="_csrf_token" value="(\w+)"', self.get(form_page).text)[1]
        parts = {name: (None, value) for name, value in {"_csrf_token": token, **fields}.items()}
        return self.http.post(path, files=parts, headers=headers)

    def text(self, path, **parameters):
        return text_of(self.get(path, params=parameters or None).raise_for_status())

    def crawl(self):
        """A page of each kind that links lead to. Pages that differ only in their ids and values are of one kind."""
        pages, waiting = {}, ["/console"]
        while waiting:
            address = urlsplit(link := waiting.pop(0))
            kind = re.sub(r"dec_\w+", "", address.path), *sorted(name for name, _ in parse_qsl(address.query))
            if kind not in pages:
                pages[kind] = self.get(link)
                waiting += links_in(pages[kind])
        return [*pages.values()]


def key_entry(name, **settings):
    """For a config: a key that is its own name."""
    return {"name": name, "sha256": hashlib.sha256(name.encode()).hexdigest(), **settings}


def links_in(response):
    return [html.unescape(link) for link in re.findall(r'<a [^>]*href="(/console[^"]*)"', response.text)]


def text_of(response):
    """What the main part of a page says, on one line."""
    main = response.text.partition("<main")[2].partition(">")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", main)).split())


def code_in(response):
    """The blocks that have a Copy button."""
    return [html.unescape(text) for text in re.findall(r'<pre tabindex="0">(.*?)</pre>', response.text, re.DOTALL)]
