"""The filter with its shipped weights and real embedders."""

import json

import numpy as np
import pytest

import toolret_beir as tb
from tests.helpers.samples import E5, MINILM, ROOT, Converted, apigen_row, convert, convert_rows, tool
from toolret_beir.converters.opening import open_dataset
from toolret_beir.core.records import Tool
from toolret_beir.dataset.compact import tool_description
from toolret_beir.dataset.views import outline_of, render_tool
from toolret_beir.miners.filtering.filter import FalseNegativeFilter
from toolret_beir.miners.filtering.minimal_pairs import is_minimal_pair
from toolret_beir.miners.filtering.words import ToolWords
from toolret_beir.models.embedding.embedder import Embedder
from toolret_beir.models.files import find_model
from toolret_beir.models.legibility import Illegible
from toolret_beir.retrieval.dense import DenseRanker

MODELS = [MINILM, pytest.param(E5, marks=pytest.mark.slow)]

MINIMAL_PAIRS = {
    "Who subscribes to the channel Birdsong?": (
        tool("list_subscribers", "Lists the subscribers of a channel, newest first.", "channel"),
        tool("list_subscriptions", "Lists the subscriptions of a channel, newest first.", "channel"),
    ),
    "Turn this YAML into JSON": (
        tool("yaml2json", "Rewrites a YAML document to JSON.", "document"),
        tool("json2yaml", "Rewrites a JSON document to YAML.", "document"),
    ),
    "Move 40 euros into my savings": (
        tool("transfer_to_savings", "Moves money to the savings account.", "amount"),
        tool("transfer_from_savings", "Moves money from the savings account.", "amount"),
    ),
    "Encrypt notes.txt with my key": (
        tool("encryptFile", "Encrypts a file with the given key.", "path", "key"),
        tool("decryptFile", "Decrypts a file with the given key.", "path", "key"),
    ),
    "Mute the thread about lunch": (
        tool("mute_thread", "Mutes a thread.", "thread"),
        tool("unmute_thread", "Lifts a mute, so that a thread notifies again.", "thread"),
    ),
    "Who is online in our Slack workspace?": (
        tool("online_members", "Lists who is online on Slack right now.", "team"),
        tool("onlineMembers", "Lists who is online on Discord right now.", "team"),
    ),
    "Zeige die ungelesenen Nachrichten im Postfach": (
        tool("unread_messages", "Zeigt alle ungelesenen Nachrichten eines Postfachs nach Datum an.", "mailbox"),
        tool("archived_messages", "Zeigt alle archivierten Nachrichten eines Postfachs nach Datum an.", "mailbox"),
    ),
    "把客厅的门锁上": (
        tool("lock_door", "锁上指定房间的智能门锁。", "room"),
        tool("unlock_door", "打开指定房间的智能门锁。", "room"),
    ),
}


def words(record):
    made = Tool(id="", text=record if isinstance(record, str) else json.dumps(record))
    return ToolWords.of(made, outline_of(made))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (
            tool("get_invoice", "Gets an invoice by its number."),
            tool("fetchInvoice", "Fetches an invoice by its number."),
        ),
        (
            tool("get_invoice", "Gets an invoice by its number."),
            tool("get_invoice_v2", "Gets an invoice by its number!"),
        ),
        (tool("get_invoice", "Gets an invoice by its number."), tool("get_bill", "Gets an invoice by its number.")),
        (tool("km_to_miles", "Converts km to miles."), tool("miles_from_km", "Converts to miles from km.")),
        (tool("ping", " "), tool("", " ")),
        (tool("joke", "Get a Random Joke"), tool("joke", "Get a Funny Joke")),
        (tool("delete_note", "Löscht eine Notiz."), tool("delete_note", "Löscht eine Anmerkung.")),
    ],
)
def test_a_synonym_a_version_or_an_alias_makes_no_minimal_pair(one, other):
    assert not is_minimal_pair(words(one), words(other))


@pytest.mark.parametrize(
    "names", ["copy_to copy_from", "sortAsc sortDesc", "meter_in_fuss fuss_in_meter", "摄氏转华氏 华氏转摄氏"]
)
def test_opposite_names_make_a_minimal_pair_under_one_description(names):
    assert is_minimal_pair(*(words(tool(name, "Does it.")) for name in names.split()))


