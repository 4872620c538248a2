"""The recipes of docs/agents.md, with each host's real library and a model that is scripted."""

import asyncio
import json
import re

import pytest

from tests.helpers.loopback import LoopbackServer
from tests.test_docs import section

pytestmark = pytest.mark.slow

NEEDS = ["Will it rain in Oslo?", "What does one Apple share cost?"]


def get_forecast(city: str) -> str:
    """Says whether it will rain in a city."""
    return f"Rain in {city}."


def get_quote(ticker: str) -> str:
    """Gives the price of a share."""
    return ticker


def bake_bread(flour: str) -> str:
    """Starts the oven for a loaf."""
    return flour


FUNCTIONS = [bake_bread, get_quote, get_forecast]
DEFINED = [{"name": function.__name__, "description": function.__doc__} for function in FUNCTIONS]


def recipe(heading):
    [code] = re.findall(r"```python\n(.*?)```", section("agents.md", heading), re.DOTALL)
    exec(code, names := {})
    return names


class Scripted(LoopbackServer):
    def __init__(self, *replies):
        self.replies, self.seen = list(replies), []

    def respond(self, request):
        self.seen.append(json.loads(request.body))
        return 200, self.replies.pop(0), {}


def test_anthropic():
    from anthropic import Anthropic

    def calling(name, arguments):
        return {"role": "assistant", "content": [{"type": "tool_use", "id": name, "name": name, "input": arguments}]}

    names, tools = recipe("Anthropic"), [tool | {"input_schema": {"type": "object"}} for tool in DEFINED]
    with Scripted(calling("find_tools", {"requests": NEEDS}), calling("get_forecast", {"city": "Oslo"})) as model:
        client, messages = Anthropic(base_url=model.url, api_key="none"), [{"role": "user", "content": "Hello"}]
        reply = names["ask"](client, "model", messages, tools, names["retriever"])
    [result] = model.seen[1]["messages"][-1]["content"]
    assert result["content"][:2] == [{"type": "tool_reference", "tool_name": n} for n in ("get_forecast", "get_quote")]
    assert (result["tool_use_id"], reply.content[0].name) == ("find_tools", "get_forecast")
    assert [tool.get("defer_loading") for tool in model.seen[0]["tools"]] == [None, True, True, True]


def test_openai_responses():
    from openai import OpenAI

    names = recipe("OpenAI Responses")
    tools = [{"type": "function", **tool, "parameters": {"type": "object"}} for tool in DEFINED]
    search = {"type": "tool_search_call", "call_id": "c1", "execution": "client", "arguments": {"requests": NEEDS}}
    call = {"type": "function_call", "call_id": "c2", "name": "get_forecast", "arguments": "{}"}
    with Scripted({"output": [search]}, {"output": [call]}) as model:
        client, items = OpenAI(base_url=model.url, api_key="none"), [{"role": "user", "content": "Hello"}]
        response = names["ask"](client, "model", items, tools, names["retriever"])
    *_, asked, answer = model.seen[1]["input"]
    assert (asked, answer["call_id"], answer["tools"][:2]) == (search, "c1", [tools[2], tools[1]])
    assert response.output[0].name == "get_forecast"


def test_pydantic_ai():
    from pydantic_ai import Agent, Tool
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    def completion(**message):
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", **message}}
        return {"id": "r", "object": "chat.completion", "created": 1, "model": "model", "choices": [choice]}

    def calling(name, **arguments):
        function = {"name": name, "arguments": json.dumps(arguments)}
        return completion(tool_calls=[{"id": name, "type": "function", "function": function}])

    replies = (
        calling("search_tools", queries=NEEDS[:1]),
        calling("get_forecast", city="Oslo"),
        completion(content="Yes"),
    )
    with Scripted(*replies) as server:
        model = OpenAIChatModel("model", provider=OpenAIProvider(base_url=server.url, api_key="none"))
        tools = [Tool(function, defer_loading=True) for function in FUNCTIONS]
        agent = Agent(model, tools=tools, capabilities=[recipe("Pydantic AI")["tool_search"]])
        assert asyncio.run(agent.run("Hi")).output == "Yes"
    before, after = ({tool["function"]["name"] for tool in request["tools"]} for request in server.seen[:2])
    assert (before, "get_forecast" in after, "bake_bread" in after) == ({"search_tools"}, True, False)
    assert server.seen[2]["messages"][-1]["content"] == "Rain in Oslo."


def test_fastmcp(monkeypatch):
    monkeypatch.setenv("FASTMCP_CHECK_FOR_UPDATES", "off")
    from fastmcp import Client, FastMCP

    server = FastMCP("shop", tools=FUNCTIONS[:2])
    server.add_transform(recipe("FastMCP")["RetrieverSearch"](max_results=1))

    async def found(need):
        async with Client(server) as client:
            return [tool["name"] for tool in (await client.call_tool("search_tools", {"query": need})).data]

    assert asyncio.run(found(NEEDS[1])) == ["get_quote"]
    server.add_tool(get_forecast)
    assert asyncio.run(found(NEEDS[0])) == ["get_forecast"]
