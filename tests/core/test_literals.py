import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers.strategies import JSON_VALUES
from toolret_beir.core.literals import parse_literal, structure_of


@given(JSON_VALUES)
def test_a_value_reads_back_from_json_and_from_python(value):
    assert parse_literal(json.dumps(value)) == parse_literal(repr(value)) == value


@given(st.text("[]{}()'\",:.-+*1eaN \\\n"))
def test_any_text_gives_a_structure_or_stays_as_it_is(text):
    found = structure_of(text)
    assert found == text or (isinstance(found, dict | list) and json.dumps(found))


@pytest.mark.parametrize("text", ["{1, 2}", "[b'x']", "[1 + 1]", "[open('x')]", "[" * 100_000], ids=range(5))
def test_what_json_cannot_hold_is_refused(text):
    with pytest.raises(ValueError, match=r"neither JSON|nests deeper"):
        parse_literal(text)
