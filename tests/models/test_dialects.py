"""Servers that speak the chat completions protocol in ways of their own."""

import json

import pytest

import toolret_beir as tb
from tests.helpers.loopback import LoopbackServer

TEXT = "Retrieve something that helps."


class Server(LoopbackServer):
    def __init__(self, answer):
        self.answer, self.seen = answer, []

    def respond(self, request):
        self.seen.append(request)
        return self.answer(json.loads(request.body))


def completion(content, reason="stop"):
    return 200, {"choices": [{"message": {"content": content}, "finish_reason": reason}]}, {}


@pytest.fixture
def instruct(demo, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "loopback-key")
    return lambda url, **options: tb.instruct(demo, model="m", endpoint=url, cache_dir=tmp_path / "cache", **options)


@pytest.mark.parametrize("path", ["/d?api-version=1", "/d/chat/completions?api-version=1"])
def test_a_query_in_the_address_stays_at_its_end(instruct, path):
    with Server(lambda _: completion(TEXT)) as server:
        assert instruct(server.url + path, limit=1).written == 1
    assert [(r.path, r.headers["api-key"]) for r in server.seen] == [
        ("/d/chat/completions?api-version=1", "loopback-key")
    ]


@pytest.mark.parametrize(("refused", "says"), [("temperature", "temperature"), ("max_tokens", "max_completion_tokens")])
def test_a_refused_parameter_is_sent_only_once(instruct, refused, says):
    refusal = 400, {"error": f"{'Sorry. ' * 50} See {says}."}, {}
    with Server(lambda body: refusal if refused in body else completion(TEXT)) as server:
        assert instruct(server.url, limit=3, concurrency=1).written == 3
    assert len(server.seen) == 4


def test_only_the_text_parts_of_a_reply_are_kept(instruct, demo):
    with Server(
        lambda _: completion([{"type": "thinking", "thinking": "Hmm."}, {"type": "text", "text": TEXT}])
    ) as server:
        instruct(server.url, limit=1)
    assert f'"instruction":"{TEXT}"' in (demo / "queries.jsonl").read_text("utf-8")


def test_a_used_up_quota_is_not_retried(instruct):
    with (
        Server(lambda _: (429, {"error": {"code": "insufficient_quota"}}, {})) as server,
        pytest.raises(tb.ToolretError, match="Add credit"),
    ):
        instruct(server.url, concurrency=1)
    assert len(server.seen) == 1


@pytest.mark.parametrize("wasted", [None, "<think>Let me see", "Retrieve a tool that"])
def test_empty_replies_stop_a_run_even_after_good_ones(instruct, demo, wasted):
    good = iter([completion(TEXT)] * 30)
    with (
        Server(lambda _: next(good, completion(wasted, "length"))) as server,
        pytest.raises(tb.ToolretError, match="--max-tokens"),
    ):
        instruct(server.url, concurrency=1)
    assert (len(server.seen), (demo / "queries.jsonl").read_text("utf-8").count(TEXT)) == (50, 30)


@pytest.mark.parametrize(
    "reply", [completion("I'm sorry, but I can't help with that."), completion(TEXT, "content_filter")]
)
def test_a_refusal_is_no_instruction(instruct, reply):
    with Server(lambda _: reply) as server, pytest.raises(tb.ToolretError, match="Nothing usable"):
        instruct(server.url, limit=1)
