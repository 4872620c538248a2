"""Tiny checkpoints of each family's architecture, against the steps that its authors publish."""

import json

import pytest
import torch
import transformers as hf
from sentence_transformers import CrossEncoder
from tokenizers import Tokenizer, models, pre_tokenizers

import toolret_beir as tb
from toolret_beir.models.files import find_model
from toolret_beir.retrieval.rerankers.pointwise import pointwise_reranker

QUERY, TOOLS = "rain in {Oslo}", ["forecasts rain", "quotes the price of a share in Oslo", "bread"]
SPECIAL = ["<pad>", "</s>", "<unk>", "<bos>", "<|im_start|>", "<|im_end|>"]
ANSWERS = ["▁true", "▁false", "▁yes", "▁no", "yes", "no", "Yes"]
WORDS = [*ANSWERS, *"AB:<>.,", "rain", "Oslo", "forecasts", "price", "share", "bread", "Query", "Document", "Relevant"]
SMALL = {
    "vocab_size": 40,
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "pad_token_id": 0,
    "initializer_range": 0.5,
}
DECODER = SMALL | {"num_key_value_heads": 2, "head_dim": 8}
T5 = hf.T5Config(vocab_size=40, d_model=16, d_kv=8, d_ff=16, num_layers=1, num_heads=2, decoder_start_token_id=0)
QWEN3 = (
    "<|im_start|>system\nJudge whether the Document meets the requirements based on the Query and the Instruct provided. "
    'Note that the answer can only be "yes" or "no".<|im_end|>\n<|im_start|>user\n<Instruct>: Given a web search query, '
    "retrieve relevant passages that answer the query\n<Query>: {}\n<Document>: {}<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n\n"
)
GEMMA = (
    "<bos>A: {}\nB: {}\nGiven a query A and a passage B, determine whether the passage contains an answer to the query by "
    "providing a prediction of either 'Yes' or 'No'."
)


