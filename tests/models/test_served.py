import threading

import numpy as np
import pytest
from sentence_transformers import SentenceTransformer

import toolret_beir as tb
from tests.helpers.endpoint import EmbeddingServer, Endpoint
from tests.helpers.samples import MINILM, Converted, cli, convert, snapshot
from toolret_beir.commands.build.recipes import DEMO
from toolret_beir.core.records import Query
from toolret_beir.models.embedding.embedder import Embedder
from toolret_beir.models.files import find_model
from toolret_beir.models.options import ModelOptions

TEXTS = [f"Tool number {n} does task {n * n}." for n in range(124)]


@pytest.fixture
def server(tiny_embedder, monkeypatch):
    monkeypatch.setattr("toolret_beir.core.retrying.FIRST_WAIT", 0.001)
    with EmbeddingServer(SentenceTransformer(str(tiny_embedder))) as running:
        yield running


def embed(server, tmp_path, texts=TEXTS, **options):
    with Embedder(
        "served/model", ModelOptions.of(endpoint=f"{server.url}/v1", cache_dir=tmp_path, **options)
    ) as embedder:
        return embedder.embed_tools(texts)


def test_negatives_match_the_local_runs(demo, server, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "plum-ladder")
    server.model = SentenceTransformer(str(find_model(MINILM).folder))
    tb.mine_negatives(demo, backend="torch", set="local")
    run = cli("mine-negatives", demo, "--endpoint", f"{server.url}/v1", "--cache-dir", tmp_path / "cache")
    local, served = (
        {
            query: [hit["corpus-id"] for hit in row["negatives"]]
            for query, row in Converted(demo).negatives(name).items()
        }
        for name in ("local", "mined")
    )
    assert (served, server.keys) == (local, {"Bearer plum-ladder"})
    stored = b"".join([*snapshot(demo).values(), *snapshot(tmp_path / "cache").values(), run.output.encode()])
    assert b"plum-ladder" not in stored
    assert b"127.0.0.1" not in stored


def test_evaluating_and_sampling_share_the_cache(server, tiny_embedder, tmp_path):
    served = {"endpoint": server.url, "cache_dir": tmp_path / "cache"}
    folder = convert(
        tmp_path, DEMO.parent / "apigen.json", splits="test=1", sample=9, sample_model="m", **served
    ).folder
    local = tb.evaluate(folder, retriever=tiny_embedder, backend="torch")
    assert tb.evaluate(folder, retriever="m", **served).metrics == local.metrics
    assert len(server.embedded) == len(set(server.embedded)) == 27 + 50


def test_a_failed_run_resumes_and_pays_for_nothing_twice(server, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "plum-ladder")
    server.script = [429, 503, None, None, 401]
    with pytest.raises(tb.ToolretError, match=r"bad Bearer \.\.\..*Check the key in OPENAI_API_KEY"):
        embed(server, tmp_path, concurrency=1)
    assert len(server.embedded) == 62
    assert embed(server, tmp_path) == pytest.approx(server.model.encode(TEXTS, normalize_embeddings=True), abs=1e-5)
    assert sorted(server.embedded) == sorted(TEXTS)


def test_requests_run_side_by_side(server, tmp_path):
    server.barrier = threading.Barrier(4)
    assert len(embed(server, tmp_path, concurrency=4)) == 124
    assert not server.barrier.broken


