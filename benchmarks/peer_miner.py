"""Mine a dataset folder with sentence-transformers. It imports nothing of ours."""

# ruff: noqa: E402
import argparse
import json
import os
import sys
from pathlib import Path

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["HF_UPDATE_DOWNLOAD_COUNTS"] = "0"
sys.modules["openvino_telemetry"] = None  # It has no switch, and falls back on a stub if this import fails.

from common import MODEL
from datasets import Dataset
from sentence_transformers import SentenceTransformer
from sentence_transformers.util import mine_hard_negatives


def texts(path):
    with path.open(encoding="utf-8") as file:
        return {row["_id"]: row["text"] for row in map(json.loads, file)}


def quantise(queries, folder):
    """By the library's own static int8, with the queries to calibrate it."""
    from sentence_transformers.backend import export_static_quantized_openvino_model

    model, sample = SentenceTransformer(MODEL, backend="openvino"), folder / "calibration"
    model.save_pretrained(str(folder))
    Dataset.from_dict({"text": queries}).to_json(sample / "train.jsonl")
    export_static_quantized_openvino_model(model, None, str(folder), str(sample), "default", "train", "text")


def load(options):
    if options.openvino:
        graph = {"file_name": "openvino/openvino_model_qint8_quantized.xml"}
        return SentenceTransformer(str(options.openvino), backend="openvino", model_kwargs=graph)
    return SentenceTransformer(MODEL, model_kwargs={"dtype": options.dtype} if options.dtype else None)


arguments = argparse.ArgumentParser(description=__doc__)
arguments.add_argument("folder", type=Path)
arguments.add_argument("out", type=Path)
arguments.add_argument("--relative-margin", type=float)
arguments.add_argument("--cache", help="a folder for the vectors")
arguments.add_argument("--dtype", help="such as bfloat16")
arguments.add_argument("--openvino", type=Path, help="a folder for the int8 model; if it is missing, only that is made")
options = arguments.parse_args()
folder = options.folder
tools, queries = texts(folder / "corpus.jsonl"), texts(folder / "queries.jsonl")
if options.openvino and not options.openvino.exists():
    quantise(list(queries.values()), options.openvino)
    sys.exit()
labels = [line.split("\t") for path in sorted(folder.glob("qrels/*.tsv")) for line in path.read_text().splitlines()[1:]]
pairs = Dataset.from_list([{"anchor": queries[query], "positive": tools[tool]} for query, tool, _ in labels])
mined = mine_hard_negatives(
    pairs,
    load(options),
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
