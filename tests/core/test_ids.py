import hashlib

from toolret_beir.core.ids import query_id, tool_id


def sha(text):
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def test_ids_follow_the_rule():
    assert tool_id({"name": "cafe\u0301", "args": [1, None]}) == "t-" + sha('{"args":[1,null],"name":"caf\u00e9"}')
    assert query_id(" Cafe\u0301\n open? ") == "q-" + sha("Caf\u00e9 open?")


def test_ids_are_pinned_for_good():
    assert tool_id({"name": "get_weather", "description": "Gives the forecast."}) == "t-17ac4a718939094a"
    assert query_id("Rain in Oslo?") == "q-f18438cbf703f656"
