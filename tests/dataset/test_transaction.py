"""Nothing of the user's is lost, and a damaged folder gets a message."""

import gzip
import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import toolret_beir as tb
from tests.helpers.samples import (
    STOCKS,
    WEATHER,
    apigen_row,
    convert_rows,
    python,
    read_jsonl,
    snapshot,
    write_jsonl,
)
from toolret_beir.dataset.transaction import transaction

ROWS = [apigen_row("Will it rain in Oslo?"), apigen_row("What is a share of Acme worth?", STOCKS)]
DEEP = "[" * 5000 + "]" * 5000
on_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and links")


@pytest.fixture
def folder(tmp_path):
    return convert_rows(tmp_path, ROWS, splits="train=1").folder


def stage(folder):
    return tb.push(folder, "someone/tools", dry_run=True, stage_dir=folder.with_name("staged"))


def test_a_qrels_file_of_the_users_stays_and_is_no_part_of_the_dataset(folder, tmp_path, caplog):
    own = shutil.copy(folder / "qrels" / "train.tsv", folder / "qrels" / "checked.tsv")
    convert_rows(tmp_path, ROWS, splits="test=1")
    assert sorted(path.name for path in own.parent.iterdir()) == ["checked.tsv", "test.tsv"]
    assert tb.inspect(folder).ok
    assert [name for name in stage(folder).files if name.endswith(".tsv")] == ["qrels/test.tsv"]
    assert "qrels/checked.tsv is not in the manifest" in caplog.text
    assert tb.evaluate(folder, split="checked").split == "checked"


def test_a_file_of_the_users_is_never_overwritten(folder, tmp_path):
    shutil.copy(folder / "qrels" / "train.tsv", folder / "qrels" / "test.tsv")
    before = snapshot(folder)
    with pytest.raises(tb.ToolretError, match=r"test\.tsv is not a file of ours"):
        convert_rows(tmp_path, ROWS, splits="test=1")
    assert snapshot(folder) == before


@pytest.mark.parametrize("source", ["queries.jsonl", "corpus.jsonl", "dropped.jsonl", "qrels"])
def test_a_source_is_never_overwritten(folder, source):
    with pytest.raises(tb.UsageError, match="would overwrite the source"):
        tb.convert(folder / source, folder)


def test_a_source_may_lie_beside_the_files_of_the_dataset(folder):
    assert tb.convert(write_jsonl(folder / "logs" / "week.jsonl", ROWS[:1]), folder, splits="train=1").queries == 1
    assert read_jsonl(folder / "logs" / "week.jsonl") == ROWS[:1]


@on_posix
def test_a_linked_subfolder_is_written_to_but_nothing_is_removed_from_it(folder, tmp_path):
    (folder / "qrels").symlink_to(shutil.move(folder / "qrels", tmp_path / "elsewhere"))
    assert len(convert_rows(tmp_path, ROWS[:1], splits="train=1").labels) == 1
    with pytest.raises(tb.ToolretError, match="lies outside the folder"):
        convert_rows(tmp_path, ROWS, splits="test=1")
    assert tb.inspect(folder).ok


def test_writers_take_turns_and_leave_no_lock(tmp_path):
    counter = tmp_path / "new" / "count"

    def add_one(_):
        with transaction(counter.parent) as change:
            change.replaces.append("count")
            (change.staging / "count").write_text(str(int(counter.read_text()) + 1 if counter.exists() else 1))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_one, range(40)))
    assert snapshot(tmp_path) == {"new/count": b"40"}


TERMINATED_WHILE_WRITING = """
import signal, sys
from toolret_beir.cli import main
sys.addaudithook(lambda event, args: event == "open" and "dropped" in str(args[0]) and signal.raise_signal(15))
main()
"""


@on_posix
def test_sigterm_leaves_nothing_behind(tmp_path):
    rows = write_jsonl(tmp_path / "rows.jsonl", ROWS)
    assert python(TERMINATED_WHILE_WRITING, "convert", rows, "--out", tmp_path / "out").returncode == 143
    assert list(tmp_path.iterdir()) == [rows]


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("manifest.json", lambda text: text.replace("{", f'{{"extra": {DEEP},', 1), "is damaged"),
        ("manifest.json", lambda text: json.dumps(json.loads(text) | {"settings": {"exclude": [1]}}), "is damaged"),
        ("queries.jsonl", lambda text: text + f'{{"_id": "q", "text": "", "metadata": {{"x": {DEEP}}}}}', "line 3"),
        ("qrels/train.tsv", lambda text: text.replace("\t1\n", f"\t{10**30}\n"), "line 2 .* at most"),
        (".committed/.removals.json", lambda _: "", "is damaged"),
        ("../staged/.toolret-beir.json", lambda _: "", "is damaged"),
    ],
)
def test_a_damaged_file_is_named(folder, name, damage, message):
    path = folder / name
    path.parent.mkdir(exist_ok=True)
    path.touch()
    path.write_text(damage(path.read_text()))
    with pytest.raises(tb.ToolretError, match=f"{path.name}.*{message}"):
        stage(folder)


def test_faulty_negatives_are_not_staged(demo):
    path = demo / "negatives" / "mined" / "train.jsonl"
    first, *rest = read_jsonl(path)
    for row, message in [
        (first | {"negatives": first["positives"]}, "is a positive of its query"),
        (read_jsonl(path.with_name("test.jsonl"))[0], "row 1 is for a query that is not in the split 'train'"),
    ]:
        write_jsonl(path, [row, *rest])
        with pytest.raises(tb.ToolretError, match=message):
            stage(demo)
        assert not tb.inspect(demo).ok
    assert not demo.with_name("staged").exists()


def test_stale_negatives_of_a_source_are_mended_by_converting(tmp_path):
    rows = [{"query": "Will it rain?", "positive": [json.dumps(WEATHER)], "negative": [json.dumps(STOCKS)]}]
    folder = convert_rows(tmp_path, rows, splits="train=1").folder
    (folder / "queries.jsonl").write_text((folder / "queries.jsonl").read_text().replace("rain", "snow"))
    with pytest.raises(tb.ToolretError, match="convert those again"):
        stage(folder)
    assert "negatives/given/train.jsonl" in stage(convert_rows(tmp_path, rows, splits="train=1").folder).files


def test_a_flood_of_blank_lines_is_refused(tmp_path):
    path = tmp_path / "rows.jsonl.gz"
    path.write_bytes(gzip.compress(json.dumps(ROWS[0]).encode() + b"\n" * 2**21))
    with pytest.raises(tb.ToolretError, match="has over 1,100,000 blank lines"):
        tb.convert(path, tmp_path / "out")
