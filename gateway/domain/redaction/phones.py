"""Finding phone numbers."""

from collections.abc import Iterator

import phonenumbers
import regex
from phonenumbers import NumberParseException, PhoneMetadata, PhoneNumber, PhoneNumberFormat, PhoneNumberMatcher

from gateway.domain.redaction.allowance import Allowance
from gateway.domain.redaction.finders import Found

_MIN_DIGITS = 7
_MAX_DIGITS = 17  # the longest number, after a prefix for calling abroad

# A candidate is a run of words made of digits. It begins at a digit, and `opening` is the + or ( before that.
_ENOUGH_DIGITS = rf"(?=(?:[^\d\p{{L}}\n,]{{0,4}}+\d){{{_MIN_DIGITS - 1}}})"
_OPENING = r"(?P<opening>(?:\((?=\+\d{1,6}\)))?[+\uff0b]\(?|(?<![\d+\uff0b]|\d[\p{Pd}./)])(?:\((?=\d{1,6}\)))?)"
_DATE = r"\d{4}-\d\d-\d\d(?!\d)|\d\d?[./-]\d\d?[./-](?:19|20)\d\d(?!\d)"
_REST_OF_WORD = r"(?P<word>(?:[\p{Pd}./()]{0,2}+\d){0,19}+\)?+)"
_CANDIDATE = regex.compile(
    rf"\d(?<!\d\d){_ENOUGH_DIGITS}(?<={_OPENING}(?!{_DATE})\d){_REST_OF_WORD}"
    rf"(?:(?:\h\p{{Pd}}\h|\h{{1,2}}+)\(?\d{_REST_OF_WORD}){{0,8}}"
)
_DECIMAL = regex.compile(r"\+?\d+\.\d+")


class PhoneFinder:
    """The library's own search is slow on long texts and misses numbers that stand side by side.

    So it is asked about each short run of digit groups by itself.
    """

    def __init__(self, region: str | None) -> None:
        self._region = region
        metadata = PhoneMetadata.metadata_for_region(region) if region else None
        lengths = metadata.general_desc.possible_length if metadata and metadata.general_desc else ()
        self._min_national_digits = max(_MIN_DIGITS, min(lengths, default=_MAX_DIGITS + 1))

    def __call__(self, text: str, allowance: Allowance) -> Iterator[Found]:
        covered = 0
        for match in allowance.matches(_CANDIDATE, text, overlapped=True):
            if match.start() < covered:
                continue
            is_international = match["opening"].strip("(")
            if found := _international(text, match) if is_international else self._national(text, match):
                covered = found[1]
                yield found

    def _national(self, text: str, match: regex.Match[str]) -> Found | None:
        """The characters on both sides let the library rule out prices, percentages and parts of codes."""
        start = match.start("opening")
        before = text[max(0, start - 1) : start].strip(" (")
        for end in _possible_ends(text, match, self._min_national_digits):
            written = before + text[start:end] + text[end : end + 1].strip(" x")
            for found in PhoneNumberMatcher(written, self._region, max_tries=1):
                if found.start <= len(before) + 1 and found.end >= len(before) + end - start - 1:
                    return start, min(end, start + found.end - len(before)), _standard(found.number)
        return None


def _international(text: str, match: regex.Match[str]) -> Found | None:
    """After a +, a mistyped or newly issued number is still surely a phone number, so its length is enough."""
    start, longest = match.start("opening"), None
    for end in _possible_ends(text, match, _MIN_DIGITS):
        try:
            number = phonenumbers.parse(text[start:end])
        except NumberParseException:
            continue
        if phonenumbers.is_possible_number(number):
            is_in_brackets = text.count(")", start, end) > text.count("(", start, end)
            found = start, end - is_in_brackets, _standard(number)
            if end == match.end() or phonenumbers.is_valid_number(number):
                return found
            longest = longest or found
    return longest


def _possible_ends(text: str, match: regex.Match[str], min_digits: int) -> Iterator[int]:
    """The longest first."""
    start = match.start("opening")
    for end in reversed(match.ends("word")):
        written = text[start:end]
        if min_digits <= sum(map(str.isdigit, written)) <= _MAX_DIGITS and not _DECIMAL.fullmatch(written):
            yield end


def _standard(number: PhoneNumber) -> str:
    return phonenumbers.format_number(number, PhoneNumberFormat.E164)
