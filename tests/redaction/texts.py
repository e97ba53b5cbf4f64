"""Made-up texts for a workspace in GB. The numbers are those that issuers and regulators set aside for examples."""

# Each text, and what it must become.
PERSONAL = {
    "Write to ana.silva+shop@example.co.uk.": "Write to <EMAIL_1>.",
    "'o'brien@example.com' or <O'Brien@Example.com>": "'<EMAIL_1>' or <<EMAIL_1>>",
    "zoë@exämple.de,b@example.org": "<EMAIL_1>,<EMAIL_2>",
    "请联系li@example.cn谢谢": "请联系<EMAIL_1>谢谢",
    "https://example.com/?to=ana%40example.com&x=1": "https://example.com/?to=<EMAIL_1>&x=1",
    "Call 020 7946 0958 or +44 20 7946 0958": "Call <PHONE_1> or <PHONE_1>",
    "tel:+1-202-555-0143, (020) 7946 0123.": "tel:<PHONE_1>, <PHONE_2>.",
    "020 7946 0958 020 7946 0123": "<PHONE_1> <PHONE_2>",
    "Flat 2 020\u00a07946\u00a00958 9am": "Flat 2 <PHONE_1> 9am",
    "+44 (0)20 7946 0958 (office), 0044 20 7946 0958": "<PHONE_1> (office), <PHONE_1>",
    "me (+44 7700 900123) or (02079460958)": "me (<PHONE_1>) or (<PHONE_2>)",
    "+33 1.99.00.12.34\n0113 496 0000": "<PHONE_1>\n<PHONE_2>",
    "4111 1111 1111 1111, again 4111-1111-1111-1111": "<CARD_1>, again <CARD_1>",
    "card5555555555554444 exp 12/27": "card<CARD_1> exp 12/27",
    "2024 3782 822463 10005 1227 123": "2024 <CARD_1> 1227 123",
    "4111\u20131111\u20131111\u20131111 and 4012.8888.8888.1881": "<CARD_1> and <CARD_2>",
    "\uff14" + "\uff11" * 15: "<CARD_1>",
    "4111 1111\n1111 1111 5555 5555 5555 4444": "<CARD_1> <CARD_2>",
    "Pay GB82 WEST 1234 5698 7654 32 by Friday": "Pay <IBAN_1> by Friday",
    "iban:de89370400440532013000 and BE68 5390 0754 7034 THEN": "iban:<IBAN_1> and <IBAN_2> THEN",
    "From 203.0.113.7:8080, then 198.51.100.23.": "From <IP_1>:8080, then <IP_2>.",
    "[2001:db8::1]:443 is 2001:DB8:0:0:0:0:0:1": "[<IP_1>]:443 is <IP_1>",
    "ip:2001:db8::7.": "ip:<IP_1>.",
    "RO49 AAAA 1B31 0075 9384 0000": "<IBAN_1>",
    "(+44) 20 7946 0958 and +49 30 23125000 2024 was it": "<PHONE_1> and <PHONE_2> was it",
    r'It gave {"to": "zo\u00eb\u0040example.com", "note": "Tel:\n020 7946 0958\\n\\u002B44 20 7946 0958"}': (
        r'It gave {"to": "<EMAIL_1>", "note": "Tel:\n<PHONE_1>\\n<PHONE_1>"}'
    ),
    "Member M-1234567, not M-123": "Member <MEMBER_1>, not M-123",
}

NEAR_MISSES = [
    "Order 4111 1111 1111 1112 and order 112-4839201-5530214",
    "On 2026-03-01 10:30:15, 01/02/2026 and 01.02.2026 0930",
    "£1,234,567.89, 0.2079460958, +1234567.89 and 0.4111111111111111",
    "v1.2.3.4, version 10.0.0.1, 1.2.3.4.5, 10.0.19045.3803 and react@18.2.0",
    "At 1767225600000 or 1767225600000004",
    "550e8400-e29b-41d4-a716-446655440000 at 00:1a:2b:3c:4d:5e",
    "items[1::2], std::vector and logo@2x.png, says @ana",
    "GB82 WEST 1234 5698 7654 33, ISBN 978-0-306-40615-7, 1Z999AA10123456784",
    r"C:\temp\new\u0041 and \\\\\\",
    "SKU02079460958 at 51.5074, -0.1278",
]

# What it gets wrong, which the docs admit.
MISSED = [
    "ana at example dot com",
    "four one one one, and then twelve ones",
    "41 11 11 11 11 11 11 11",
    "Ring 202-555-0143 in Washington",
    "Ana Silva, 12 High Street",
]
REMOVED_WRONGLY = ["Upgrade to 4.2.0.1", "Order 02079460958", "git clone git@example.com:shop"]
