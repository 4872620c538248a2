import random

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import toolret_beir as tb
from tests.helpers.samples import SMOLLM
from toolret_beir.models.files import find_model
from toolret_beir.retrieval.rerankers.first import FirstReranker, listwise_prompt, slide

DOCUMENTS = ["Bakes bread.", "Gives the forecast; see [A] and [1].", "Quotes shares."]


@pytest.fixture(scope="module")
def reranker(tmp_path_factory, tiny_chat_model):
    prompt = tmp_path_factory.mktemp("first") / "prompt.toml"
    prompt.write_text(
        'system = "Rank."\nuser = "{{ query }}{% for letter, text in candidates %} [{{ letter }}] {{ text }}{% endfor %}"'
    )
    model = find_model(tiny_chat_model)
    return FirstReranker(model, listwise_prompt(model, prompt))


@pytest.mark.parametrize(("count", "passes"), [(100, 9), (25, 2), (20, 1), (10, 1), (2, 1), (1, 0)])
def test_a_perfect_scorer_brings_the_best_ten_to_the_top(count, passes):
    worth, windows = random.Random(count).sample(range(count), count), []
    order = slide(count, lambda window: windows.append(window) or [worth[item] for item in window])
    assert [worth[item] for item in order[:10]] == sorted(worth, reverse=True)[:10]
    assert (len(windows), sorted(order)) == (passes, list(range(count)))


def test_the_logits_are_those_of_an_independent_forward_pass(reranker, tiny_chat_model):
    tokenizer, model = (
        AutoTokenizer.from_pretrained(tiny_chat_model),
        AutoModelForCausalLM.from_pretrained(tiny_chat_model, dtype="float32"),
    )
    listing = "Rain? [A] Bakes bread. [B] Gives the forecast; see [A] and [1]. [C] Quotes shares."
    text = f"<|im_start|>system\nRank.<|im_end|>\n<|im_start|>user\n{listing}<|im_end|>\n<|im_start|>assistant\n["
    with torch.no_grad():
        logits = model(**tokenizer(text, return_tensors="pt")).logits[
            0, -1, tokenizer.convert_tokens_to_ids(list("ABC"))
        ]
    assert reranker.window_logits("Rain?", DOCUMENTS) == pytest.approx(logits.tolist(), abs=1e-3)
    assert torch.tensor(reranker.score("Rain?", DOCUMENTS)).argsort().tolist() == logits.argsort().tolist()


def test_only_long_candidates_are_cut_to_fit(reranker, monkeypatch):
    monkeypatch.setattr(reranker, "limit", 200)
    [tokens] = reranker.fitted_prompts(["Rain?"], ["long " * 290, *DOCUMENTS, "wide " * 290])
    assert 190 < len(tokens) <= 200
    assert all(part in reranker.model.text(tokens) for part in (*DOCUMENTS, "[A] long", "[E] wide"))


def test_a_long_query_leaves_room_for_the_candidates(reranker, monkeypatch):
    monkeypatch.setattr(reranker, "limit", 400)
    [tokens] = reranker.fitted_prompts(["Rain? " + "long " * 2000], DOCUMENTS)
    assert len(tokens) <= 400
    assert all(part in reranker.model.text(tokens) for part in (*DOCUMENTS, "Rain? long"))


def test_queries_that_share_a_list_see_it_cut_alike(reranker, monkeypatch):
    monkeypatch.setattr(reranker, "limit", 200)
    short, long = reranker.fitted_prompts(["Rain?", "Rain? " * 10], ["long " * 290, "wide " * 290])
    assert len(short) < len(long) <= 200
    assert reranker.model.text(short).partition("[A]")[2] == reranker.model.text(long).partition("[A]")[2]


@pytest.mark.parametrize("real", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_the_default_prompt_runs_through_evaluate(built_demo, tiny_chat_model, real, request):
    model, name = (request.getfixturevalue("smollm"), SMOLLM) if real else (tiny_chat_model, "chat-model")
    result = tb.evaluate(built_demo, reranker=model, reranker_kind="first", top_k=5, sample=2, view="compact")
    assert (result.reranker, result.metrics["recall@5"]) == (name, result.first_stage["recall@5"])


def test_the_tool_whose_letter_the_model_prefers_moves_to_the_top(reranker):
    def prefer_c(module, inputs, logits):
        logits[..., reranker.model.tokenizer.convert_tokens_to_ids("C")] += 1000

    with reranker.model.network.lm_head.register_forward_hook(prefer_c):
        scores = reranker.score("What is this share worth?", DOCUMENTS)
    assert scores[2] > max(scores[:2])
