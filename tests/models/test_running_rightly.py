"""An embedder is run as its authors run it, or refused."""

import json
import shutil

import pytest
import torch
import transformers as hf
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import StaticEmbedding
from tokenizers import Tokenizer, models, pre_tokenizers, processors

import toolret_beir as tb
from toolret_beir.core.records import Query
from toolret_beir.models.embedding import torch_runtime
from toolret_beir.models.embedding.embedder import Embedder
from toolret_beir.models.embedding.prompts import WEB_SEARCH
from toolret_beir.models.embedding.vectors import Shard
from toolret_beir.models.files import find_model
from toolret_beir.models.options import ModelOptions

QUERIES = [Query(id="a", text="Rain?", metadata={"instruction": r"Find a \1 forecast"}), Query(id="b", text="Snow?")]


def changed(source, folder, name="config_sentence_transformers.json", **values):
    shutil.copytree(source, folder, dirs_exist_ok=True)
    (folder / name).write_text(json.dumps(json.loads((folder / name).read_text()) | values))
    return folder


def plain(folder, **options):
    return Embedder(folder, ModelOptions.of(backend="torch", **options))


@pytest.fixture(scope="module")
def mistral(tmp_path_factory):
    """Like e5-mistral: a long window, rotary positions, and an end token that only its config asks for."""
    folder = tmp_path_factory.mktemp("mistral")
    words = Tokenizer(models.WordLevel({"<unk>": 0, "<s>": 1, "</s>": 2, "rain": 3}, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    words.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    hf.PreTrainedTokenizerFast(
        tokenizer_object=words, bos_token="<s>", eos_token="</s>", pad_token="</s>"
    ).save_pretrained(folder / "bare")
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2, "num_key_value_heads": 2}
    hf.MistralModel(
        hf.MistralConfig(vocab_size=4, num_hidden_layers=1, max_position_embeddings=32768, **sizes)
    ).save_pretrained(folder / "bare")
    return changed(folder / "bare", folder / "model", "tokenizer_config.json", add_eos_token=True)


@pytest.mark.parametrize(
    ("name", "prompts"),
    [
        ("multilingual-e5-large-instruct", {}),
        ("renamed", {"web_search_query": f"Instruct: {WEB_SEARCH}\nQuery: ", "sts_query": "Alike: "}),
    ],
)
def test_an_instruction_embedder_gets_its_prompt_with_the_querys_instruction_in_it(
    tiny_embedder, tmp_path, name, prompts
):
    embedder, reference = (
        plain(changed(tiny_embedder, tmp_path / name, prompts=prompts)),
        SentenceTransformer(str(tiny_embedder)),
    )
    for instruction, first_task in ((False, WEB_SEARCH), (True, QUERIES[0].instruction)):
        texts = [f"Instruct: {first_task}\nQuery: Rain?", f"Instruct: {WEB_SEARCH}\nQuery: Snow?"]
        assert embedder.embed_queries(QUERIES, instruction) == pytest.approx(
            reference.encode(texts, normalize_embeddings=True), abs=1e-5
        )


@pytest.mark.parametrize(("name", "prompts"), [("instructor-large", {}), ("other", {"find": "Find: "})])
def test_an_unknown_prompt_must_be_named(tiny_embedder, tmp_path, name, prompts):
    folder = changed(tiny_embedder, tmp_path / name, prompts=prompts)
    with pytest.raises(tb.ToolretError, match="--query-prompt"):
        plain(folder)
    assert plain(folder, query_prompt="").query_prompt == ""


def test_a_reranker_or_a_partial_checkpoint_does_not_embed(tiny_embedder, tiny_reranker, tmp_path):
    with pytest.raises(tb.ToolretError, match="scores pairs"):
        plain(tiny_reranker)
    with pytest.raises(tb.ToolretError, match=r"no weights for encoder\.layer\.1"):
        plain(changed(tiny_embedder, tmp_path, "config.json", num_hidden_layers=2)).embed_tools(["Rain"])


def test_a_bare_network_gets_a_warning(mistral, tiny_embedder, caplog):
    plain(tiny_embedder), plain(mistral)
    assert caplog.text.count("does not say how it pools") == 1


def test_shipped_code_needs_trust_unless_transformers_has_the_same(tiny_embedder, tmp_path):
    def with_code(reference):
        return changed(tiny_embedder, tmp_path, "config.json", auto_map={"AutoModel": reference})

    assert plain(with_code("modeling_bert.BertModel")).embed_tools(["Rain"]) == pytest.approx(
        plain(tiny_embedder).embed_tools(["Rain"])
    )
    for reference in ("modeling_bert.JinaBertModel", "bidirectional.BertModel"):
        with pytest.raises(tb.ToolretError, match="--trust-remote-code"):
            plain(with_code(reference))


@pytest.mark.parametrize(("max_length", "expected"), [(None, 2048), (3000, 3000)])
def test_a_long_text_is_capped_and_keeps_its_end_token(mistral, max_length, expected):
    tokens = torch_runtime.load_embedder(find_model(mistral), "cpu", max_length).preprocess(["rain " * 5000])[
        "input_ids"
    ]
    assert tokens[0].tolist() == [1, *[3] * (expected - 2), 2]


def test_max_length_cuts_a_static_model(tiny_embedder, tmp_path):
    tokenizer = Tokenizer.from_file(str(tiny_embedder / "tokenizer.json"))
    SentenceTransformer(modules=[StaticEmbedding(tokenizer, embedding_dim=8)]).save(
        str(tmp_path), create_model_card=False
    )
    short, long = plain(tmp_path, max_length=8).embed_tools(["rain " * 8, "rain " * 8 + "bread"])
    assert short == pytest.approx(long)


def test_after_an_overflow_or_a_lack_of_memory_the_positions_stay_exact(mistral, monkeypatch):
    sizes, encode = [], torch_runtime.encode

    def failing(loaded, shard, batch_size):
        sizes.append(batch_size)
        if len(sizes) == 1:
            raise RuntimeError("MPS backend out of memory")
        return encode(loaded, shard, batch_size) * (float("nan") if loaded.dtype == torch.float16 else 1)

    monkeypatch.setattr(torch_runtime, "encode", failing)
    runtime = torch_runtime.TorchRuntime(find_model(mistral), None, ["cpu"], "fp16")
    list(runtime.embed([Shard(["rain"], "", "document")]))
    network = runtime._loaded[0].transformers_model
    assert (sizes, network.dtype, network.rotary_emb.inv_freq.dtype) == ([32, 16, 16], torch.bfloat16, torch.float32)


def test_the_window_is_found_in_the_older_layout_too(tiny_embedder, tmp_path):
    shutil.copytree(tiny_embedder, tmp_path / "0_Transformer")
    modules = json.loads((tiny_embedder / "modules.json").read_text())
    nested = [module | {"path": f"0_Transformer/{module['path']}".rstrip("/")} for module in modules]
    (tmp_path / "modules.json").write_text(json.dumps(nested))
    embedder = plain(tmp_path, max_length=2048)
    assert (embedder.max_length, len(embedder.embed_tools(["rain " * 700]))) == (512, 1)
