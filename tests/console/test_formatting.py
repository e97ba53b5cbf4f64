import pytest
from msgspec import Raw

from gateway.console.formatting import duration, money, percent
from gateway.console.states import MAX_SHOWN_CHARACTERS, state_view


@pytest.mark.parametrize(
    ("format", "number", "text"),
    [
        (money, None, "unknown"),
        (money, 0, "$0"),
        (money, 0.000001, "$0.000001"),
        (money, 0.00001684, "$0.0000168"),
        (money, 0.5, "$0.50"),
        (money, 0.9996, "$1.00"),
        (money, 12345.678, "$12,345.68"),
        (percent, 0, "0%"),
        (percent, 0.00001, "<0.1%"),
        (percent, 0.07, "7%"),
        (percent, 0.99999, ">99.9%"),
        (percent, 1, "100%"),
        (duration, 0.14, "0.1 ms"),
        (duration, 999.4, "999 ms"),
        (duration, 999.6, "1 s"),
        (duration, 600_000, "10 min"),
    ],
)
def test_numbers(format, number, text):
    assert format(number) == text


@pytest.mark.parametrize(
    ("state", "parts"),
    [
        (rb'"two\nlines"', [(None, "two\nlines")]),
        (b'[{"role":"user","content":"Hi"}]', [("user", "Hi")]),
        (b'{"z":"text","a":12345678901234567890.10}', [("z", "text"), ("a", "12345678901234567890.10")]),
        (
            b'{"id":7,"chat":[{"role":"ai","content":[{"type":"text","text":"Hi"}],"name":"Bot"}]}',
            [("id", "7"), ("ai", "Hi"), ("name", "Bot")],
        ),
        (b'[{"role":"user"}]', [(None, '[\n  {\n    "role": "user"\n  }\n]')]),
        (b"[1]", [(None, "[\n  1\n]")]),
        (b"{}", [(None, "{}")]),
    ],
)
def test_a_state_is_laid_out_as_it_was_sent(state, parts):
    assert [(part.name, part.text) for part in state_view(Raw(state)).parts] == parts


def test_a_very_long_state_is_cut_and_says_so():
    view = state_view(Raw(b'"%b"' % (b"a" * 2 * MAX_SHOWN_CHARACTERS)))
    assert view.is_cut and len(view.parts[0].text) == MAX_SHOWN_CHARACTERS
