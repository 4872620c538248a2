import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from toolret_beir.commands.train.packing import can_read_packed, packed

PROMPTS, ANSWERS = [[5, 6, 7, 8, 9], [5, 6, 7, 10], [5, 6, 7, 10]], [[1, 2, 3], [4], [2, 1]]


def tiny(family, **changes):
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2, "num_key_value_heads": 2}
    config = AutoConfig.for_model(family, vocab_size=20, num_hidden_layers=2, initializer_range=0.5, **sizes, **changes)
    return AutoModelForCausalLM.from_config(config).eval()


@pytest.mark.parametrize("attention", ["sdpa", "eager"])
@pytest.mark.parametrize("family", ["llama", "qwen3", "mistral"])
def test_packed_texts_give_the_logits_of_each_alone(family, attention):
    network, inputs = tiny(family), packed(PROMPTS, ANSWERS)
    network.set_attn_implementation(attention)
    alone = [
        network(torch.tensor([prompt + answer])).logits[0, len(prompt) - 1 : -1]
        for prompt, answer in zip(PROMPTS, ANSWERS, strict=True)
    ]
    assert can_read_packed(network, 8)
    assert inputs["input_ids"].tolist() == [[5, 6, 7, 8, 9, 1, 2, 10, 10, 2]]
    assert torch.allclose(network(**inputs).logits[0], torch.cat(alone), atol=1e-4)


@pytest.mark.parametrize(
    ("family", "changes"),
    [("mamba", {}), ("lfm2", {"layer_types": ["conv", "full_attention"]}), ("mistral", {"sliding_window": 7})],
)
def test_a_model_that_the_mask_cannot_steer_is_not_packed(family, changes):
    assert not can_read_packed(tiny(family, **changes), 8)
