"""Time `mine-negatives` against sentence-transformers on the training mix, as whole processes, in turn."""

import os
import sys
import tempfile
from pathlib import Path

from common import HERE, MIX, MODEL, OURS, measure, parser, processor
from matrix_rate import operations_a_second, operations_needed

from toolret_beir.dataset.checks import read_own_folder
from toolret_beir.models.embedding.embedder import Embedder

options = parser(__doc__).parse_args()
mix = options.work / "speed-mix"
measure(*OURS, "convert", *(options.data / name for name in MIX), "--out", mix)

with tempfile.TemporaryDirectory() as scratch:
    os.environ["TOOLRET_BEIR_CACHE"] = scratch
    importing = "from toolret_beir.models.embedding.embedder import Embedder"
    preparation = measure(sys.executable, "-c", f"{importing}; Embedder({MODEL!r}, may_quantise=True).runtime")

    def ours(cache, *flags):
        return measure(*OURS, "mine-negatives", mix, "--cache-dir", Path(scratch, cache), *flags)

    peer = measure(sys.executable, HERE / "peer_miner.py", mix, options.work / "peer-negatives.json")
    runs = {
        "sentence-transformers": peer,
        "ours, empty cache": ours("compact"),
        "ours, empty cache, --view raw": ours("raw", "--view", "raw"),
        "ours, empty cache, --precision fp32": ours("fp32", "--precision", "fp32"),
        "ours, warm cache": ours("compact"),
    }
    embedder, dataset = Embedder(MODEL, may_quantise=True), read_own_folder(mix)
    texts = [*map(dataset.renderer("compact"), dataset.tools), *(query.text for query in dataset.queries.values())]
    needed, rate = operations_needed(embedder, texts), operations_a_second(embedder.runtime.precision)

print(f"{processor()}. One-time model preparation: {preparation.seconds:.1f} s.\n")
print("| Run | Seconds | Peak MB | Times as fast |\n|---|--:|--:|--:|")
for name, run in runs.items():
    print(f"| {name} | {run.seconds:.1f} | {run.megabytes:.0f} | {peer.seconds / run.seconds:.1f} |")

cold, warm = runs["ours, empty cache"].seconds, runs["ours, warm cache"].seconds
print(f"\nMatrix rate in {embedder.runtime.precision}: {rate / 1e9:,.0f} billion operations a second.", end=" ")
print(f"Embedding reaches {needed / (cold - warm) / rate:.0%} of it, and the whole run {needed / cold / rate:.0%}.")
