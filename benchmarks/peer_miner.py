"""Mine a dataset folder with sentence-transformers: peer_miner.py DIR OUT.json. It imports nothing of ours."""

import json
import os
import sys
from pathlib import Path

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

from common import MODEL
from datasets import Dataset
from sentence_transformers import SentenceTransformer
from sentence_transformers.util import mine_hard_negatives


def texts(path):
    with path.open(encoding="utf-8") as file:
        return {row["_id"]: row["text"] for row in map(json.loads, file)}


folder, out = map(Path, sys.argv[1:])
tools, queries = texts(folder / "corpus.jsonl"), texts(folder / "queries.jsonl")
labels = [line.split("\t") for path in sorted(folder.glob("qrels/*.tsv")) for line in path.read_text().splitlines()[1:]]
pairs = Dataset.from_list([{"anchor": queries[query], "positive": tools[tool]} for query, tool, _ in labels])
mined = mine_hard_negatives(
    pairs,
    SentenceTransformer(MODEL),
    corpus=list(tools.values()),
    num_negatives=10,
    use_faiss=True,
    output_format="n-tuple",
)
tool_ids, query_ids = ({text: identifier for identifier, text in table.items()} for table in (tools, queries))
negatives = {query_ids[row["anchor"]]: [tool_ids[row[f"negative_{n}"]] for n in range(1, 11)] for row in mined}
out.write_text(json.dumps(negatives))
