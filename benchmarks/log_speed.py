"""Time `convert` on 1 GB of generated chat logs against a bare `json.loads` loop.

A row is one agent's dialogue in OpenAI's style. It has two real requests, each answered with two calls, their results
and a reply. The agent is one of 200, each of which offers 16 real tools. A result is either a short text, or
60 records, as an API would return. Our work goes by the message and the query, and the peer's by the byte.
"""

import json
import random
import sys

from common import OURS, measure, parser, processor

BARE = "import json, sys\nfor line in open(sys.argv[1], encoding='utf-8'): json.loads(line)"

options = parser(__doc__).parse_args()
options.work.mkdir(parents=True, exist_ok=True)
real = [row for path in sorted((options.data / "apigen").glob("*.json")) for row in json.loads(path.read_text())]
tools = list({tool["name"]: tool for row in real for tool in json.loads(row["tools"])}.values())
draw = random.Random(0)
agents = [[{"type": "function", "function": tool} for tool in draw.sample(tools, 16)] for _ in range(200)]


def prose(requests):
    return " ".join(row["query"] for row in draw.sample(real, requests))


def records():
    return [{"id": draw.randrange(10**6), "title": prose(1)[:50], "open": True} for _ in range(60)]


def turn(offered, result):
    yield {"role": "user", "content": prose(2)}
    for tool in draw.sample(offered, 2):
        call_id = f"call_{draw.getrandbits(64):x}"
        function = {"name": tool["function"]["name"], "arguments": json.dumps({"text": prose(1)[:40]})}
        yield {"role": "assistant", "content": None, "tool_calls": [{"id": call_id, "function": function}]}
        yield {"role": "tool", "tool_call_id": call_id, "content": json.dumps({"result": result()})}
    yield {"role": "assistant", "content": prose(3)}


print(processor())
print("| Results | Queries | `json.loads`, seconds | `convert`, seconds | Peak MB | Ratio |\n|---|--:|--:|--:|--:|--:|")
for name, result in {"short": lambda: prose(4), "long": records}.items():
    path, out = options.work / f"chats-{name}.jsonl", options.work / f"chats-{name}"
    with path.open("a") as file:
        while file.tell() < 10**9:
            offered = draw.choice(agents)
            messages = [*turn(offered, result), *turn(offered, result)]
            file.write(json.dumps({"tools": offered, "messages": messages}) + "\n")
    bare, ours = measure(sys.executable, "-c", BARE, path), measure(*OURS, "convert", path, "--out", out)
    queries = json.loads((out / "manifest.json").read_text())["counts"]["queries"]
    times = f"{bare.seconds:.1f} | {ours.seconds:.1f} | {ours.megabytes:.0f} | {ours.seconds / bare.seconds:.1f}"
    print(f"| {name} | {queries:,} | {times} |")
