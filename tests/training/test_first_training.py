import math

import pytest
import torch

import toolret_beir as tb
from tests.helpers.samples import cli
from toolret_beir.models.files import find_model
from toolret_beir.retrieval.rerankers.first import FirstReranker
from toolret_beir.training import first


def test_the_ranking_loss_against_a_sum_done_longhand():
    scores, grades = torch.tensor([2.0, 0.0, 1.0]), torch.tensor([1, 0, 0])
    expected = math.log1p(math.exp(-2)) / 3 + math.log1p(math.exp(-1)) / 4
    assert float(first.ranknet_loss(scores, grades[:, None] > grades)) == pytest.approx(expected)


def test_the_loss_is_the_language_models_and_ten_times_the_ranking(built_demo, tiny_chat_model, tmp_path, monkeypatch):
    checked, compute_loss = [], first._FirstTrainer.compute_loss
    reranker = FirstReranker(find_model(tiny_chat_model))

    def check(self, model, inputs, **named):
        loss, answer = compute_loss(self, model, inputs, **named), inputs["answer"]
        whole = torch.cat([inputs["input_ids"][0], answer[-1:]])
        start = len(whole) - len(answer)
        output = model(input_ids=whole[None], labels=whole.masked_fill(torch.arange(len(whole)) < start, -100)[None])
        ranking = first.ranknet_loss(output.logits[0, start - 1, inputs["letters"]], inputs["is_better"])
        assert loss.item() == pytest.approx((output.loss + 10 * ranking).item(), rel=0.01)
        decode = reranker.model.tokenizer.decode
        checked.append((decode(whole), " > ".join(f"[{decode(letter)}]" for letter in inputs["letters"])))
        return loss

    monkeypatch.setattr(first._FirstTrainer, "compute_loss", check)
    tb.train(built_demo, tmp_path / "model", kind="first", model=tiny_chat_model, limit=3, dev_sample=1)
    assert [text.endswith(f"assistant\n{order}<|im_end|>") for text, order in checked] == [True] * 3


def test_a_trained_model_is_run_with_its_own_prompt_and_length(built_demo, tiny_chat_model, tmp_path):
    prompt, out = tmp_path / "prompt.toml", tmp_path / "model"
    prompt.write_text(
        'user = "Sort for {{ query }}{% for letter, text in candidates %} [{{ letter }}] {{ text }}{% endfor %}"'
    )
    options = {"kind": "first", "model": tiny_chat_model, "prompt": prompt, "max_length": 300}
    result = tb.train(built_demo, out, limit=8, keep_best=False, **options)
    prompt.unlink()
    reranker = FirstReranker(find_model(out))
    tokens = reranker.fitted_prompt("rain", ["long " * 290] * 2)
    assert (len(tokens) < 300, "Sort for rain" in reranker.model.text(tokens)) == (True, True)
    scored = tb.evaluate(built_demo, split="dev", view="compact", reranker=out, top_k=20)
    assert (scored.settings["reranker"]["kind"], scored.metrics["ndcg@10"]) == ("first", result.dev_after)


def test_only_a_listwise_reranker_takes_a_prompt(built_demo, tmp_path):
    assert "--kind first" in cli("train", built_demo, "--out", tmp_path, "--prompt", "prompt.toml").stderr
