"""How many mined negatives would serve their query, on queries that the filter was not fitted to.

Each catalogue of `labels/held-out/` is mined by us and by sentence-transformers' `mine_hard_negatives`. Hardness is the
negatives' mean cosine with their query under MiniLM, in the compact view, whoever mined them.
"""

import json
import sys
from statistics import mean

from catalogues import LABELS, converted, read_labels
from common import HERE, MODEL, measure, parser

import toolret_beir as tb
from toolret_beir.converters.opening import open_dataset
from toolret_beir.dataset.storage import read_negatives
from toolret_beir.dataset.views import render_tool
from toolret_beir.models.embedding.embedder import Embedder

PEERS = {"peer": [], "peer, 5% margin": ["--relative-margin=0.05"]}
OURS = {
    "ours": {},
    "--no-twins": {"twins": False},
    "--max-risk 0.05": {"max_risk": 0.05},
    "--max-risk 0.3": {"max_risk": 0.3},
}
OTHER_RANKINGS = {
    "e5": {"model": "intfloat/e5-small-v2"},
    "mpnet": {"model": "sentence-transformers/all-mpnet-base-v2"},
    "bm25": {"candidates": "bm25"},
}


def mined_by_peer(folder, flags):
    found, cache = folder.with_name(f"{folder.name}-peer{''.join(flags)}.json"), folder.with_name("peer-vectors")
    if not found.exists():
        measure(sys.executable, HERE / "peer_miner.py", folder, found, "--cache", cache, *flags)
    return json.loads(found.read_text())


def mined_by_us(folder, options):
    splits = tb.mine_negatives(folder, **options).splits
    dataset = open_dataset(folder)
    rows = (row for split in splits for row in read_negatives(dataset, "mined", split))
    return {row.query_id: [hit.tool_id for hit in row.negatives] for row in rows}


def runs(folder, other_rankings):
    for name, flags in PEERS.items():
        yield name, mined_by_peer(folder, flags)
    for name, options in OURS.items():
        yield name, mined_by_us(folder, options)
    for name in other_rankings:
        yield name, mined_by_us(folder, OTHER_RANKINGS[name])
        yield f"{name}, --no-twins", mined_by_us(folder, OTHER_RANKINGS[name] | {"twins": False})


def scores(dataset, labels, negatives):
    pairs = [(query, tool) for query in labels for tool in negatives.get(query, [])]
    judged = [labels[query][tool] for query, tool in pairs if tool in labels[query]]
    with Embedder(MODEL) as embedder:
        queries = embedder.embed_queries([dataset.queries[query] for query, _ in pairs])
        tools = embedder.embed_tools([render_tool(dataset.tools[tool], "compact") for _, tool in pairs])
    spoilt = {query for query, tool in pairs if labels[query].get(tool) == "serves"}
    return (
        f"{len(pairs) / len(labels):.1f}",
        f"{len(judged) / len(pairs):.0%}",
        f"{mean(label == 'serves' for label in judged):.1%}",
        f"{len(spoilt) / len(labels):.0%}",
        f"{(queries * tools).sum(1).mean():.3f}",
    )


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", help="some of the catalogues")
    arguments.add_argument("--also", nargs="+", default=[], choices=OTHER_RANKINGS, help="other rankings to mine from")
    options = arguments.parse_args()
    print("| Catalogue | Miner | Negatives a query | Judged | Serve | Queries with one | Hardness |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for name in options.only or sorted(path.stem for path in LABELS.glob("held-out/*.tsv")):
        folder, labels = converted(name, options.data, options.work), read_labels(LABELS / "held-out" / f"{name}.tsv")
        dataset = open_dataset(folder)
        for miner, negatives in runs(folder, options.also):
            print("|", " | ".join([name, miner, *scores(dataset, labels, negatives)]), "|", flush=True)


if __name__ == "__main__":
    main()
