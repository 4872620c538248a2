"""The catalogues that `labels/` covers, as dataset folders, and their labels."""

import csv
from collections import defaultdict

from common import HERE, MIX

import toolret_beir as tb

LABELS = HERE / "labels"


def converted(name, data, work):
    folder = work / "catalogues" / name
    if not folder.exists():
        sources = MIX if name == "mix" else [name if (data / name).is_dir() else f"suite/{name}"]
        tb.convert([data / source for source in sources], folder)
    return folder


def mined_mix(data, work):
    """The training mix without the test set's queries, and with our negatives."""
    if not (mix := work / "mix").exists():
        tb.convert([data / name for name in MIX], mix, exclude=converted("toolret", data, work))
    if not (mix / "negatives" / "mined").exists():
        tb.mine_negatives(mix, split="train")
    return mix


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
