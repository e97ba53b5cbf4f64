"""A call to the gateway, written as curl, Python and TypeScript."""

import json
import pprint
import re
import shlex
import textwrap

import msgspec


def snippets(url: str, body: bytes, workspace: str | None) -> dict[str, str]:
    """`workspace` is for an admin's key, which must name one. The key itself is left to a variable."""
    headers = {"Decide-Workspace": workspace} if workspace else {}
    return {
        "curl": _curl(url, body, headers),
        "Python": _python(url, body, headers),
        "TypeScript": _typescript(url, body, headers),
    }


def _curl(url: str, body: bytes, headers: dict[str, str]) -> str:
    lines = [
        f"curl {shlex.quote(url)}",
        '-H "Authorization: Bearer $DECIDE_API_KEY"',
        "-H 'Content-Type: application/json'",
        *(f"-H '{name}: {value}'" for name, value in headers.items()),
        f"-d {shlex.quote(msgspec.json.format(body, indent=0).decode())}",
    ]
    return " \\\n  ".join(lines)


def _python(url: str, body: bytes, headers: dict[str, str]) -> str:
    value, compact = msgspec.json.decode(body), msgspec.json.format(body, indent=-1).decode()
    if json.dumps(value, ensure_ascii=False, separators=(",", ":")) == compact:
        argument = "json=" + textwrap.indent(pprint.pformat(value, width=88, sort_dicts=False), " " * 9).lstrip()
    else:  # as Python's values, a number such as 1.10 would be sent with other digits
        argument, headers = f"content={compact!r}", headers | {"Content-Type": "application/json"}
    more_headers = "".join(f", {name!r}: {value!r}" for name, value in headers.items())
    return f"""import os

import httpx

response = httpx.post(
    {url!r},
    headers={{'Authorization': f'Bearer {{os.getenv("DECIDE_API_KEY")}}'{more_headers}}},
    {argument},
    timeout=30,
)
print(response.raise_for_status().text)"""


def _typescript(url: str, body: bytes, headers: dict[str, str]) -> str:
    """The body is text, as a JavaScript object would round big numbers and move keys that look like numbers."""
    literal = re.sub(r"\\|`|\$(?=\{)", r"\\\g<0>", msgspec.json.format(body).decode()).replace("\n", "\n  ")
    more_headers = "".join(f'\n    "{name}": "{value}",' for name, value in headers.items())
    return f"""const response = await fetch({msgspec.json.encode(url).decode()}, {{
  method: "POST",
  headers: {{
    Authorization: `Bearer ${{process.env.DECIDE_API_KEY}}`,
    "Content-Type": "application/json",{more_headers}
  }},
  body: `{literal}`,
}});
if (!response.ok) throw new Error(await response.text());
console.log(await response.text());"""
