import json
import shutil

import numpy as np
import pytest

import toolret_beir as tb
from tests.helpers.samples import MINILM, Converted, cli, needs_openvino
from toolret_beir.models.embedding import embedder as embedding
from toolret_beir.models.embedding.embedder import Embedder
from toolret_beir.models.embedding.int8 import prepare_int8
from toolret_beir.models.embedding.int8_layers import Convolutions, Products
from toolret_beir.models.embedding.openvino_runtime import GRAPH, import_openvino
from toolret_beir.models.embedding.quantising import input_ranges, quantised
from toolret_beir.models.options import ModelOptions

pytestmark = needs_openvino

TEXTS = [
    "Refund the second of yesterday's two payments",
    '{"name": "list_seats", "description": "Lists the free seats of a train.", "parameters": {"coach": "int"}}',
    "¿Cuánto tarda el ferry a Menorca?",
    "",
    "Counts the birds in a photo of a wetland, by species. " * 60,
]


@pytest.fixture
def never_small(monkeypatch):
    monkeypatch.setattr(embedding, "_FEW_TEXTS", 0)
    monkeypatch.setattr("toolret_beir.models.embedding.local.cpu_flags", lambda: {"avx2"})


@pytest.mark.slow
def test_int8_is_close_to_fp32_and_has_a_cache_of_its_own(tmp_path):
    exact, quick = (Embedder(MINILM, ModelOptions.of(precision=name, cache_dir=tmp_path)) for name in ("fp32", "int8"))
    cosines = (exact.embed_tools(TEXTS) * quick.embed_tools(TEXTS)).sum(1)
    assert (cosines.min() > 0.95, 0.995 < np.median(cosines) < 0.99999) == (True, True)
    assert (quick.embedded, quick.record().precision) == (len(TEXTS), "int8")
    batched = quick.runtime._encode(embedding.Shard(TEXTS[:1], "", "document"))
    assert np.dot(batched[0], quick.embed_tools(TEXTS)[0]) > 0.999


@pytest.mark.parametrize("form", [Products, Convolutions])
@pytest.mark.parametrize("spare_widest", [False, True])
def test_either_form_of_int8_gives_the_vectors_of_floats(tiny_embedder, monkeypatch, form, spare_widest):
    monkeypatch.setattr(Products, "largest_weight", Convolutions.largest_weight)  # This processor may lack VNNI.
    runtime, core = Embedder(tiny_embedder).runtime, import_openvino().Core()
    graph, tokens = core.read_model(runtime.folder / GRAPH), runtime.tokens(TEXTS[:3])
    ranges = input_ranges(graph, tokens)
    quick = quantised(graph, ranges, has_vnni=form is Products, spare_widest=spare_widest)
    assert any(node.get_type_name() == "Convolution" for node in quick.get_ops()) == (form is Convolutions)
    ids = np.array([row[:8] for row in tokens])
    exact, found = (core.compile_model(each, "CPU")([ids, np.ones_like(ids)])[0] for each in (graph, quick))
    assert 0 < np.abs(found - exact).max() < 0.1 * np.abs(exact).max()


@pytest.mark.slow
def test_quantising_again_gives_the_same_weights(tmp_path):
    folder = Embedder(MINILM, ModelOptions.of(precision="int8")).runtime.folder
    again = shutil.copytree(folder, tmp_path / "again", ignore=shutil.ignore_patterns("*int8*"))
    assert prepare_int8(again, "fp32").precision == "fp32"
    assert (again / "model-int8.bin").read_bytes() == (folder / "model-int8.bin").read_bytes()


@pytest.mark.slow
def test_mining_may_default_to_int8_and_evaluating_never_does(demo, never_small):
    tb.mine_negatives(demo)
    assert Converted(demo).manifest["negatives"]["mined"]["model"]["precision"] == "int8"
    assert tb.evaluate(demo, retriever=MINILM, view="compact").settings["model"]["precision"] in ("fp32", "bf16")


@pytest.mark.slow
def test_a_model_that_fails_the_check_stays_in_floats(demo, never_small, tiny_embedder, tmp_path, monkeypatch):
    monkeypatch.setenv("TOOLRET_BEIR_CACHE", str(tmp_path / "home"))
    monkeypatch.setattr("toolret_beir.models.embedding.int8._LEAST_MEAN_COSINE", 1.1)
    tb.mine_negatives(demo, model=tiny_embedder)
    assert Converted(demo).manifest["negatives"]["mined"]["model"]["precision"] != "int8"
    with pytest.raises(tb.ToolretError, match="cannot run in int8: its vectors change too much"):
        tb.mine_negatives(demo, model=tiny_embedder, precision="int8")


def test_a_small_job_prepares_no_model(demo, tiny_embedder, tmp_path, monkeypatch):
    monkeypatch.setenv("TOOLRET_BEIR_CACHE", str(tmp_path / "home"))
    assert json.loads(cli("mine-negatives", demo, "--model", tiny_embedder, "--json").stdout)["embedded"] == 227
    assert [model.converted_bytes for model in tb.cache().models] == [0]
    assert Embedder(tiny_embedder).runtime.folder.is_dir()
    assert tb.mine_negatives(demo, model=tiny_embedder).embedded == 0


def test_torch_has_no_int8(demo):
    assert cli("mine-negatives", demo, "--backend", "torch", "--precision", "int8").exit_code == 2
