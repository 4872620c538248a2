"""The catalogues that `labels/` covers, as dataset folders, and their labels."""

import csv
import json
import shutil
import sys
from collections import defaultdict

from common import HERE, MIX, measure

import toolret_beir as tb
from toolret_beir.core.files import write_jsonl
from toolret_beir.core.ids import query_id

LABELS = HERE / "labels"
SOURCES = {
    "mix": MIX,
    "docker": ["catalogues/docker"],
    "mcp-servers": ["own/mcp_servers.json"],
    "spotify": ["specs/spotify.json"],
    "openapi": ["specs/petstore.yaml", "specs/alertmanager.yaml"],
}


def converted(name, data, work):
    folder = work / "catalogues" / name
    if not folder.exists():
        sources = [data / source for source in SOURCES.get(name, [name if (data / name).is_dir() else f"suite/{name}"])]
        requests = LABELS / "requests" / f"{name}.jsonl"
        tb.convert(_with_requests(sources, requests, work / "sources" / name) if requests.exists() else sources, folder)
    return folder


def _with_requests(sources, requests, folder):
    """A BEIR folder of a catalogue that comes with no queries, and of the model-written ones for it."""
    tb.convert(sources, folder / "tools")
    rows = [json.loads(line) for line in requests.read_text("utf-8").splitlines()]
    beir = folder / requests.stem
    write_jsonl(beir / "queries.jsonl", ({"_id": query_id(row["query"]), "text": row["query"]} for row in rows))
    shutil.copy(folder / "tools" / "corpus.jsonl", beir)
    labels = (f"{query_id(row['query'])}\t{tool}\t1\n" for row in rows for tool in row["tools"])
    (beir / "qrels").mkdir(exist_ok=True)
    (beir / "qrels" / "test.tsv").write_text("query-id\tcorpus-id\tscore\n" + "".join(labels))
    return beir


def mined_mix(data, work):
    """The training mix without the test set's queries, and with our negatives."""
    if not (mix := work / "mix").exists():
        tb.convert([data / name for name in MIX], mix, exclude=converted("toolret", data, work))
    if not (mix / "negatives" / "mined").exists():
        tb.mine_negatives(mix, split="train")
    return mix


def peer_negatives(folder, flags=()):
    """What sentence-transformers mines: tool ids by query. The file that an earlier run left is kept."""
    found, cache = folder.with_name(f"{folder.name}-peer{''.join(flags)}.json"), folder.with_name("peer-vectors")
    if not found.exists():
        measure(sys.executable, HERE / "peer_miner.py", folder, found, "--cache", cache, *flags)
    return json.loads(found.read_text())


def evaluated(folder, out, **settings):
    """The file of the folder's nDCG@10 in the compact view. One that an earlier run left is kept."""
    if not out.exists():
        tb.evaluate(folder, view="compact", cutoffs=[10], out=out, **settings)
    return out


def read_labels(path):
    """For each query, whether each labelled candidate `serves` it, is `unsure`, or is a `no`."""
    labels = defaultdict(dict)
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            labels[row["query-id"]][row["corpus-id"]] = row["label"]
    return dict(labels)
