"""A model that is broken gives no score, and one that is running needs none of its files."""

import json
import shutil

import pytest

import toolret_beir as tb
from tests.helpers.samples import STOCKS, WEATHER, needs_openvino
from toolret_beir.models.embedding.embedder import Embedder
from toolret_beir.models.embedding.openvino_runtime import import_openvino
from toolret_beir.models.options import ModelOptions


@pytest.fixture
def copy_of(request, tmp_path):
    return lambda kind: shutil.copytree(request.getfixturevalue(f"tiny_{kind}"), tmp_path / kind)


@pytest.mark.parametrize(("kind", "stage"), [("embedder", "retriever"), ("reranker", "reranker")])
def test_a_model_without_its_vocabulary_is_refused(copy_of, tmp_path, kind, stage):
    ((model := copy_of(kind)) / "tokenizer.json").unlink()
    with pytest.raises(tb.ToolretError, match="vocabulary file is missing"):
        tb.search(
            [WEATHER, STOCKS], "the forecast", cache_dir=tmp_path / "cache", **{"retriever": "bm25", stage: model}
        )
    assert not list(tmp_path.glob("cache/*/*.shard"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("modules.json", [{}]),
        ("modules.json", {"type": "x"}),
        ("modules.json", [{"type": "sentence_transformers.x", "path": "../.."}]),
        ("config.json", [1]),
        ("config.json", {"architectures": 3}),
        ("config.json", {"auto_map": []}),
        ("config.json", {"max_position_embeddings": "many"}),
        ("tokenizer_config.json", {"model_max_length": "many"}),
        ("sentence_bert_config.json", {"max_seq_length": []}),
        ("config_sentence_transformers.json", {"prompts": ["query"]}),
        ("toolret_beir.json", "raw"),
        ("learned-queries.json", [[]]),
    ],
)
def test_a_misshapen_config_is_named(copy_of, built_demo, name, content):
    ((model := copy_of("embedder")) / name).write_text(json.dumps(content))
    with pytest.raises(tb.ToolretError, match=f"{name} is damaged"):
        tb.evaluate(built_demo, retriever=model)


def test_a_model_that_has_lost_its_pooling_is_refused(copy_of):
    ((model := copy_of("embedder")) / "modules.json").unlink()
    with pytest.raises(tb.ToolretError, match=r"lacks modules\.json"):
        Embedder(model)


def test_a_started_retriever_needs_none_of_its_files(copy_of, tmp_path):
    models = {"retriever": copy_of("embedder"), "reranker": copy_of("reranker")}
    first, restarted = (
        tb.Retriever([WEATHER, STOCKS], fuse=False, cache_dir=tmp_path / "cache", **models) for _ in range(2)
    )
    dense = tb.Retriever([WEATHER, STOCKS], retriever=models["retriever"], cache_dir=tmp_path / "cache")
    expected = first.search("rain"), tb.search([WEATHER, STOCKS], "rain", retriever=models["retriever"]).matches
    for model in models.values():
        with (model / "model.safetensors").open("r+b") as weights:  # In place, as `cp` does it.
            weights.write(bytes((model / "model.safetensors").stat().st_size))
        shutil.rmtree(model)
    shutil.rmtree(tmp_path / "cache")
    assert (restarted.search("rain"), dense.search("rain")) == expected


@needs_openvino
@pytest.mark.parametrize("saves_that_work", [0, 1], ids=["converting", "quantising"])
def test_a_full_disk_is_not_remembered(tiny_embedder, tmp_path, monkeypatch, saves_that_work):
    monkeypatch.setenv("TOOLRET_BEIR_CACHE", str(tmp_path))
    openvino, saves = import_openvino(), []
    save = openvino.save_model

    def save_until_full(*arguments, **options):
        if len(saves) == saves_that_work:
            raise RuntimeError("basic_ios::clear: iostream error")
        saves.append(save(*arguments, **options))

    def obstacle():
        try:
            return Embedder(tiny_embedder, ModelOptions.of(precision="int8")).runtime.precision
        except tb.ToolretError as error:
            return str(error)

    with monkeypatch.context() as patch:
        patch.setattr(openvino, "save_model", save_until_full)
        assert "iostream error" in obstacle()
    assert "iostream error" not in obstacle()
