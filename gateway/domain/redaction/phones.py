"""Finding phone numbers."""

from collections.abc import Iterator

import phonenumbers
import regex
from phonenumbers import (
    COUNTRY_CODE_TO_REGION_CODE,
    NumberParseException,
    PhoneMetadata,
    PhoneNumber,
    PhoneNumberFormat,
    PhoneNumberMatcher,
)

from gateway.domain.redaction.allowance import Allowance
from gateway.domain.redaction.finders import Found, may_hold_number

_MIN_DIGITS = 7
_MAX_DIGITS = 17  # the longest number, after a prefix for calling abroad

_ENOUGH_DIGITS = rf"(?=(?:[^\d\p{{L}}\n,]{{0,4}}+\d){{{_MIN_DIGITS - 1}}})"
_DATE = r"\d{4}-\d\d-\d\d(?!\d)|\d\d?[./-]\d\d?[./-](?:19|20)\d\d(?!\d)"
_PLUS = r"(?:\((?=\+\d{1,6}\)))?\+\(?"
_NO_PLUS = rf"(?<![\d+]|\d[\p{{Pd}}.)])(?:\((?=\d{{1,6}}\))|\( (?=\d{{1,6}} \)))?(?!{_DATE})"
_REST_OF_WORD = r"(?P<word>(?:[\p{Pd}.()]{0,2}+\d){0,19}+(?: ?\))?+)"
_BETWEEN_WORDS = r"(?:\h?[\p{Pd}/]\h?|\h{1,2}+)(?:\( ?)?"
# A run of words made of digits. The match begins at the first digit, and `opening` is any + or ( before that.
_CANDIDATE = regex.compile(
    rf"\d(?<!\d\d){_ENOUGH_DIGITS}(?<=(?P<opening>{_PLUS}|{_NO_PLUS})\d){_REST_OF_WORD}"
    rf"(?:{_BETWEEN_WORDS}\d{_REST_OF_WORD}){{0,8}}"
)
_LABEL = regex.compile(r"(?i)(?<=tel|fax|phone|mob|mobile|cell)")  # after other letters, digits are part of a code
_MAY_FOLLOW = regex.compile(r"(?i)[ /x]|ext")  # the library would take these for more of the number
_AFTER_SLASH = regex.compile(r"(?<=\d/)")
_SPACED_SLASH = regex.compile(r"\h/|/\h")
_DECIMAL = regex.compile(r"\+?\d+\.\d+")


class PhoneFinder:
    """Asks the library about each run of digit groups, as its own search is slow and misses numbers side by side."""

    def __init__(self, region: str | None) -> None:
        self._region = region
        self._dialled_in_region = _dialled_in(region) if region else None

    def __call__(self, text: str, allowance: Allowance) -> Iterator[Found]:
        if not may_hold_number(text, _MIN_DIGITS):
            return
        covered = 0
        for match in allowance.matches(_CANDIDATE, text, overlapped=True):
            # After digits and a slash, it is part of a date or a path unless those digits were a phone number too.
            if match.start() < covered or (_AFTER_SLASH.match(text, match.start()) and match.start() > covered + 1):
                continue
            is_international = match["opening"].strip("( ")
            if found := _international(text, match) if is_international else self._national(text, match):
                covered = found[1]
                yield found

    def _national(self, text: str, match: regex.Match[str]) -> Found | None:
        """The characters on both sides let the library rule out prices, percentages and parts of codes."""
        if self._dialled_in_region is None:
            return None
        start = match.start("opening")
        before = "" if _LABEL.match(text, start) else text[max(0, start - 1) : start].strip(" (/")
        for end, digits in _possible_ends(text, match):
            if not self._dialled_in_region.fullmatch(digits) or _is_fraction_or_range(text, start, end):
                continue
            written = before + text[start:end] + ("" if _MAY_FOLLOW.match(text, end) else text[end : end + 1])
            for found in PhoneNumberMatcher(written, self._region, max_tries=1):
                if found.start <= len(before) + 1 and found.end >= len(before) + end - start - 1:
                    return start, min(end, start + found.end - len(before)), _standard(found.number)
        return None


def _is_fraction_or_range(text: str, start: int, end: int) -> bool:
    """Such as 2019/20 - 2020/21 or 64944 / 13000. Spaces round a slash are usual only after an area code with a 0."""
    written = text[start:end].lstrip("( ")
    slashes = written.count("/")
    if _SPACED_SLASH.search(written) and (slashes > 1 or not written.startswith("0")):
        return True
    return (slashes > 1 and "-" in written) or (slashes > 0 and text.startswith("/", end))


def _dialled_in(region: str) -> regex.Pattern[str]:
    """Fits the digits of all that can be dialled there, and so spares the slow library most order numbers."""
    own = PhoneMetadata.metadata_for_region(region)
    assert own is not None and own.country_code is not None
    if own.national_prefix_transform_rule:  # the digits that are dialled are not those of the number
        return regex.compile(r"\d+")
    sharing = map(PhoneMetadata.metadata_for_region, phonenumbers.region_codes_for_country_code(own.country_code))
    numbers = "|".join(it.general_desc.national_number_pattern or "" for it in sharing if it and it.general_desc)
    prefixes = f"(?:{own.country_code})?(?:{own.national_prefix_for_parsing or ''})?"
    return regex.compile(rf"(?:{own.international_prefix})\d+|{prefixes}(?:{numbers})")


def _international(text: str, match: regex.Match[str]) -> Found | None:
    """After a +, a mistyped or newly issued number is still surely a phone number, so its length is enough."""
    start, longest = match.start("opening"), None
    for end, digits in _possible_ends(text, match):
        if number := _with_possible_length(digits):
            closes_a_bracket = text.count(")", start, end) > text.count("(", start, end)
            found = start, end - closes_a_bracket, _standard(number)
            if end == match.end() or phonenumbers.is_valid_number(number):
                return found
            longest = longest or found
    return longest


def _with_possible_length(digits: str) -> PhoneNumber | None:
    """`parse` is slow, and is needed only where a prefix may follow the country's code, as in +44 (0)20."""
    size = next((size for size in (1, 2, 3) if int(digits[:size]) in COUNTRY_CODE_TO_REGION_CODE), 0)
    if size and digits[size] != "0":
        number = PhoneNumber(int(digits[:size]), int(digits[size:]))
        if phonenumbers.is_possible_number(number):
            return number
    try:
        number = phonenumbers.parse(f"+{digits}")
    except NumberParseException:
        return None
    return number if phonenumbers.is_possible_number(number) else None


def _possible_ends(text: str, match: regex.Match[str]) -> Iterator[tuple[int, str]]:
    """Each with the digits up to it, the longest first."""
    start = match.start("opening")
    for end in reversed(match.ends("word")):
        written = text[start:end]
        digits = "".join(filter(str.isdecimal, written))
        if _MIN_DIGITS <= len(digits) <= _MAX_DIGITS and not ("." in written and _DECIMAL.fullmatch(written)):
            yield end, digits


def _standard(number: PhoneNumber) -> str:
    return phonenumbers.format_number(number, PhoneNumberFormat.E164)