def test_a_parameter_described_in_the_same_words_shows_a_sibling():
    def record(name, description):
        return words({"name": name, "description": description, "parameters": {"id": {"description": "The rental."}}})

    extend = record("extend_rental", "Adds days to a booking that is under way, at the same daily rate.")
    assert is_minimal_pair(extend, record("insure_rental", "Buys cover against damage and theft."))
    assert not is_minimal_pair(extend, record("Prolong Rental", "Lengthens a hire."))


def test_a_stock_parameter_does_not_make_a_longer_name_a_minimal_pair():
    def record(name, description):
        return words({"name": name, "description": description, "parameters": {"q": {"description": "Search query"}}})

    plain = record("web_search", "Searches the web.")
    assert not is_minimal_pair(plain, record("owl_web_search", "Finds pages on the web, newest first."))


def test_an_alias_on_a_large_server_is_a_suspect(tmp_path, built_demo):
    others = [json.loads(row["text"]) for row in Converted(built_demo).tools.values()]
    listed = [{"name": f"job{n}", "description": tool_description(other)} for n, other in enumerate(others)]
    listed += [
        {"name": name, "description": "Gives a glacier's yearly retreat."} for name in ("get_retreat", "fetch_retreat")
    ]
    (tmp_path / "big.json").write_text(json.dumps({"result": {"tools": listed}}))
    (tmp_path / "asked.csv").write_text("query,tool\nHow fast is the Aletsch shrinking?,get_retreat\n")
    found = convert(tmp_path, tmp_path / "asked.csv", tools=tmp_path / "big.json", splits="train=1")
    tb.mine_negatives(found.folder)
    (row,) = found.negatives().values()
    assert found.tools[row["suspects"][0]["corpus-id"]]["metadata"]["name"] == "fetch_retreat"
    assert row["suspects"][0]["reason"] == "twin_of_positive"


def test_opposite_verbs_make_a_minimal_pair_of_any_two_names():
    add = words(tool("Add Guest To Table", "Seats one more guest."))
    assert is_minimal_pair(add, words(tool("seating.guests.remove", "Frees a seat.")))
    assert not is_minimal_pair(add, words(tool("add_or_remove_guest", "Changes who sits at a table.")))


def test_labelled_text_is_read_as_a_record():
    found = words("tool_name:Tide Tables, api_name:next high, api_description:Gives the next high tide, in local time")
    assert (found.service, found.name, found.description[-1]) == (("tide", "table"), ("next", "high"), "time")
    assert words("Note: it bakes bread").description == ("note", "it", "bake", "bread")


def test_siblings_under_one_blurb_are_negatives(tmp_path):
    blurb = "Part of CourtSide, the fastest feed of professional tennis, with every tour and challenger event."
    jobs = ["tournament standings", "live matches", "player rankings", "match odds", "head to head", "season calendar"]
    schema = {"type": "object", "properties": {"tour": {}, "season": {}}}
    listed = [
        {"name": job.replace(" ", "_"), "description": f"{blurb} Gets {job}.", "inputSchema": schema} for job in jobs
    ]
    (tmp_path / "courtside.json").write_text(json.dumps({"result": {"tools": listed}}))
    (tmp_path / "asked.csv").write_text("query,tool\nWhich tennis games are on right now?,live_matches\n")
    found = convert(tmp_path, tmp_path / "asked.csv", tools=tmp_path / "courtside.json", splits="train=1")
    tb.mine_negatives(found.folder, num_negatives=5)
    (row,) = found.negatives().values()
    assert (len(row["negatives"]), row["suspects"]) == (5, [])


@pytest.fixture
def mine(tmp_path, built_demo):
    """Mines rows among the demo's tools, and gives each query's negatives and suspects as records."""

    def mined(rows, **options):
        others = [json.loads(row["text"]) for row in Converted(built_demo).tools.values()][:40]
        found = convert_rows(tmp_path, [*rows, apigen_row("Anything", others[0], others)], splits="train=1")
        tb.mine_negatives(found.folder, **options)
        return {
            found.queries[query]["text"]: [
                [json.loads(found.tools[hit["corpus-id"]]["text"]) for hit in row[kind]]
                for kind in ("negatives", "suspects")
            ]
            for query, row in found.negatives().items()
        }

    return mined


