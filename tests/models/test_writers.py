import pytest
from transformers import pipeline

from tests.helpers.endpoint import Endpoint
from toolret_beir.core.errors import ToolretError
from toolret_beir.models.endpoint import Refused
from toolret_beir.models.files import find_model
from toolret_beir.models.options import EndpointOptions
from toolret_beir.models.writers import Decoding, EndpointWriter, LocalWriter, Reply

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


@pytest.mark.parametrize("in_a_choice", [False, True])
def test_a_failure_reported_with_status_200_is_retried_and_quoted(quick_retries, in_a_choice):
    failure = {"error": {"code": 502, "message": "The provider is overloaded"}}
    failure = {"choices": [{"message": {"content": "Half a"}} | failure]} if in_a_choice else failure
    with Endpoint(lambda _: "A tool.") as server:
        writer = EndpointWriter("m", EndpointOptions(endpoint=server.url), Decoding(5, 0))
        server.script = [failure]
        assert writer.write(MESSAGES, seed=0) == Reply("A tool.")
        server.script = [failure] * 5
        with pytest.raises(ToolretError, match=r"HTTP 502 .*The provider is overloaded"):
            writer.write(MESSAGES, seed=0)
