"""Convert 100,000 and then 1,000,000 rows of a generated chat log, and report how time and memory grow.

A row is one request in OpenAI's style: four real tools on offer, a user's turn, a call, its result and a reply. The
turn is the halves of two real requests and a number, so every row gives a distinct query, and many are near copies.
The last run adds a tenth more rows, and converts into the same folder.
"""

import json
import random
import shutil

from common import OURS, measure, parser, processor

options = parser(__doc__).parse_args()
options.work.mkdir(parents=True, exist_ok=True)
real = [row for path in sorted((options.data / "apigen").glob("*.json")) for row in json.loads(path.read_text())]
tools = list({tool["name"]: tool for row in real for tool in json.loads(row["tools"])}.values())
requests = [row["query"].split() for row in real]
draw = random.Random(0)
agents = [[{"type": "function", "function": tool} for tool in draw.sample(tools, 4)] for _ in range(500)]


def row(number):
    offered, (one, other) = draw.choice(agents), draw.sample(requests, 2)
    function = {"name": draw.choice(offered)["function"]["name"], "arguments": json.dumps({"ticket": number})}
    messages = [
        {"role": "user", "content": " ".join([*one[: len(one) // 2], *other[len(other) // 2 :], f"#{number}"])},
        {"role": "assistant", "tool_calls": [{"id": "call_1", "function": function}]},
        {"role": "tool", "tool_call_id": "call_1", "content": '{"done": true}'},
        {"role": "assistant", "content": "That is done."},
    ]
    return json.dumps({"tools": offered, "messages": messages}) + "\n"


parts = [options.work / f"rows-{part}.jsonl" for part in range(11)]
for part, path in enumerate(parts):
    with path.open("w") as file:
        file.writelines(map(row, range(part * 100_000, (part + 1) * 100_000)))

print(processor())
print("| Rows | Queries | Seconds | Times the first | Peak MB |\n|---|--:|--:|--:|--:|")
out, first = options.work / "rows", None
for name, count in {"100,000": 1, "1,000,000": 10, "100,000 more": 11}.items():
    if count < len(parts):
        shutil.rmtree(out, ignore_errors=True)
    run = measure(*OURS, "convert", *parts[:count], "--out", out)
    first = first or run.seconds
    queries = json.loads((out / "manifest.json").read_text())["counts"]["queries"]
    print(f"| {name} | {queries:,} | {run.seconds:.1f} | {run.seconds / first:.1f} | {run.megabytes:,.0f} |")
