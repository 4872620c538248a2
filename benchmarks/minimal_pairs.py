"""What the filter keeps of minimal pairs, and sets aside of rewordings, in four languages.

`labels/families/` holds model-written queries, each with a tool, a rewording of it and two minimal pairs.
"""

import json

from catalogues import LABELS, peer_negatives
from common import parser

import toolret_beir as tb

MINERS = {"peer": [], "peer, 5% margin": ["--relative-margin=0.05"], "--no-twins": {"twins": False}, "ours": {}}
"""The peer's flags, or our options."""


def read(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def negatives_by_text(folder, miner):
    tools = {row["_id"]: json.loads(row["text"]) for row in read(folder / "corpus.jsonl")}
    queries = {row["_id"]: row["text"] for row in read(folder / "queries.jsonl")}
    if isinstance(miner, list):
        found = peer_negatives(folder, miner)
    else:
        tb.mine_negatives(folder, **miner)
        rows = read(folder / "negatives" / "mined" / "train.jsonl")
        found = {row["query-id"]: [hit["corpus-id"] for hit in row["negatives"]] for row in rows}
    return {text: [tools[tool] for tool in found.get(query, [])] for query, text in queries.items()}


def share_taken(families, kind, negatives):
    taken = [tool in negatives[family["query"]] for family in families for tool in family[kind]]
    return f"{sum(taken) / len(taken):.0%}"


work = parser(__doc__, needs_data=False).parse_args().work / "families"
work.mkdir(parents=True, exist_ok=True)
print("Minimal pairs taken, and in brackets rewordings taken.\n")
print(f"| Families | {' | '.join(MINERS)} |\n|---|{'--:|' * len(MINERS)}")
for path in sorted(LABELS.glob("families/*.jsonl")):
    families, source, folder = read(path), work / path.name, work / path.stem
    rows = [{"query": f["query"], "pos": [f["tool"]], "neg": f["rewordings"] + f["minimal_pairs"]} for f in families]
    source.write_text("\n".join(map(json.dumps, rows)))
    tb.convert(source, folder, splits="train=1")
    runs = [negatives_by_text(folder, miner) for miner in MINERS.values()]
    cells = [
        f"{share_taken(families, 'minimal_pairs', run)} ({share_taken(families, 'rewordings', run)})" for run in runs
    ]
    print("|", " | ".join([path.stem, *cells]), "|", flush=True)
