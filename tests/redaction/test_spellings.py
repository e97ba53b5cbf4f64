"""A value is redacted however it is spelt or encoded, and the text around it stays as it was."""

import html
import json
import random
from urllib.parse import quote, quote_plus

import msgspec
import pytest

from tests.redaction.test_redactor import redacted, redactor
from tests.redaction.texts import NEAR_MISSES

IN_JAPAN = redactor(region="JP", member=r"M-\d{7}")
VALUES = {
    "ana-s@example.com": "EMAIL",
    "090-1234-5678": "PHONE",
    "03(1234)5678": "PHONE",
    "+44 20 7946 0958": "PHONE",
    "4111-1111-1111-1111": "CARD",
    "4111 1111 1111 1111": "CARD",
    "GB82 WEST 1234 5698 7654 32": "IBAN",
    "203.0.113.7": "IP",
    "2001:db8::8a2e:370:7334": "IP",
    "M-1234567": "MEMBER",
}


def full_width(text):
    return "".join("\u3000" if it == " " else chr(ord(it) + 0xFEE0) if it.isascii() else it for it in text)


SPELLINGS = [
    str,
    full_width,
    *(lambda text, dash=dash: text.replace("-", dash) for dash in "\u30fc\uff70\u2212\u2011\u2500"),
    lambda text: full_width(text.replace("-", "\u30fc")),
    lambda text: text.translate({ord("0") + digit: 0x660 + digit for digit in range(10)}),
    "\u200b".join,
    "\u00ad".join,
]
ENCODINGS = [
    lambda text: json.dumps(text)[1:-1],
    lambda text: quote(text, safe=""),
    lambda text: "".join(f"%{byte:02x}" for byte in text.encode()),
    lambda text: "".join(f"&#{ord(it)};" for it in text),
    lambda text: html.escape(text).replace("@", "&commat;").replace(" ", "&nbsp;"),
]


def after(text, by=IN_JAPAN):
    return json.loads(redacted(msgspec.json.encode(text), by))


@pytest.mark.parametrize(("value", "label"), VALUES.items())
def test_every_spelling_in_up_to_two_encodings_is_the_same_value(value, label):
    chance, around = random.Random(value), "{}: センター\uff08\u200e{}\u200e\uff09 50%25 &amp; \\n²"
    for spell in SPELLINGS:
        written = spell(value)
        for encode in (str, *chance.sample(ENCODINGS, 2)):
            written = encode(written)
            assert after(around.format(value, written)) == around.format(*[f"<{label}_1>"] * 2), written


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((f"?a=b+c&v={quote_plus(value)}&d", f"?a=b+c&v=<{label}_1>&d") for value, label in VALUES.items()),
        ("?to=ana+1@example.com&q=to%20ben%40example.com", "?to=<EMAIL_1>&q=to%20<EMAIL_2>"),
        ("[ip]:2001:db8:0:0:0:0:0:1: refused, 2001:db8::1:54321", "[ip]:<IP_1>: refused, <IP_1>:54321"),
        ("090・1234・5678、090一1234一5678・03-1234-5678", "<PHONE_1>、<PHONE_1>・<PHONE_2>"),
        ("ana@example。com、ana@example.com。Thanks 4111/1111/1111/1111", "<EMAIL_1>、<EMAIL_1>。Thanks <CARD_1>"),
        ("ana [at] example [dot] com or ana(at)example.com", "<EMAIL_1> or <EMAIL_1>"),
        ("\uff34\uff25\uff2c090-1234-5678です", "\uff34\uff25\uff2c<PHONE_1>です"),
        ("Write\u2014ana@example.com™ ユーザー@example.jp", "Write\u2014<EMAIL_1>™ <EMAIL_2>"),
        ("4111 1111 1111 1111² or '4111\\xa01111\\xa01111\\xa01111'", "<CARD_1>² or '<CARD_1>'"),
    ],
)
def test_only_the_value_goes(text, expected):
    assert after(text) == expected


@pytest.mark.parametrize("spell", [full_width, quote, html.escape])
def test_a_near_miss_stays_in_any_spelling(spell):
    texts = [*map(spell, NEAR_MISSES)]
    assert after(texts, redactor()) == texts


def test_two_spellings_of_one_value_stay_two_keys():
    state = [{"ana@example.com": 1, "Ana@example.com": 2}, {"Ana@example.com": "Ana@example.com"}]
    assert after(state) == [{"<EMAIL_1>": 1, "<EMAIL_2>": 2}, {"<EMAIL_2>": "<EMAIL_1>"}]


@pytest.mark.parametrize(
    ("region", "text", "expected"),
    [
        ("DE", "0171 / 1234567, 0171/ 1234567 or +49 (0) 171 / 123 45 67", "<PHONE_1>, <PHONE_1> or <PHONE_1>"),
        ("DE", "On 12/04/2026 1234 came, and 3 / 4 went", "On 12/04/2026 1234 came, and 3 / 4 went"),
        ("US", "FY 2019/20 - 2020/21 used 41555 / 52671", "FY 2019/20 - 2020/21 used 41555 / 52671"),
        ("US", "/p/75479012/4155552671", "/p/75479012/4155552671"),
        ("DE", "on 04 / 10 / 2021, or 05/10 - 28/02", "on 04 / 10 / 2021, or 05/10 - 28/02"),
        ("US", "bob@us.abc.Widgets.com", "<EMAIL_1>"),
        ("US", "415-555-2671/415-555-2672", "<PHONE_1>/<PHONE_2>"),
        ("US", "415- 555-2671, ( 415 ) 555 -2671, Cell4155552671ext. 5", "<PHONE_1>, <PHONE_1>, Cell<PHONE_1>ext. 5"),
        ("FR", "06\u202f12\u202f34\u202f56\u202f78", "<PHONE_1>"),
        ("US", "ana@example.com.Please write to Ana@Example.Com", "<EMAIL_1>.Please write to <EMAIL_1>"),
        ("US", "o\u2019brien@example.com or first\\_last\\@example\\.com", "<EMAIL_1> or <EMAIL_2>"),
        ("US", f"{'word ' * 13}ana@exam=\r\nple.com", f"{'word ' * 13}<EMAIL_1>"),
    ],
)
def test_a_value_is_found_as_people_and_mail_programs_write_it(region, text, expected):
    assert after(text, redactor(region=region)) == expected
