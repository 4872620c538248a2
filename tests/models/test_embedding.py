import json
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from sentence_transformers import SentenceTransformer

import toolret_beir as tb
from tests.helpers.samples import E5, MINILM, Converted, needs_openvino, python
from toolret_beir.core.records import Query
from toolret_beir.models.embedding.embedder import Embedder
from toolret_beir.models.embedding.openvino_runtime import OpenVinoRuntime
from toolret_beir.models.embedding.torch_runtime import TorchRuntime
from toolret_beir.models.embedding.vectors import Runtime, Shard
from toolret_beir.models.files import find_model
from toolret_beir.models.options import ModelOptions

TEXTS = [f"Tool number {n} does task {n * n}." for n in range(100)]


def least_cosine(found, expected):
    return float(((found * expected).sum(1) / np.linalg.norm(found, axis=1) / np.linalg.norm(expected, axis=1)).min())


@pytest.fixture
def small_shards(monkeypatch):
    monkeypatch.setattr(Runtime, "shard_texts", 10)


@needs_openvino
@pytest.mark.parametrize(
    ("model", "prompts"),
    [(MINILM, ("", "")), pytest.param(E5, ("query: ", "passage: "), marks=pytest.mark.slow)],
)
def test_the_tuned_path_is_faithful_and_uses_the_models_prompts(built_demo, model, prompts):
    texts = [*[row["text"] for row in Converted(built_demo).tools.values()][::4], "", "서울 🙂", "long " * 900]
    embedder, reference = Embedder(model), SentenceTransformer(str(find_model(model).folder))
    queries = [Query(id="q", text=text) for text in texts[-5:]]
    assert isinstance(embedder.runtime, OpenVinoRuntime)
    assert least_cosine(embedder.embed_tools(texts), reference.encode(texts, prompt=prompts[1])) >= 0.999
    assert least_cosine(embedder.embed_queries(queries), reference.encode(texts[-5:], prompt=prompts[0])) >= 0.999


def test_a_family_gets_the_prefixes_that_its_config_lacks(tiny_embedder, tmp_path):
    embedder = Embedder(shutil.copytree(tiny_embedder, tmp_path / "e5-small-copy"))
    assert (embedder.query_prompt, embedder.document_prompt) == ("query: ", "passage: ")


def test_loading_a_model_shows_no_bar_and_leaves_the_callers_bars_on(tiny_embedder, capsys):
    Embedder(tiny_embedder, ModelOptions.of(backend="torch")).embed_tools(["Bakes bread, with no bar."])
    assert capsys.readouterr().err == ""
    SentenceTransformer(str(tiny_embedder))
    assert "Loading weights" in capsys.readouterr().err


@needs_openvino
def test_a_model_that_the_tuned_path_cannot_take_still_runs(tmp_path, caplog):
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(find_model(MINILM).folder / "tokenizer.json"))
    model = SentenceTransformer(modules=[StaticEmbedding(tokenizer, embedding_dim=8)])
    model.save(str(tmp_path / "static"), create_model_card=False)
    vectors = Embedder(tmp_path / "static").embed_tools(TEXTS)
    assert "runs on plain sentence-transformers" in caplog.text
    assert least_cosine(vectors, model.encode(TEXTS)) > 0.9999
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1)

    model[0].embedding.weight.data[:] = float("nan")
    model.save(str(tmp_path / "static"), create_model_card=False)
    with pytest.raises(tb.ToolretError, match="not finite"):  # So new weights in the same folder also miss the cache.
        Embedder(tmp_path / "static", ModelOptions.of(backend="torch")).embed_tools(TEXTS)


