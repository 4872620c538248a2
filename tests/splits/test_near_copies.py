import json
import random

import numpy as np
import pytest

from toolret_beir.core.records import Request, Tool
from toolret_beir.splits.near_copies import THRESHOLD, NearCopies, match_near_copies


def request(text, name=None, description="Does it."):
    record = json.dumps({"name": name, "description": description})
    return Request(text, (Tool(id=name, text=record, metadata={"name": name}),) if name else ())


def groups_of(requests):
    return NearCopies(requests).groups(np.arange(len(requests))).tolist()


@pytest.mark.parametrize(
    ("one", "other", "near"),
    [
        ("Convert 100 USD to EUR", "Convert 2,500 GBP to JPY", True),
        ("Weather in Paris", "Weather in San Francisco", True),
        ("what is the weather in paris", "what is the weather in tokyo", True),
        ("Search for 'red running shoes' on the store", "Search for 'garden hose' on the store", True),
        ("请帮我查询明天北京到上海的高铁车票", "请帮我查询明天北京到南京的高铁车票", True),
        ("What is the weather in Paris?", "Will it rain in Paris tomorrow?", False),
        ("Weather in Paris", "Hotels in Paris", False),
        ("Book Me A Flight To Rome", "Book Club Ideas For Rainy Days", False),
        ("???", "!!!", False),
    ],
)
def test_a_changed_value_is_a_near_copy_and_another_request_is_not(one, other, near):
    assert bool(match_near_copies([request(one)], [request(other)])) == near


def test_the_index_finds_what_brute_force_finds():
    draw = random.Random(0)
    words = ["".join(draw.choices("abcdefgh", k=5)) for _ in range(300)]
    references = [draw.choices(words, k=20) for _ in range(300)]
    texts = [[draw.choice(words) if draw.random() < 0.12 else word for word in text] for text in references]

    def similarity(one, other):
        one, other = (set(zip(["", *text], text, strict=False)) for text in (one, other))
        return len(one & other) / len(one | other)

    expected = {at: at for at, pair in enumerate(zip(texts, references, strict=True)) if similarity(*pair) >= THRESHOLD}
    found = match_near_copies(*([request(" ".join(text)) for text in side] for side in (texts, references)))
    assert 50 < len(expected) < 250
    assert {at: match for at, (match, _) in found.items()} == expected


def test_thousands_of_one_template_form_one_group():
    groups = groups_of(
        [request(f"Please track parcel number {n} for me") for n in range(3000)] + [request("Bake a cake")]
    )
    assert len(set(groups[:-1])) == 1
    assert groups[-1] != groups[0]


@pytest.mark.parametrize(
    ("one", "other", "near"),
    [
        (("Forward the invoice via Outlook", "mail"), ("Forward the invoice via Signal", "chat"), False),
        (("Look for this song on Spotify", "spotify_search"), ("Look for this song on Deezer", "deezerSearch"), False),
        (("please cancel my latest order", "cancel_order"), ("please cancel my latest booking", "bookings"), False),
        (("Wir brauchen morgen einen Mietwagen", "car"), ("Wir brauchen morgen einen Arzttermin", "doctor"), False),
        (("Bitte zeige meine offenen Rechnungen", "bills"), ("Bitte zeige meine offenen Aufgaben", "tasks"), False),
        (("Play something by Adele", "play"), ("Play something by Queen", "play"), True),
        (("Wie wird das Wetter in Bonn", "weather"), ("Wie wird das Wetter in Graz", "forecast"), True),
        (("What is the weather in Paris?", "get_weather"), ("What is the weather in Oslo?", "forecast"), True),
    ],
)
def test_a_word_that_picks_the_tool_makes_another_request(one, other, near):
    assert bool(match_near_copies([request(*one)], [request(*other)])) == near
    assert (len(set(groups_of([request(*one), request(*other)]))) == 1) == near


def test_one_wording_for_many_tools_forms_a_group_for_each():
    apps = ["Gmail", "Slack", "Teams", "Signal", "Discord", "Outlook", "Zulip", "Matrix"]
    groups = groups_of([request(f"Send report {n} by {app}", app) for n in range(40) for app in apps])
    assert groups == groups[:8] * 40
    assert len(set(groups)) == 8


@pytest.mark.parametrize("recase", [str.upper, str.lower, str.title, str.swapcase])
@pytest.mark.parametrize(
    "text",
    [
        "Sort the letters b, d, a, c and f",
        "Convert 100 USD to EUR, 20 GBP to JPY and 5 CHF to SEK",
        "Flights from New York to Los Angeles on Monday",
        "Yarın İzmir ılık mı",
    ],
)
def test_a_copy_in_another_letter_case_is_caught(text, recase):
    one, other = request(text, "one"), request(recase(text).replace("100", "7"), "other")
    assert match_near_copies([other], [one]) == {0: (0, 1.0)}
    assert len(set(groups_of([one, other]))) == 1