@pytest.mark.parametrize("options", [{}, {"candidates": "bm25"}, pytest.param({"model": E5}, marks=pytest.mark.slow)])
def test_a_minimal_pair_is_the_first_negative(mine, options):
    pairs = {query: pair for query, pair in MINIMAL_PAIRS.items() if query.isascii() or "candidates" not in options}
    found = mine([apigen_row(query, pair[0], pair) for query, pair in pairs.items()], **options)
    assert {query: found[query][0][0] for query in pairs} == {query: pair[1] for query, pair in pairs.items()}


@pytest.mark.parametrize("model", MODELS)
def test_a_rewording_is_a_suspect_and_no_query_gets_both_wordings(mine, model):
    right = tool("autocomplete", "Suggests search terms for a partial query using the Zoopla API.", "query")
    twin = tool("AutoComplete", "Get Zoopla search suggestions for a partly typed query.", "query")
    rows = [apigen_row("Complete my house search", right, [right, twin]), apigen_row("Will it rain in Oslo?")]
    found = mine(rows, model=model, num_negatives=100)
    negatives, suspects = found["Complete my house search"]
    assert (twin in negatives, suspects[0]) == (False, twin)
    assert sum(wording in found["Will it rain in Oslo?"][0] for wording in (right, twin)) == 1


def test_a_lookalike_that_the_query_itself_names_is_a_suspect(mine):
    taxi, cab = (
        tool(f"order_{word}", f"Orders a {word} to come to an address at once.", "address") for word in ("taxi", "cab")
    )
    assert mine([apigen_row("Get me a cab", taxi, [taxi, cab])])["Get me a cab"][1][0] == cab


def test_tools_without_names_or_words_can_be_filtered(tmp_path):
    rows = [{"query": "???", "pos": ["Bakes bread"], "neg": ["...", "Bakes bread!", "42", "Quotes share prices"]}]
    found = convert_rows(tmp_path, rows)
    tb.mine_negatives(found.folder)
    (row,) = found.negatives().values()
    assert found.tools[row["suspects"][0]["corpus-id"]]["text"] == "Bakes bread!"
    assert "Quotes share prices" in [found.tools[hit["corpus-id"]]["text"] for hit in row["negatives"]]


@pytest.mark.slow
def test_few_negatives_of_unseen_queries_would_serve_them(mix):
    lines = (ROOT / "benchmarks" / "labels" / "held-out" / "mix.tsv").read_text().splitlines()[1:]
    labels = {(query, tool_id): label for query, tool_id, label in map(str.split, lines)}
    queries = {query for query, _ in labels}

    def measure(**options):
        tb.mine_negatives(mix, set="measured", **options)
        rows = Converted(mix).negatives("measured")
        hits = [(query, hit) for query in queries for hit in rows[query]["negatives"]]
        marks = [labels.get((query, hit["corpus-id"])) for query, hit in hits]
        judged = len(marks) - marks.count(None)
        assert judged >= 0.8 * 10 * len(queries)
        return marks.count("serves") / judged, np.mean([hit["score"] for _, hit in hits])

    (serve, hardness), (plain_serve, plain_hardness) = measure(), measure(twins=False)
    assert serve <= 0.03 < 0.1 < plain_serve
    assert hardness >= 0.88 * plain_hardness


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
def test_the_twin_model_on_held_out_pairs(mix, model):
    lines = (ROOT / "tests" / "data" / "twin-pairs.tsv").read_text().splitlines()
    pairs = [line.split("\t")[1:] for line in lines if line.startswith("held-out")]
    dataset = open_dataset(mix)
    # Every 500th or so of these sets the scale of cosines. Embedding the rest of the mix would take minutes.
    ids = [*(tool_id for pair in pairs for tool_id in pair[:2]), *sorted(dataset.tools)[::8]]
    tools = [dataset.tools[tool_id] for tool_id in ids]
    vectors = Embedder(model).embed_tools([render_tool(item, "compact") for item in tools])
    first = np.arange(0, 2 * len(pairs), 2)
    legible = Illegible.to(find_model(model), tools, [])
    assess = FalseNegativeFilter.of(tools, list(map(outline_of, tools)), [], DenseRanker(vectors, vectors[:0]), legible)
    found = assess.are_twins(first, first + 1)
    truth = np.array([pair[2] == "1" for pair in pairs])
    assert truth[found].mean() >= 0.8
    assert found[truth].mean() >= 0.7
