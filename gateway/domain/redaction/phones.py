"""Finding phone numbers."""

from collections.abc import Iterator

import phonenumbers
import regex
from phonenumbers import Leniency, PhoneMetadata, PhoneNumberFormat, PhoneNumberMatcher

from gateway.domain.redaction.allowance import Allowance
from gateway.domain.redaction.finders import Found

_MIN_DIGITS = 7
_MAX_DIGITS = 17  # the longest number, after a prefix for calling abroad

_DATE = r"\d{4}-\d\d-\d\d(?!\d)|\d\d?[./-]\d\d?[./-](?:19|20)\d\d(?!\d)"
_START = r"(?=[+\uff0b\d]|\(\+?\d{1,6}\))(?:(?=[+\uff0b])|(?<![\d+\uff0b]|\d[\p{Pd}./)]))"
_ENOUGH_DIGITS = rf"(?=(?:[^\d\p{{L}}\n,]{{0,4}}+\d){{{_MIN_DIGITS}}})"
_WORD = r"(?P<word>[+\uff0b(]{0,2}+\d(?:[\p{Pd}./()]{0,2}+\d){0,19}+\)?+)"
_CANDIDATE = regex.compile(rf"{_START}(?!{_DATE}){_ENOUGH_DIGITS}{_WORD}(?:(?:\h\p{{Pd}}\h|\h{{1,2}}+){_WORD}){{0,8}}")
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
            if match.start() >= covered and (found := self._longest(text, match)):
                covered = found[1]
                yield found

    def _longest(self, text: str, match: regex.Match[str]) -> Found | None:
        start, is_international = match.start(), match[0].lstrip("(")[0] in "+\uff0b"
        min_digits = _MIN_DIGITS if is_international else self._min_national_digits
        trials = [
            end
            for end in reversed(match.ends("word"))
            if min_digits <= sum(map(str.isdigit, text[start:end])) <= _MAX_DIGITS
            and not _DECIMAL.fullmatch(text[start:end], concurrent=False)
        ]
        # After a +, a mistyped or newly issued number is still surely a phone number.
        for leniency in (Leniency.VALID, Leniency.POSSIBLE) if is_international else (Leniency.VALID,):
            for end in trials:
                # The characters on both sides let the library rule out prices, percentages and parts of codes.
                before = text[max(0, start - 1) : start].strip(" (") if not is_international else ""
                written = before + text[start:end] + text[end : end + 1].strip(" x")
                for found in PhoneNumberMatcher(written, self._region, leniency, max_tries=1):
                    if found.start <= len(before) + 1 and found.end >= len(before) + end - start - 1:
                        number = phonenumbers.format_number(found.number, PhoneNumberFormat.E164)
                        return (
                            start + max(0, found.start - len(before)),
                            min(end, start + found.end - len(before)),
                            number,
                        )
        return None
