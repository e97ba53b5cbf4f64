"""From a workspace's `redact` entry to its redactor. This is imported only when a workspace has one."""

import phonenumbers
import regex

from gateway.config.file_format import RedactEntry, check_name
from gateway.config.problems import Place
from gateway.domain.redaction.redactor import Redactor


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
    for name, pattern in entry.patterns.items():
        at = place / "patterns" / name
        check_name(name, at)
        if "\b" in pattern:
            at.problem(r"holds a backspace, which is what \b means in double quotes: use single quotes")
        try:
            patterns[name] = regex.compile(pattern)
        except (regex.error, ValueError, OverflowError, RecursionError) as error:
            at.problem(f"is not a valid regular expression: {error}")
    return Redactor(entry.kinds, patterns, region)