def test_only_the_text_that_is_refused_is_shortened(server, tmp_path, caplog):
    server.longest, long = 300, "word " * 400
    embed(server, tmp_path, [*TEXTS[:20], long, ""])
    [cut] = set(server.embedded) - {*TEXTS[:20], " "}
    assert (long.startswith(cut), 250 < len(cut) <= 300, len(server.embedded)) == (True, True, 22)
    assert "refused 1 text as too long" in caplog.text


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ([400] * 999, "refuses even a short text"),
        ([{"data": [{"index": 0, "embedding": [1.0]}] * 3}], "`index` does not run from 0 to 2"),
        ([{"data": [{"index": 0, "embedding": [1.0]}]}], "1 vector for 3 texts"),
        ([{"data": [{"index": n, "embedding": [0.0]} for n in (0, 1, 2)]}], "has changed"),
        ([{"data": [{"index": 0, "embedding": [None]}]}], "did not give one vector"),
        ([{"choices": []}], "did not give one vector"),
    ],
)
def test_a_wrong_server_gets_a_message_and_nothing_is_cached(server, tmp_path, script, message):
    server.script = script
    with pytest.raises(tb.ToolretError, match=message):
        embed(server, tmp_path, TEXTS[:2])
    assert not list(tmp_path.glob("*/*.shard"))


class Altered:
    def __init__(self, model, change):
        self.encode = lambda texts: np.array([change(*pair) for pair in zip(texts, model.encode(texts), strict=True)])


@pytest.mark.parametrize("change", [lambda _, vector: vector[::-1], lambda _, vector: vector[:8]])
def test_another_model_behind_the_same_address_gets_a_cache_of_its_own(server, tmp_path, change):
    first, before = server.model, embed(server, tmp_path)
    server.model = Altered(first, change)
    assert embed(server, tmp_path) == pytest.approx(embed(server, tmp_path / "empty"), abs=1e-5)
    server.model, server.embedded = first, []
    assert (embed(server, tmp_path).tolist(), server.embedded) == (before.tolist(), [])


def test_a_running_retriever_notices_that_the_model_has_changed(server, tmp_path):
    with tb.Retriever(TEXTS, retriever="m", endpoint=server.url, cache_dir=tmp_path) as retriever:
        assert retriever.search(TEXTS[7], limit=1)[0].tool == TEXTS[7]
        server.model = Altered(server.model, lambda _, vector: vector[::-1])
        with pytest.raises(tb.ToolretError, match="has changed"):
            retriever.search(TEXTS[7])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda _, vector: vector / np.abs(vector).mean() * 0.01 + 1, "unrelated texts the same vector"),
        (lambda text, vector: vector * (len(text) < 40) + 1, "unrelated texts the same vector"),
        (lambda _, vector: vector * 0, "vector of zeros"),
        (lambda text, vector: vector * (text != TEXTS[3]), "vector of zeros for 'Tool number 3 "),
    ],
)
def test_a_broken_model_is_refused(server, tmp_path, change, message):
    server.model = Altered(server.model, change)
    with pytest.raises(tb.ToolretError, match=message):
        embed(server, tmp_path, TEXTS[:5])
    assert not list(tmp_path.glob("*/*.shard"))


def test_a_family_gets_its_prefixes_by_name(server, tmp_path):
    with Embedder("nomic-embed-text:v1.5", ModelOptions.of(endpoint=server.url, cache_dir=tmp_path)) as embedder:
        embedder.embed_queries([Query(id="q", text="Rain?")])
    assert server.embedded == ["search_query: Rain?"]


def test_the_judge_may_have_a_server_and_a_key_of_its_own(demo, server, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "one")
    monkeypatch.setenv("JUDGE_KEY", "two")
    with Endpoint(lambda messages: "no") as judge:
        servers = {"endpoint": server.url, "judge_endpoint": judge.url, "judge_api_key_env": "JUDGE_KEY"}
        tb.mine_negatives(demo, split="test", set="judged", model="m", judge="j", cache_dir=tmp_path, **servers)
    assert (server.keys, {key for key, _ in judge.seen}) == ({"Bearer one"}, {"Bearer two"})


def test_flags_that_a_server_would_ignore_are_refused(demo):
    for call in (["mine-negatives", demo, "--max-length", 64], ["evaluate", demo], ["convert", demo, "--out", "x"]):
        run = cli(*call, "--endpoint", "http://127.0.0.1:9/v1")
        assert (run.exit_code, "--endpoint" in run.stderr) == (2, True)
