"""A folder in format version 1, which every later release must open. Never regenerate tests/data/format-1."""

import json
import shutil

import pytest

import toolret_beir as tb
from tests.helpers.samples import ROOT

FOLDER = ROOT / "tests" / "data" / "format-1"


def test_version_1_opens_whole(tmp_path):
    assert tb.inspect(FOLDER).ok
    corpus, queries, qrels, negatives = tb.load(FOLDER, instruction=True)
    assert (len(corpus), list(queries.values())) == (3, ["Find a forecast. Rain in Oslo?"])
    assert [len(rows) for rows in (*qrels.values(), *negatives.values())] == [1, 2]
    assert len(next(iter(tb.load(FOLDER, set="given").negatives.values()))) == 2
    assert tb.push(FOLDER, "me/data", dry_run=True).configs["training"] == {"test": 1}


def test_a_later_version_asks_for_an_upgrade(tmp_path):
    folder = shutil.copytree(FOLDER, tmp_path / "copy")
    manifest = json.loads((folder / "manifest.json").read_text())
    (folder / "manifest.json").write_text(json.dumps(manifest | {"format_version": 2}))
    with pytest.raises(tb.ToolretError, match="Upgrade"):
        tb.load(folder)
