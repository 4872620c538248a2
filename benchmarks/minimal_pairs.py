"""What the filter keeps of minimal pairs, and sets aside of rewordings, in four languages.

`labels/families/` holds model-written queries, each with a tool, a rewording of it and two minimal pairs.
"""

import json

from catalogues import LABELS
from common import MODEL, parser

import toolret_beir as tb

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def read(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def negatives_by_text(folder, **options):
    tb.mine_negatives(folder, **options)
    tools = {row["_id"]: json.loads(row["text"]) for row in read(folder / "corpus.jsonl")}
    queries = {row["_id"]: row["text"] for row in read(folder / "queries.jsonl")}
    rows = read(folder / "negatives" / "mined" / "train.jsonl")
    return {queries[row["query-id"]]: [tools[hit["corpus-id"]] for hit in row["negatives"]] for row in rows}


def share_taken(families, kind, negatives):
    taken = [tool in negatives[family["query"]] for family in families for tool in family[kind]]
    return f"{sum(taken) / len(taken):.0%}"


work = parser(__doc__, needs_data=False).parse_args().work / "families"
work.mkdir(parents=True, exist_ok=True)
print("| Language | Model | Minimal pairs taken: plain | filtered | Rewordings taken: plain | filtered |")
print("|---|---|--:|--:|--:|--:|")
for path in sorted(LABELS.glob("families/*.jsonl")):
    families, source, folder = read(path), work / path.name, work / path.stem
    rows = [{"query": f["query"], "pos": [f["tool"]], "neg": f["rewordings"] + f["minimal_pairs"]} for f in families]
    source.write_text("\n".join(map(json.dumps, rows)))
    tb.convert(source, folder, splits="train=1")
    for model in [MODEL] if path.stem == "en" else [MODEL, MULTILINGUAL]:
        runs = [negatives_by_text(folder, model=model, twins=twins) for twins in (False, True)]
        shares = [share_taken(families, kind, run) for kind in ("minimal_pairs", "rewordings") for run in runs]
        print("|", " | ".join([path.stem, model.rpartition("/")[2], *shares]), "|", flush=True)
