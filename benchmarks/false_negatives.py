"""How many mined negatives would serve their query, on queries that the filter was not fitted to.

Each catalogue of `labels/held-out/` is mined by us and by sentence-transformers' `mine_hard_negatives`. Hardness is the
negatives' mean cosine with their query under MiniLM, in the compact view, whoever mined them.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass

from catalogues import LABELS, converted, peer_negatives, read_labels
from common import MODEL, parser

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


@dataclass
class Mined:
    """Tool ids by query."""

    negatives: dict
    top_kept: dict
    top_lost: dict
    """Those of the miner's own top 10 that it set aside as doubtful."""
    likely: dict


def mined_by_peer(folder, flags):
    negatives, top = (peer_negatives(folder, own) for own in (flags, []))
    kept = {query: set(tools).intersection(negatives.get(query, ())) for query, tools in top.items()}
    return Mined(negatives, kept, {query: set(tools) - kept[query] for query, tools in top.items()}, {})


def mined_by_us(folder, options):
    splits = tb.mine_negatives(folder, **options).splits
    dataset = open_dataset(folder)
    rows = [row for split in splits for row in read_negatives(dataset, "mined", split)]

    def ids(kind, is_wanted):
        return {row.query_id: [hit.tool_id for hit in getattr(row, kind) if is_wanted(hit)] for row in rows}

    return Mined(
        ids("negatives", lambda hit: True),
        ids("negatives", lambda hit: hit.rank <= 10),
        ids("suspects", lambda hit: hit.rank <= 10),
        ids("suspects", lambda hit: hit.is_likely),
    )


def runs(folder, other_rankings):
    for name, flags in PEERS.items():
        yield name, mined_by_peer(folder, flags)
    for name, options in OURS.items():
        yield name, mined_by_us(folder, options)
    for name in other_rankings:
        yield name, mined_by_us(folder, OTHER_RANKINGS[name])
        yield f"{name}, --no-twins", mined_by_us(folder, OTHER_RANKINGS[name] | {"twins": False})


def counts(dataset, labels, mined):
    def marks(tools):
        return Counter(labels[query].get(tool) for query in labels for tool in tools.get(query, ()))

    pairs = [(query, tool) for query in labels for tool in mined.negatives.get(query, [])]
    with Embedder(MODEL) as embedder:
        queries = embedder.embed_queries([dataset.queries[query] for query, _ in pairs])
        tools = embedder.embed_tools([render_tool(dataset.tools[tool], "compact") for _, tool in pairs])
    taken, likely = marks(mined.negatives), marks(mined.likely)
    return {
        "queries": len(labels),
        "negatives": len(pairs),
        "judged": len(pairs) - taken[None],
        "serve": taken["serves"],
        "hardness": float((queries * tools).sum()),
        "kept": marks(mined.top_kept)["no"],
        "lost": marks(mined.top_lost)["no"],
        "likely": likely.total() - likely[None],
        "likely_serve": likely["serves"],
    }


def print_row(catalogue, miner, found):
    cells = (
        f"{found['negatives'] / found['queries']:.1f}",
        f"{found['judged'] / found['negatives']:.0%}",
        f"{found['serve'] / found['judged']:.1%}",
        f"{found['lost'] / (found['lost'] + found['kept']):.1%}",
        f"{found['likely_serve']} of {found['likely']}",
        f"{found['hardness'] / found['negatives']:.3f}",
    )
    print("|", " | ".join([catalogue, miner, *cells]), "|", flush=True)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", help="some of the catalogues")
    arguments.add_argument("--also", nargs="+", default=[], choices=OTHER_RANKINGS, help="other rankings to mine from")
    options = arguments.parse_args()
    print(
        "| Catalogue | Miner | Negatives a query | Judged | Serve | True top 10 lost | Likely that serve | Hardness |"
    )
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    unseen = defaultdict(Counter)
    for name in options.only or sorted(path.stem for path in LABELS.glob("held-out/*.tsv")):
        folder, labels = converted(name, options.data, options.work), read_labels(LABELS / "held-out" / f"{name}.tsv")
        dataset = open_dataset(folder)
        for miner, mined in runs(folder, options.also):
            print_row(name, miner, found := counts(dataset, labels, mined))
            if name != "mix":
                unseen[miner].update(found)
    for miner, found in unseen.items():
        print_row("all but the mix", miner, found)


if __name__ == "__main__":
    main()
