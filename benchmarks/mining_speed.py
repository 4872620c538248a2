"""Time `mine-negatives` against sentence-transformers on the training mix, as whole processes, in turn."""

import os
import sys
import tempfile
from pathlib import Path

from common import HERE, MIX, MODEL, OURS, measure, parser, processor

options = parser(__doc__).parse_args()
mix = options.work / "speed-mix"
measure(*OURS, "convert", *(options.data / name for name in MIX), "--out", mix)

with tempfile.TemporaryDirectory() as scratch:
    os.environ["TOOLRET_BEIR_CACHE"] = scratch
    embedder = "from toolret_beir.models.embedding.embedder import Embedder"
    preparation = measure(sys.executable, "-c", f"{embedder}; Embedder({MODEL!r}, may_quantise=True).runtime")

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

print(f"{processor()}. One-time model preparation: {preparation.seconds:.1f} s.\n")
print("| Run | Seconds | Peak MB | Times as fast |\n|---|--:|--:|--:|")
for name, run in runs.items():
    print(f"| {name} | {run.seconds:.1f} | {run.megabytes:.0f} | {peer.seconds / run.seconds:.1f} |")
