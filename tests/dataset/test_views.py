import json

import pytest

import toolret_beir as tb
from tests.helpers.samples import convert_rows, read_jsonl

CITY = {"type": "string", "description": "Where to look", "default": "Oslo"}
SCHEMA = {"type": "object", "properties": {"cityName": CITY}, "required": ["cityName"]}
NAMED = {"name": "getUVIndex", "description": "Gives the UV index."}


@pytest.mark.parametrize(
    "record",
    [
        NAMED | {"parameters": SCHEMA, "responses": {"uv": CITY}},
        {"type": "function", "function": NAMED | {"parameters": SCHEMA}},
        NAMED | {"inputSchema": SCHEMA, "outputSchema": SCHEMA},
        NAMED | {"parameters": {"city_Name": CITY}},
        NAMED | {"parameters": json.dumps(SCHEMA), "func_description": "```python\ndef f(): ...\n```"},
        {
            "tool_name": "get",
            "api_name": "/UV/Index",
            "api_description": "Gives the UV index",
            "required_parameters": [{"name": "cityName"} | CITY],
        },
        {
            "tool_name": "get UV Index",
            "definition": "Gives the UV index.",
            "arguments": [{"parameter_name": "cityName"} | CITY],
        },
    ],
)
@pytest.mark.parametrize("view", ["compact-v1", "compact-v2"])
def test_compact_is_one_rule_for_every_schema(record, view):
    expected = "get UV Index. Gives the UV index. city Name: Where to look."
    assert {tb.render(spelling, view) for spelling in (record, json.dumps(record), repr(record))} == {expected}


def test_parameters_may_be_called_type_or_properties():
    record = {"name": "f", "parameters": {"type": {"description": "A kind"}, "properties": {"description": "Some"}}}
    assert tb.render(record) == "f. type: A kind. properties: Some."


def test_unfamiliar_keys_and_plain_text_are_kept():
    assert tb.render({"does": "Bakes bread", "needs": ["flour"]}) == "Bakes bread. flour."
    assert [tb.render("{not json", view) for view in ("raw", "repr", "compact")] == ["{not json"] * 3


def test_repr_and_corpus_rows():
    assert tb.render('{"a": null, "b": true}', "repr") == "{'a': None, 'b': True}"
    assert tb.render({"title": "Bread", "text": "Bakes."}, "raw") == "Bread Bakes."
    with pytest.raises(tb.UsageError, match="raw, repr, compact"):
        tb.render("x", "short")


PLACE = {"type": "object", "properties": {"cityName": CITY}}


@pytest.mark.parametrize(
    "shape",
    [
        {"inputSchema": {"$ref": "#/$defs/Place", "$defs": {"Place": PLACE}}},
        {"inputSchema": {"json": {"properties": {"cityName": {"$ref": "#/$defs/C"}}, "$defs": {"C": CITY}}}},
        {"parameters": {"allOf": [{"oneOf": [PLACE, {"type": "null"}]}]}},
        {"parameters": {"type": "object", "properties": {"cityName": {"anyOf": [CITY, {"type": "null"}]}}}},
        {"parameters": [{"name": "cityName", "in": "query", "schema": CITY}]},
        {"parameters": [{"$ref": "#/shared/a~1b"}], "shared": {"a/b": {"name": "cityName", "schema": CITY}}},
        {"parameters": [{"name": "cityName", "doc": "Where to look"}]},
        {"parametersJsonSchema": PLACE},
        {"requestBody": {"content": {"application/json": {"schema": PLACE}, "text/xml": {"schema": dict(PLACE)}}}},
    ],
)
def test_version_2_finds_parameters_that_version_1_loses(shape):
    assert tb.render(NAMED | shape) == "get UV Index. Gives the UV index. city Name: Where to look."
    assert "city Name: Where to look" not in tb.render(NAMED | shape, "compact-v1")


def test_references_may_loop_multiply_or_dangle():
    twice = {f"d{n}": {"properties": {side: {"$ref": f"#/$defs/d{n + 1}"} for side in "ab"}} for n in range(500)}
    assert len(tb.render({"name": "f", "parameters": {"$ref": "#/$defs/d0", "$defs": twice}})) < 1000
    members = {"next": {"$ref": "#"}, "far": {"$ref": "https://example.com/x"}, "odd": {"$ref": 5}}
    assert tb.render({"name": "f", "parameters": {"type": "object", "properties": members}}) == "f. next. far. odd."


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("MiDaS", "MiDaS"),
        ("getIoTDevice", "get IoT Device"),
        ("getDbById", "get Db By Id"),
        ("max_kW", "max kW"),
    ],
)
def test_names_are_split_into_words_and_no_further(name, words):
    assert tb.render({"name": name, "description": "Does it."}) == f"{words}. Does it."


def test_a_set_or_a_model_of_version_1_keeps_getting_it(tmp_path, tiny_embedder):
    rows = [{"query": "Depth?", "pos": [{"name": "MiDaS", "description": "Sees depth."}], "neg": ["Bakes bread"]}]
    folder = convert_rows(tmp_path, rows, splits="train=1").folder

    def exported(view):
        tb.export(folder, tmp_path / "rows-out.jsonl", format="triplet", view=view)
        return read_jsonl(tmp_path / "rows-out.jsonl")[0]["positive"].partition(".")[0]

    tb.mine_negatives(folder, view="compact-v1", twins=False)
    tb.mine_negatives(folder, twins=False)
    assert (exported("compact"), exported("compact-v2")) == ("Mi Da S", "MiDaS")
    assert tb.train(folder, tmp_path / "model", model=tiny_embedder).view == "compact-v1"
    assert tb.evaluate(folder, retriever=tmp_path / "model", view="compact", split="train").view == "compact-v1"
    tb.mine_negatives(folder, view="compact-v2", twins=False)
    assert exported("compact") == "MiDaS"


def test_references_cannot_make_a_small_tool_endless():
    members = {f"p{n}": {"$ref": "#/$defs/Long"} for n in range(2000)}
    schema = {"type": "object", "properties": members, "$defs": {"Long": {"description": "word " * 10_000}}}
    text = tb.render({"name": "f", "parameters": schema})
    assert (2**20 < len(text) < 2**21, "p1999" in text) == (True, True)
