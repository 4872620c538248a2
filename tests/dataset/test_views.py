import json

import pytest

import toolret_beir as tb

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
def test_compact_version_1_is_one_rule_for_every_schema(record):
    expected = "get UV Index. Gives the UV index. city Name: Where to look."
    assert tb.render(record) == tb.render(json.dumps(record)) == tb.render(repr(record)) == expected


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
