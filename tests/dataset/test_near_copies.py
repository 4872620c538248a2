import random

import pytest

from toolret_beir.dataset.near_copies import THRESHOLD, group_near_copies, match_near_copies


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
    assert bool(match_near_copies([one], [other])) == near


def test_the_index_finds_what_brute_force_finds():
    draw = random.Random(0)
    words = ["".join(draw.choices("abcdefgh", k=5)) for _ in range(300)]
    references = [draw.choices(words, k=20) for _ in range(300)]
    texts = [[draw.choice(words) if draw.random() < 0.12 else word for word in text] for text in references]

    def similarity(one, other):
        one, other = (set(zip(["", *text], text, strict=False)) for text in (one, other))
        return len(one & other) / len(one | other)

    expected = {at: at for at, pair in enumerate(zip(texts, references, strict=True)) if similarity(*pair) >= THRESHOLD}
    found = match_near_copies([" ".join(text) for text in texts], [" ".join(text) for text in references])
    assert 50 < len(expected) < 250
    assert {at: match for at, (match, _) in found.items()} == expected


def test_thousands_of_one_template_form_one_group():
    groups = group_near_copies([f"Please track parcel number {n} for me" for n in range(3000)] + ["Bake a cake"])
    assert len(set(groups[:-1])) == 1
    assert groups[-1] != groups[0]