def saved(folder, architecture, config, **tokenizer_options):
    words = Tokenizer(models.WordLevel({word: n for n, word in enumerate(SPECIAL + WORDS)}, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    words.add_special_tokens(SPECIAL)
    tokenizer = hf.PreTrainedTokenizerFast(
        tokenizer_object=words, pad_token="<pad>", eos_token="</s>", unk_token="<unk>", **tokenizer_options
    )
    torch.manual_seed(0)
    network = architecture(config).eval()
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return network, hf.AutoTokenizer.from_pretrained(folder)


def scores(folder, max_length=None, tools=TOOLS):
    return pointwise_reranker(find_model(folder), max_length).score(QUERY, tools)


@pytest.mark.parametrize(
    ("name", "architecture", "config", "prompt", "answers"),
    [
        (
            "monot5-base-msmarco",
            hf.T5ForConditionalGeneration,
            T5,
            "Query: {} Document: {} Relevant:</s>",
            ["▁true", "▁false"],
        ),
        (
            "mt5-base-mmarco-v2",
            hf.T5ForConditionalGeneration,
            T5,
            "Query: {} Document: {} Relevant:</s>",
            ["▁yes", "▁no"],
        ),
        ("Qwen3-Reranker-0.6B", hf.Qwen3ForCausalLM, hf.Qwen3Config(**DECODER), QWEN3, ["yes", "no"]),
        (
            "Qwen3-Reranker-seq-cls",
            hf.Qwen3ForSequenceClassification,
            hf.Qwen3Config(**DECODER, num_labels=1),
            QWEN3,
            [],
        ),
        ("bge-reranker-v2-gemma", hf.GemmaForCausalLM, hf.GemmaConfig(**DECODER), GEMMA, ["Yes"]),
    ],
)
def test_a_prompted_family_is_asked_its_own_question(tmp_path, name, architecture, config, prompt, answers):
    network, tokenizer = saved(tmp_path / name, architecture, config)

    def alone(tool):
        inputs = {"input_ids": torch.tensor([tokenizer.encode(prompt.format(QUERY, tool), add_special_tokens=False)])}
        if config.is_encoder_decoder:
            inputs["decoder_input_ids"] = torch.tensor([[0]])
        logits = network(**inputs).logits[0].detach()
        yes, *no = (logits[-1, tokenizer.convert_tokens_to_ids(answers)] if answers else logits).tolist()
        return yes - sum(no)

    found = scores(tmp_path / name)
    assert found == pytest.approx(list(map(alone, TOOLS)), abs=1e-4)
    assert len(set(found)) == len(TOOLS)
    length = len(tokenizer.encode(prompt.format(QUERY, "rain " * 9), add_special_tokens=False))
    assert scores(tmp_path / name, length, ["rain " * 99]) == pytest.approx([alone("rain " * 9)], abs=1e-4)


@pytest.mark.parametrize(
    ("architecture", "config"),
    [
        pytest.param(hf.XLMRobertaForSequenceClassification, hf.XLMRobertaConfig, id="bge-reranker-v2-m3"),
        pytest.param(hf.ModernBertForSequenceClassification, hf.ModernBertConfig, id="gte-reranker-modernbert"),
    ],
)
def test_a_classifier_is_scored_by_its_head_and_cut_at_max_length(tmp_path, architecture, config):
    tmp_path /= "distilled-from-monot5"
    tokens = dict.fromkeys(["bos_token_id", "eos_token_id", "cls_token_id", "sep_token_id"], 1)
    network, tokenizer = saved(tmp_path, architecture, config(**SMALL, **tokens, num_labels=1))
    for length in (None, 8):
        pairs = [
            tokenizer(QUERY, tool, truncation=bool(length), max_length=length, return_tensors="pt") for tool in TOOLS
        ]
        assert scores(tmp_path, length) == pytest.approx([network(**pair).logits.item() for pair in pairs], abs=1e-4)


def test_a_language_model_needs_a_known_or_a_saved_prompt(tmp_path):
    """mxbai-rerank-v2 is a Qwen2 model. Its later revisions are saved for sentence-transformers."""
    template = "{% for message in messages %}{{ message.role }}: {{ message.content }} {% endfor %}Relevant:"
    saved(tmp_path / "bare", hf.Qwen2ForCausalLM, hf.Qwen2Config(**DECODER), chat_template=template)
    with pytest.raises(tb.ToolretError, match="does not say which prompt"):
        scores(tmp_path / "bare")
    model = CrossEncoder(str(tmp_path / "bare"), activation_fn=torch.nn.Identity())
    model.save(str(tmp_path / "whole"), create_model_card=False)
    assert scores(tmp_path / "whole") == pytest.approx(
        model.predict([(QUERY, tool) for tool in TOOLS]).tolist(), abs=1e-4
    )


@pytest.mark.parametrize(
    ("architecture", "config", "claims", "message"),
    [
        (hf.T5ForConditionalGeneration, T5, {}, "does not say which prompt"),
        (hf.BertModel, hf.BertConfig(**SMALL), {}, "no scoring head"),
        (
            hf.BertModel,
            hf.BertConfig(**SMALL, num_labels=1),
            {"architectures": ["BertForSequenceClassification"]},
            "no weights for classifier",
        ),
        (hf.BertModel, hf.BertConfig(**SMALL), {"architectures": None}, "no weights for classifier"),
        pytest.param(
            hf.Qwen3Model,
            hf.Qwen3Config(**DECODER),
            {"architectures": ["JinaForRanking"]},
            "`score` method",
            id="jina-v3",
        ),
        pytest.param(
            hf.XLMRobertaModel,
            hf.XLMRobertaConfig(**SMALL, num_labels=1),
            {
                "architectures": ["XLMRobertaForSequenceClassification"],
                "auto_map": {"AutoModel": "modeling_xlm_roberta.XLMRobertaModel"},
            },
            "pass --trust-remote-code",
            id="jina-v2, whose weights only its own code can place",
        ),
    ],
)
def test_a_checkpoint_that_would_score_at_random_is_refused(tmp_path, architecture, config, claims, message):
    saved(tmp_path, architecture, config)
    path = tmp_path / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | claims))
    with pytest.raises(tb.ToolretError, match=message):
        scores(tmp_path)
