"""Time `convert` on a generated 1 GB ToolBench array against a bare `json.load`, and on a tenth of it.

Rows offer real APIs, each under seven service names, which gives about as many as ToolBench has. A query joins
sentences from three real ones, so there are many near copies and many common phrases.
"""

import json
import random
import sys

from common import OURS, measure, parser, processor

options = parser(__doc__).parse_args()
options.work.mkdir(parents=True, exist_ok=True)
real = [row for path in sorted((options.data / "toolbench").glob("*.json")) for row in json.loads(path.read_text())]
sentences = [sentence for row in real for sentence in row["query"].split(". ")]


def generate(size):
    path, draw = options.work / f"toolbench-{size}.json", random.Random(0)
    if path.exists():
        return path
    with path.open("w") as file:
        number = 0
        while file.tell() < size:
            row, suffix = real[number % len(real)], f" {draw.randrange(7)}"
            generated = {
                "api_list": [api | {"tool_name": api["tool_name"] + suffix} for api in row["api_list"]],
                "query": ". ".join(draw.sample(sentences, 3)),
                "relevant APIs": [[service + suffix, name] for service, name in row["relevant APIs"]],
                "query_id": number,
            }
            file.write(("," if number else "[") + json.dumps(generated))
            number += 1
        file.write("]")
    return path


small, large = generate(10**8), generate(10**9)
load = measure(sys.executable, "-c", "import json, sys; json.load(open(sys.argv[1]))", large)
tenth, whole = (measure(*OURS, "convert", path, "--out", path.with_suffix("")) for path in (small, large))
print(f"{processor()}: {json.loads((large.with_suffix('') / 'manifest.json').read_text())['counts']}")
print(
    f"json.load {load.seconds:.1f} s and {load.megabytes:.0f} MB; "
    f"convert {whole.seconds:.1f} s and {whole.megabytes:.0f} MB"
)
print(
    f"ratio to json.load {whole.seconds / load.seconds:.2f}; to a tenth of the rows {whole.seconds / tenth.seconds:.1f}"
)