def test_a_models_own_code_needs_trust(tmp_path):
    folder = shutil.copytree(find_model(MINILM).folder, tmp_path / "model")
    (folder / "modules.json").write_text(json.dumps([{"idx": 0, "name": "0", "path": "", "type": "custom.Module"}]))
    (folder / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(tb.ToolretError, match="--trust-remote-code"):
        Embedder(folder).embed_tools(TEXTS)
    assert not (tmp_path / "ran").exists()


@needs_openvino
@pytest.mark.slow
def test_the_cache_is_keyed_by_text_prompt_length_and_precision(tmp_path):
    def embedded(texts=TEXTS, **options):
        embedder = Embedder(MINILM, ModelOptions.of(cache_dir=tmp_path, **options))
        embedder.embed_tools(texts)
        return embedder.embedded

    assert [embedded(), embedded(), embedded([*TEXTS, "One more", "One more"])] == [100, 0, 1]
    assert embedded(document_prompt="tool: ") == 100
    if Embedder(MINILM).runtime.precision == "bf16":
        assert embedded(backend="torch") == 100
    assert embedded(backend="torch", max_length=8) == 100


@pytest.mark.parametrize("damage", [lambda b: b[:50], lambda b: b[:-9], lambda b: b[:-1] + bytes([b[-1] ^ 1])])
def test_a_damaged_shard_is_recomputed(tmp_path, small_shards, damage):
    before = Embedder(MINILM, ModelOptions.of(cache_dir=tmp_path)).embed_tools(TEXTS)
    shard = next(tmp_path.glob("*/*.shard"))
    shard.write_bytes(damage(shard.read_bytes()))
    embedder = Embedder(MINILM, ModelOptions.of(cache_dir=tmp_path))
    assert least_cosine(embedder.embed_tools(TEXTS), before) > 0.9999
    assert embedder.embedded == 10


EMBED = """
import sys
from toolret_beir.models.embedding import embedder, vectors
vectors.Runtime.shard_texts = 10
embedder.Embedder(sys.argv[1], embedder.ModelOptions.of(cache_dir=sys.argv[2])).embed_tools([f"text {n} " * 20 for n in range(400)])
"""


@pytest.mark.slow
def test_two_runs_share_a_cache_and_a_killed_one_keeps_its_shards(tmp_path, built_demo):
    runs = [subprocess.Popen([sys.executable, "-c", EMBED, MINILM, tmp_path]) for _ in range(2)]
    while len(list(tmp_path.glob("*/*.shard"))) < 3:
        assert all(run.poll() is None for run in runs)
        time.sleep(0.01)
    for run in runs:
        run.kill()
    assert [run.wait() for run in runs] == [-signal.SIGKILL] * 2
    kept = {key for shard in tmp_path.glob("*/*.shard") for key in np.load(shard).tolist()}
    embedder = Embedder(MINILM, ModelOptions.of(cache_dir=tmp_path))
    embedder.embed_tools([f"text {n} " * 20 for n in range(400)])
    assert (embedder.cached, embedder.embedded) == (len(kept), 400 - len(kept))
    assert len(kept) >= 20


def test_openvino_loads_no_telemetry_and_opens_no_socket():
    code = """
import sys
sys.addaudithook(lambda event, arguments: event in ("socket.connect", "socket.getaddrinfo") and sys.exit(event))
from toolret_beir.models.embedding.openvino_runtime import import_openvino
import_openvino()
print(sys.modules["openvino.tools.ovc.telemetry_utils"].tm.__name__)
"""
    assert python(code).stdout == "openvino.tools.ovc.telemetry_stub\n"


def test_several_devices_share_the_work_in_half_precision():
    shards = [Shard(TEXTS[start : start + 2], "", "document") for start in range(0, 8, 2)]
    runtime = TorchRuntime(find_model(MINILM), None, ["cpu", "cpu"], "fp16")
    found = dict(runtime.embed(shards))
    assert (
        least_cosine(
            np.concatenate([found[at] for at in range(4)]),
            SentenceTransformer(str(find_model(MINILM).folder)).encode(TEXTS[:8]),
        )
        > 0.999
    )
    assert [str(model.dtype) for model in runtime._loaded.values()] == ["torch.float16"] * 2


@pytest.mark.slow
def test_a_cluster_gives_the_same_vectors_even_when_a_worker_dies(tmp_path, small_shards, built_demo, monkeypatch):
    from distributed import Client, LocalCluster

    local = Embedder(MINILM).embed_tools(TEXTS)
    folder = shutil.copytree(find_model(MINILM).folder, tmp_path / "model")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster, set_as_default=False) as client:
        with Embedder(
            folder, ModelOptions.of(cache_dir=tmp_path / "cache", scheduler=cluster.scheduler_address)
        ) as embedder:
            store, victims = embedder.cache.write, [next(iter(client.run(os.getpid).values()))]
            shutil.rmtree(folder)  # The workers cannot be reading the client's disk.

            def store_then_kill(*arguments):
                store(*arguments)
                while victims:
                    os.kill(victims.pop(), signal.SIGKILL)

            monkeypatch.setattr(embedder.cache, "write", store_then_kill)
            assert least_cosine(embedder.embed_tools(TEXTS), local) >= 0.999
        assert (embedder.embedded, victims) == (100, [])
