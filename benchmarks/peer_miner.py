"""Mine a dataset folder with sentence-transformers. It imports nothing of ours."""

import argparse
import json
import os
from pathlib import Path

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

from common import MODEL
from datasets import Dataset
from sentence_transformers import SentenceTransformer
from sentence_transformers.util import mine_hard_negatives


def texts(path):
    with path.open(encoding="utf-8") as file:
        return {row["_id"]: row["text"] for row in map(json.loads, file)}


arguments = argparse.ArgumentParser(description=__doc__)
arguments.add_argument("folder", type=Path)
arguments.add_argument("out", type=Path)
arguments.add_argument("--relative-margin", type=float)
arguments.add_argument("--cache", help="a folder for the vectors")
options = arguments.parse_args()
folder = options.folder
tools, queries = texts(folder / "corpus.jsonl"), texts(folder / "queries.jsonl")
labels = [line.split("\t") for path in sorted(folder.glob("qrels/*.tsv")) for line in path.read_text().splitlines()[1:]]
pairs = Dataset.from_list([{"anchor": queries[query], "positive": tools[tool]} for query, tool, _ in labels])
mined = mine_hard_negatives(
    pairs,
    SentenceTransformer(MODEL),
    corpus=list(tools.values()),
    num_negatives=10,
    relative_margin=options.relative_margin,
    cache_folder=options.cache,
    use_faiss=True,
    output_format="n-tuple",
)
tool_ids, query_ids = ({text: identifier for identifier, text in table.items()} for table in (tools, queries))
negatives = {query_ids[row["anchor"]]: [tool_ids[row[f"negative_{n}"]] for n in range(1, 11)] for row in mined}
options.out.write_text(json.dumps(negatives))
