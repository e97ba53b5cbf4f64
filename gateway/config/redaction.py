"""From a workspace's `redact` entry to its redactor. This is imported only when a workspace has one."""

import math

import phonenumbers
import regex

from gateway.config.file_format import RedactEntry, check_name
from gateway.config.problems import Place
from gateway.domain.redaction.redactor import Redactor

_MAX_REPEATS = 100_000


def load_redactor(entry: RedactEntry, place: Place) -> Redactor:
    if not (entry.kinds or entry.patterns):
        place.problem("would redact nothing: list `kinds`, such as [email, phone, card, iban, ip], or `patterns`")
    region = entry.phone_region.upper() if entry.phone_region else None
    if region and region not in phonenumbers.SUPPORTED_REGIONS:
        (place / "phone_region").problem("must be a country's two-letter ISO code, such as GB or US")
        region = None
    elif not region and "phone" in entry.kinds:
        place.warning("finds only phone numbers that begin with +: set `phone_region` to find the others")
    patterns = {}
    for name, written in entry.patterns.items():
        check_name(name, place / "patterns" / name)
        if pattern := _compiled(written, place / "patterns" / name):
            patterns[name] = pattern
    return Redactor(entry.kinds, patterns, region)


def _compiled(pattern: str, place: Place) -> regex.Pattern[str] | None:
    if "\b" in pattern:
        place.problem(r"holds a backspace, which is what \b means in double quotes: use single quotes")
    try:
        if _repeats(pattern) <= _MAX_REPEATS:
            return regex.compile(pattern)
        place.problem(f"asks for over {_MAX_REPEATS:,} repeats in all: use smaller counts, or +")
    except (regex.error, ValueError, OverflowError, RecursionError) as error:
        place.problem(f"is not a valid regular expression: {error}")
    return None


def _repeats(pattern: str) -> int:
    """At most this many. Compiling writes each one out, so `((a{999}){999}){999}` would take all memory."""
    of_groups = math.prod(int(count) or 1 for count in regex.findall(r"\)\s*\{(\d+)", pattern))
    return of_groups * max(map(int, regex.findall(r"(?<!\)\s*)\{(\d+)", pattern)), default=1)
