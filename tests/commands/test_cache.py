import os
import shutil
import time

import pytest

import toolret_beir as tb
from tests.helpers.samples import cli, snapshot


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("TOOLRET_BEIR_CACHE", str(tmp_path / "home"))
    return tmp_path / "home"


def age(folder, days):
    for path in folder.rglob("*"):
        os.utime(path, (time.time() - days * 86400,) * 2)


def test_sizes_are_by_model_and_pruning_spares_the_rest(demo, home, tiny_embedder):
    tb.mine_negatives(demo, model=tiny_embedder)
    tb.mine_negatives(demo, model=shutil.copytree(tiny_embedder, home.parent / "other"), backend="torch", max_length=16)
    (home / "replies.sqlite").write_bytes(b"paid for")
    before = tb.cache()
    assert [model.name for model in before.models] == [tiny_embedder.name, "other"]
    assert before.bytes == sum(map(len, snapshot(home).values()))

    after = tb.cache(prune=True, model="other")
    assert after.freed_bytes == before.models[1].vector_bytes == before.bytes - sum(map(len, snapshot(home).values()))
    assert tb.mine_negatives(demo, model=tiny_embedder).embedded == 0
    assert "Freed" in cli("cache", "--prune").output
    assert list(snapshot(home)) == ["replies.sqlite"]
    assert tb.cache(prune=True, replies=True).bytes == len(snapshot(home)) == 0


def test_a_use_counts_though_it_adds_nothing_and_others_files_are_left(demo, home, tiny_embedder):
    shared = home.parent / "scratch"
    options = {"model": tiny_embedder, "backend": "torch", "cache_dir": shared}
    for length in (16, 32):
        tb.mine_negatives(demo, max_length=length, **options)
    theirs = {f"{folder.name}/notes.txt" for folder in shared.iterdir()} | {"readme"}
    for name in theirs:
        (shared / name).write_text("mine")
    age(shared, days=40)
    tb.mine_negatives(demo, max_length=16, **options)

    tb.cache(prune=True, older_than=30, cache_dir=shared)
    assert [tb.mine_negatives(demo, max_length=length, **options).embedded > 0 for length in (16, 32)] == [False, True]
    tb.cache(prune=True, cache_dir=shared)
    assert snapshot(shared).keys() == theirs


def test_vectors_of_an_older_release_are_listed_too(home):
    (home / "vectors" / ("a" * 32)).mkdir(parents=True)
    (home / "vectors" / ("a" * 32) / f"{'b' * 32}.shard").write_bytes(b"12345")
    assert [(model.name, model.vector_bytes) for model in tb.cache().models] == [("(unknown)", 5)]


def test_an_empty_cache_and_wrong_calls(home):
    assert (cli("cache").output, home.exists()) == (f"{home} holds 0.0 MB.\n", False)
    assert [cli("cache", *flags).exit_code for flags in (["--model", "x"], ["--replies"])] == [2, 2]
