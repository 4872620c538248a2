import json

import pytest

from toolret_beir.core.records import Tool
from toolret_beir.dataset.views import outline_of
from toolret_beir.retrieval.names import NameIndex
from toolret_beir.retrieval.wording import MOST_PARTS, parts_of

LISTED = [
    ("", "list_berths"),
    ("", "listBerths"),
    ("", "list_berths_by_size"),
    ("", "search"),
    ("harbour-mcp-server", "pay_dues"),
    ("marina", "pay_dues"),
    ("marina", "marina_refuel"),
    ("", "mcp__tides__next_high"),
    ("", "查询潮汐"),
    ("", "todo"),
    ("", "run"),
    ("", "get_me"),
    ("ref", "pay_dues"),
]
TOOLS = [Tool(id="", text=json.dumps({"name": name}), metadata={"server": server}) for server, name in LISTED]


@pytest.mark.parametrize(
    ("words", "first"),
    [
        ("list_berths", [0]),
        ("Please run listBerths.", [1]),
        ("LIST-BERTHS", [0, 1]),
        ("can you list berths by size?", [2]),
        ("functions.list_berths()", [0]),
        ("search", [3]),
        ("use search for this", [3]),
        ("what does `search` give", [3]),
        ("I search a mooring", []),
        ("look at example.search now", []),
        ("pay_dues", [4, 5, 12]),
        ("pay dues at the Harbour", [4]),
        ("mcp__marina__pay_dues", [5]),
        ("marina.pay_dues", [5]),
        ("refuel", [6]),
        ("next_high", [7]),
        ("请用list_berths查一下", [0]),
        ("查询潮汐", [8]),
        ("unlist_berths", []),
        ("?", []),
        ("What is there to do in Oban?", []),
        ("Will it rain during my run tomorrow?", []),
        ("Write to everyone on the list. Berths by size are sold out.", []),
        ("Get me a coffee", []),
        ("use get me", [11]),
        ("pay_dues at the marina, with a reference for the refund", [5]),
    ],
)
def test_the_tools_that_a_request_names_best(words, first):
    found = NameIndex(TOOLS, list(map(outline_of, TOOLS))).find(words)
    assert sorted(tool for tool, strength in found.items() if strength == max(found.values())) == first


def test_a_request_is_cut_at_sentences_and_joins():
    assert parts_of("Book a berth for Friday and then pay the harbour dues. Thanks!") == [
        "Book a berth for Friday",
        "pay the harbour dues.",
    ]
    assert parts_of("Buy fish and chips for 4.50 euros") == []
    many = parts_of(" ".join(f"Do the job number {n}." for n in range(100)))
    assert (len(many), sum(part.count("job") for part in many)) == (MOST_PARTS, 100)
