"""Finding each kind of personal data in a `PlainText`. A pattern proposes candidates, and a library has the last word.

Each pattern begins with a digit or an @, and only then looks behind it, so that the search can skip over words.
"""

import ipaddress
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache

import regex
from stdnum import iban, luhn, numdb

from gateway.domain.redaction.allowance import Allowance

Found = tuple[int, int, str]  # start, end, and the value in a form that is the same however it was written
Finder = Callable[[str, Allowance], Iterator[Found]]

DIGIT_OR_AT = regex.compile(r"[\d@]")  # a text without one holds none of the built-in kinds
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_SEPARATORS = bytes(code for code in range(128) if not chr(code).isalnum())

# Scripts that are written without spaces are left out, so that an address ends where their words begin.
_LETTER = r"[\p{Latin}\p{Greek}\p{Cyrillic}\p{M}0-9_]"
_EMAIL = regex.compile(
    rf"@(?<=(?P<user>{_LETTER}(?:{_LETTER}|[.%+'\u2019-]){{0,63}}|\w{{1,64}})@)(?![23]x\.)"
    r"(?P<domain>(?:[\w-]{1,63}+\.){1,8}(?:[a-zA-Z]{2,24}|\p{L}{2,24}))"
)
_NEXT_SENTENCE = regex.compile(r"(?<=\.[a-z]{2,3})\.\p{Lu}\p{Ll}+$")  # as in ana@example.com.Please
_CARD_GAP = r"[\s\p{Pd}._/\u00b7\u2022\u30fb]"
_CARD = regex.compile(
    rf"(?P<group>\d(?<!\d\d)(?=(?:{_CARD_GAP}{{0,3}}+\d){{12}})(?<!(?<!\d{{4}})\d\.\d)\d{{3,18}}+)"
    rf"(?:{_CARD_GAP}{{1,3}}+(?P<group>\d{{3,15}}+)){{0,4}}"
)
# A tenth of all numbers pass the Luhn check, so the issuer's prefix and the length must fit too.
_ISSUED = regex.compile(r"4\d{12}|(?:2[2-7]|[45]\d)\d{14}|3[47]\d{13}|3[0689]\d{12}|(?:35|4\d|5[06-8]|6\d)\d{14,17}")
_IBAN = regex.compile(
    r"[0-9](?<=(?<![0-9])(?P<country>[A-Z]{2}|(?<!\p{L})[A-Za-z]{2}) ?[0-9])[0-9]"
    r"(?=(?:[\s\p{Pd}.]{0,2}(?P<character>[A-Za-z0-9])){11,30})"
)
_IPV4 = regex.compile(r"[0-9](?<![0-9]\.?.|(?i:\b(?:v|version:? )).)[0-9]{0,2}+(?:\.[0-9]{1,3}+){3}(?!\.?[0-9])")
_IPV6 = regex.compile(  # a single colon at either end belongs to the sentence
    r"(?a)(?<!\w)(?!:[^:])(?:[0-9A-Fa-f]{0,4}+:){2,7}(?:(?:\d{1,3}\.){3}\d{1,3}|[0-9A-Fa-f]{1,4})?(?!\w)(?<![^:]:|:::)"
)
_IPV6_BLOCK = regex.compile(r"(?=[a-fA-F]{0,3}[0-9])[0-9a-fA-F]{4}")


def may_hold_number(text: str, digits: int) -> bool:
    """False if no run of that many digits is free of letters. This takes a fraction of a pattern's time."""
    return not text.isascii() or b"0" * digits in text.encode().translate(_DIGITS_AS_ZERO, _SEPARATORS)


def emails(text: str, allowance: Allowance) -> Iterator[Found]:
    if "@" in text:
        for match in allowance.matches(_EMAIL, text):
            domain = _NEXT_SENTENCE.sub("", match["domain"])
            yield match.start("user"), match.start("domain") + len(domain), f"{match['user']}@{domain}".casefold()


def cards(text: str, allowance: Allowance) -> Iterator[Found]:
    """Other numbers may stand right before or after a card's, so each run of groups is tried."""
    if not may_hold_number(text, 13):
        return
    covered = 0
    for match in allowance.matches(_CARD, text, overlapped=True):
        digits = ""
        for group, end in zip(match.captures("group"), match.ends("group"), strict=True):
            digits += group
            if end > covered and (number := card_number(digits)):
                covered = end
                yield match.start(), end, number
                break


def card_number(digits: str) -> str | None:
    return digits if _ISSUED.fullmatch(digits) and luhn.is_valid(digits) else None


def ibans(text: str, allowance: Allowance) -> Iterator[Found]:
    """The next word looks like more of the number, so its country says where it ends."""
    for match in allowance.matches(_IBAN, text):
        country = match["country"].upper()
        if length := _account_length(country):
            number = country + match[0] + "".join(match.captures("character")[:length]).upper()
            if iban.is_valid(number, check_country=False):
                yield match.start("country"), match.ends("character")[length - 1], number


@cache
def _account_length(country: str) -> int:
    """The registry writes it in parts, such as 4!a6!n8!n. It is 0 for a country that has no IBANs."""
    (_, facts), *_ = numdb.get("iban").info(country)
    return sum(map(int, regex.findall(r"\d+", facts.get("bban", ""))))


def ip_addresses(text: str, allowance: Allowance) -> Iterator[Found]:
    candidates = [*allowance.matches(_IPV4, text)]
    if ":" in text and ("::" in text or text.count(":") >= 7):
        # Without one full block it is more likely code, such as `items[1::2]`.
        candidates += [match for match in allowance.matches(_IPV6, text) if _IPV6_BLOCK.search(match[0])]
    for match in candidates:
        allowance.check()
        with suppress(ValueError):
            yield match.start(), match.end(), str(ipaddress.ip_address(match[0]))


def pattern_finder(pattern: regex.Pattern[str]) -> Finder:
    def find(text: str, allowance: Allowance) -> Iterator[Found]:
        return ((*match.span(), match[0]) for match in allowance.matches_of_untrusted(pattern, text) if match[0])

    return find
