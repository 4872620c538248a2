"""Time mining at ToolRet-train's size against a bare FAISS search of the same depth, with the same BLAS kernel.

The cache is filled with stand-in vectors. Tools come in families of three near-identical members, so that the filter
has work to do for every query.
"""

import json
import random
import sys

import numpy as np
from common import MODEL, OURS, measure, parser, processor

import toolret_beir as tb
from toolret_beir.miners.rules import MiningRules
from toolret_beir.models.embedding.embedder import Embedder
from toolret_beir.models.embedding.vector_cache import text_keys
from toolret_beir.models.embedding.vectors import Runtime
from toolret_beir.models.options import ModelOptions

BARE = """
import sys, numpy
from toolret_beir.retrieval.neighbours import import_faiss
index = import_faiss().IndexFlatIP(384)
index.add(numpy.load(sys.argv[1]))
index.search(numpy.load(sys.argv[2]), int(sys.argv[3]))
"""

arguments = parser(__doc__, needs_data=False)
arguments.add_argument("--queries", type=int, default=200_000)
arguments.add_argument("--tools", type=int, default=45_000)
arguments.add_argument("--prepare", action="store_true", help="only write the data")
options = arguments.parse_args()
work = options.work / f"scale-{options.queries}-{options.tools}"


def prepare():
    work.mkdir(parents=True)
    draw, noise = random.Random(0), np.random.default_rng(0)
    words = ["".join(draw.choices("abcdefghijklmnop", k=7)) for _ in range(20_000)]

    def phrase(length):
        return " ".join(draw.choices(words, k=length))

    def near(vectors, distance):
        moved = vectors + distance / 384**0.5 * noise.standard_normal(vectors.shape, dtype=np.float32)
        return moved / np.linalg.norm(moved, axis=1, keepdims=True)

    names = [phrase(2) for _ in range(options.tools // 3 + 1)]
    tools = [
        {
            "name": names[number // 3] if number % 3 else phrase(2),
            "description": phrase(25),
            "parameters": {phrase(1): {"description": phrase(8), "type": "str"} for _ in range(3)},
        }
        for number in range(options.tools)
    ]
    queries = [phrase(30) for _ in range(options.queries)]
    answers = [number % options.tools for number in range(options.queries)]
    with (work / "rows.jsonl").open("w") as file:
        for query, answer in zip(queries, answers, strict=True):
            file.write(json.dumps({"query": query, "pos": [tools[answer]]}) + "\n")
    tb.convert(work / "rows.jsonl", work / "data")

    families = near(np.zeros((len(names), 384), dtype=np.float32), 1)
    tool_vectors = near(families[np.arange(options.tools) // 3], 0.4)
    cache = Embedder(MODEL, ModelOptions.of(cache_dir=work / "cache"), may_quantise=True).cache
    sides = {
        "document": (list(map(tb.render, tools)), tool_vectors),
        "query": (queries, near(tool_vectors[answers], 1.5)),
    }
    for role, (texts, vectors) in sides.items():
        np.save(work / f"{role}.npy", vectors)
        for start in range(0, len(texts), Runtime.shard_texts):
            cache.write(
                text_keys(texts[start : start + Runtime.shard_texts], "", role),
                vectors[start : start + Runtime.shard_texts],
            )


if options.prepare:
    prepare()
    sys.exit()
if not work.exists():
    # In a process of its own, or the measured ones would inherit its peak memory.
    measure(sys.executable, *sys.argv, "--prepare")
bare = measure(sys.executable, "-c", BARE, work / "document.npy", work / "query.npy", MiningRules().first_depth())
print(f"{processor()}: {options.queries:,} queries, {options.tools:,} tools, depth {MiningRules().first_depth()}")
print(f"bare FAISS: {bare.seconds:.1f} s", flush=True)
for flags in ([], ["--relative-margin", "0.05"]):
    ours = measure(*OURS, "mine-negatives", work / "data", "--cache-dir", work / "cache", *flags)
    print(*["ours", *flags], f"{ours.seconds:.1f} s, {ours.megabytes:.0f} MB, ratio {ours.seconds / bare.seconds:.2f}")
