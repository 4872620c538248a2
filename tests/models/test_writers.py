import pytest
from transformers import pipeline

from toolret_beir.models.endpoint import Refused
from toolret_beir.models.files import find_model
from toolret_beir.models.writers import Decoding, LocalWriter, Reply

MESSAGES = [{"role": "user", "content": "Name a tool."}]


def test_a_local_model_writes_what_the_pipeline_of_transformers_does(tiny_chat_model):
    chat = pipeline("text-generation", str(tiny_chat_model), device="cpu")
    [expected] = chat(MESSAGES, max_new_tokens=5, do_sample=False, return_full_text=False)
    writer = LocalWriter(find_model(tiny_chat_model), Decoding(max_tokens=5, temperature=0))
    assert writer.write(MESSAGES, seed=0) == Reply(expected["generated_text"], cut_off=True)


def test_a_local_model_samples_by_its_seed(tiny_chat_model):
    writer = LocalWriter(find_model(tiny_chat_model), Decoding(max_tokens=5, temperature=1))
    assert writer.write(MESSAGES, seed=0) == writer.write(MESSAGES, seed=0) != writer.write(MESSAGES, seed=1)


def test_a_local_model_refuses_a_prompt_that_leaves_no_room_for_its_reply(tiny_chat_model):
    with pytest.raises(Refused, match="too many for the model"):
        LocalWriter(find_model(tiny_chat_model), Decoding(max_tokens=8192, temperature=0)).write(MESSAGES, seed=0)
