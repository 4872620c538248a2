import json

import pytest

from toolret_beir.core.private_text import key_kinds, mask, redact

BODY = "a1B2" * 9
EDGE = "-----{} RSA PRIVATE" + " KEY-----"
KEYS = [
    "gh" + "p_" + BODY,
    "hf" + "_" + BODY,
    "sk" + "-ant-api03-" + BODY + "_x-Y",
    "sk" + "_live_" + BODY,
    "AK" + "IA" + "Z7" * 8,
    "AI" + "za" + BODY[:35],
    "gl" + "rt-" + BODY,
    "xa" + "i-" + BODY,
    "pp" + "lx-" + BODY,
    "r8" + "_" + BODY,
    "ya" + "29." + BODY + "_x-Y",
    "SG" + "." + BODY[:22] + "." + (BODY * 2)[:43],
    "123456789" + ":" + BODY[:35],
    "\n\t".join([EDGE.format("BEGIN"), BODY, BODY, EDGE.format("END")]),
    "\n> ".join([EDGE.format("BEGIN"), "Proc-Type: 4,ENCRYPTED", BODY, EDGE.format("END")]),
]


@pytest.mark.parametrize("key", KEYS, ids=range(len(KEYS)))
def test_a_key_is_found_whatever_stands_before_it(key):
    for before in ["", "é ", "\n", "\f", "\b", "\x1b[1;32m", "token%3d", "%253D", "\ud83d", "鍵"]:
        text = f"{before}{key} and so on"
        assert redact(text) == f"{before}REDACTED and so on"
        assert json.loads(redact(json.dumps({"about": text}, ensure_ascii=False))) == {"about": redact(text)}


@pytest.mark.parametrize(
    "token", ["9f8e7d6c5b4a" + "3928", "qWxZ" + "rTkPLmnBvCdS", "550e8400-e29b-41d4-a716-446655440000"]
)
@pytest.mark.parametrize(
    "text",
    [
        "curl -H 'Authorization: Bearer {}'",
        "authorization: Basic {}",
        "https://example.org/?api_key={}&page=2",
        "https://example.org/?q=rain&key={}",
        "X-API-Key: {}",
        'call(access_token="{}")',
        '\\"clientSecret\\": \\"{}\\"',
        "My API key is {}.",
        "Cookie: sid={}",
        'os.environ["API_KEY"] = "{}"',
        "**API key:** {}",
        'api_key: str = "{}"',
        "<api_key>{}</api_key>",
        "API_KEY：{}",
        "X-API-Key:\n  {}",
    ],
)
def test_a_token_that_its_text_names_is_a_key(text, token):
    assert redact(text.format(token)) == text.format("REDACTED")


def test_only_the_password_of_an_address_goes():
    assert redact("curl -s -u ann:" + "plum4711 example.org") == "curl -s -u ann:REDACTED example.org"
    assert redact("postgres://ann:" + "plum4711@db.example.org/x") == "postgres://ann:REDACTED@db.example.org/x"


@pytest.mark.parametrize(
    "text",
    [
        "task-" + "0123456789abcdef" * 2,
        "sk-learn " + "task-" * 200_000,
        "postgres://user:password@localhost",
        "Authorization: Bearer YOUR_ACCESS_TOKEN_1, or api_key=${OPENAI_API_KEY}",
        "a bearer instrument, token authentication, secret: oauth2-client-credentials, password: required",
        "the price of token 0x1f9840a85d5af5bf1d1762f925bdaddc4201f984",
        "token " * 200_000,
        EDGE.format("BEGIN") + "\n...\n" + EDGE.format("END"),
    ],
    ids=range(8),
)
def test_what_only_looks_like_a_key_is_left(text):
    assert not key_kinds(text)


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Mail 'Jürgen.O+x@mail.example.de'.", "Mail '<EMAIL>'."),
        ("From a@example.org to b@example.org, cc A@example.org", "From <EMAIL> to <EMAIL_2>, cc <EMAIL>"),
        ("请发给li@example.cn谢谢", "请发给<EMAIL>谢谢"),
        ("Ring +44 20 7946 0958 at 5, or +1 (415) 555-0132.", "Ring <PHONE> at 5, or <PHONE_2>."),
        ("Try (415) 555-0132 2 times, then 415.555.0132", "Try <PHONE> 2 times, then <PHONE>"),
        ("Nummer 030 12345678 oder 010-1234-5678", "Nummer <PHONE> oder <PHONE_2>"),
        ("The phone numbers are '4155550132', '4155550133'", "The phone numbers are '<PHONE>', '<PHONE_2>'"),
        ("我的手机号是13800138000。", "我的手机号是<PHONE>。"),
        ("Pay by 4111 1111 1111 1111 12/27 or 3782-822463-10005", "Pay by <CARD> 12/27 or <CARD_2>"),
        ("To DE89 3704 0044 0532 0130 00 AND GB82WEST12345698765432 now", "To <ACCOUNT> AND <ACCOUNT_2> now"),
        ("Account no. 00123456, holder 123-45-6789", "Account no. <ACCOUNT>, holder <ACCOUNT_2>"),
        ("Block 203.0.113.9:80 and 2001:db8::8a2e:7334.", "Block <IP>:80 and <IP_2>."),
        ("Pay 4111\xa01111\xa01111\xa01111, ring +1 415‑555‑0132", "Pay <CARD>, ring <PHONE>"),
        ("电话１３８００１３８０００", "电话<PHONE>"),
        ("Essayez 06.12.34.56.78 ou 0049 30 12345678", "Essayez <PHONE> ou <PHONE_2>"),
        ("a\\n415-555-0132\\n10.2.3.4 ?to=%2B14155550133", "a\\n<PHONE>\\n<IP> ?to=<PHONE_2>"),
        (
            f"redis://:plum4711@cache and aws_secret_access_key = {BODY}abcd",
            "redis://:<KEY>@cache and aws_secret_access_key = <KEY_2>",
        ),
        (f"Use {KEYS[0]}", "Use <KEY>"),
    ],
)
def test_private_values_become_placeholders(text, masked):
    assert mask(text)[0] == masked
    assert len(mask(text)[1]) == masked.count("<")
    assert mask(masked) == (masked, [])


@pytest.mark.parametrize(
    "text",
    [
        "From 2026-03-04 12:30:45 to 05-06-2026 14:00, call on 2026-07-01",
        "Order 4111111111111112 at 1770000000123 for 1,250,000.50",
        "Near +40.712776, -74.005974",
        "Upgrade to version 1.2.3.4 on 127.0.0.1, not 300.1.1.1",
        "Take x[1::2], std::max and logo@2x.png",
        "Sort 100 200 300 4000, and find ISBN 978-3-16-148410-0",
        "When do savings reach 1000000? Charge my card 150000 yen, and book a call on 12-05-2026",
        "Clone git@example.org:a/b.git in Chrome/120.0.0.0",
        EDGE.format("BEGIN") + " is the header, so what does it mean",
        "@" * 50_000 + "a." * 50_000 + " " + "1 " * 50_000,
    ],
    ids=range(10),
)
def test_other_numbers_stay(text):
    assert mask(text) == (text, [])
