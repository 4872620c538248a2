"""Train all-MiniLM-L6-v2 on the training mix with each kind of negatives, and score the models.

Every arm has the same queries, text, steps and seeds. Scores on the dev split and on BFCL are for making choices;
the test set is scored only with --test. Finished runs are kept in --work, so the script can be stopped and extended.
"""

import json
import logging
import statistics
import subprocess
import sys

from common import HERE, MIX, MODEL, parser

import toolret_beir as tb
from toolret_beir.core.records import Hit, NegativeRow
from toolret_beir.dataset.checks import read_own_folder
from toolret_beir.dataset.manifest import MANIFEST, SetRecord
from toolret_beir.dataset.storage import negatives_path
from toolret_beir.support.files import write_json, write_jsonl

MINED_ARMS = {
    "ours": {},
    "hybrid": {"candidates": "hybrid"},
    "random_pool": {"sampling": "random"},
    "margin": {"relative_margin": 0.05},
    "no_filter": {"twins": False},
    "second_round": {},
}
ARMS = ["untrained", "no_negatives", "peer", *MINED_ARMS]

arguments = parser(__doc__)
arguments.add_argument("--arms", nargs="+", choices=ARMS, default=ARMS[:4])
arguments.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
arguments.add_argument("--learning-rate", type=float)
arguments.add_argument("--freeze", type=float)
arguments.add_argument("--test", action="store_true")
options = arguments.parse_args()
logging.basicConfig(level=logging.WARNING)

work = options.work
mix, test, bfcl = work / "mix", work / "test", work / "bfcl"
if not mix.exists():
    tb.convert(options.data / "toolret", test)
    tb.convert(options.data / "bfcl", bfcl, splits="test=1")
    tb.convert([options.data / name for name in MIX], mix, exclude=test)


def store_peer_negatives():
    found = work / "peer-negatives.json"
    if not found.exists():
        subprocess.run([sys.executable, HERE / "peer_miner.py", mix, found], check=True)
    negatives, dataset = json.loads(found.read_text()), read_own_folder(mix)
    rows = [
        NegativeRow(query, list(map(Hit, grades)), list(map(Hit, negatives.get(query, []))))
        for query, grades in dataset.qrels["train"].items()
    ]
    write_jsonl(negatives_path(mix, "peer", "train"), rows)
    dataset.manifest.negatives["peer"] = SetRecord(fingerprint=dataset.fingerprint(), splits={"train": len(rows)})
    write_json(mix / MANIFEST, dataset.manifest)


def run_name(arm, seed):
    return "-".join(map(str, (arm, seed, options.learning_rate, options.freeze)))


def trained(arm, seed):
    if arm == "untrained":
        return MODEL
    out = work / "models" / run_name(arm, seed)
    if not out.exists():
        if arm == "peer":
            store_peer_negatives()
        elif arm in MINED_ARMS:
            miner = trained("ours", seed) if arm == "second_round" else MODEL
            tb.mine_negatives(mix, split="train", set=arm, model=miner, **MINED_ARMS[arm])
        negatives = {"num_negatives": 0} if arm == "no_negatives" else {"set": arm}
        tb.train(mix, out, seed=seed, learning_rate=options.learning_rate, freeze=options.freeze, **negatives)
    return out


def scored(arm, seed, folder, split):
    path = work / "scores" / f"{run_name(arm, seed)}-{folder.name}.json"
    if not path.exists():
        tb.evaluate(folder, split=split, retriever=trained(arm, seed), view="compact", cutoffs=[10], out=path)
    return json.loads(path.read_text())


def seen_queries():
    """The test queries with a gold tool whose record is also in the training corpus."""
    shared = tb.inspect(test, against=mix).against.tool_ids
    return {query for query, grades in tb.load(test).qrels.items() if not set(shared).isdisjoint(grades)}


def scores(arm, seed, seen):
    row = {
        "dev": scored(arm, seed, mix, "dev")["metrics"]["ndcg@10"],
        "BFCL": scored(arm, seed, bfcl, "test")["metrics"]["ndcg@10"],
    }
    if options.test:
        result = scored(arm, seed, test, "test")
        row["test, over tasks"] = result["task_mean"]["ndcg@10"]
        row |= {task: metrics["ndcg@10"] for task, metrics in result["tasks"].items()}
        by_query = dict(zip(result["per_query"]["ids"], result["per_query"]["scores"]["ndcg@10"], strict=True))
        row[f"seen ({len(seen)})"] = statistics.mean(by_query[query] for query in seen)
        row[f"unseen ({len(by_query) - len(seen)})"] = statistics.mean(
            by_query[query] for query in by_query.keys() - seen
        )
    return row


def spread(values):
    deviation = f" ± {100 * statistics.stdev(values):.1f}" if len(values) > 1 else ""
    return f"{100 * statistics.mean(values):.1f}{deviation}"


seen = seen_queries() if options.test else set()
for number, arm in enumerate(options.arms):
    rows = [scores(arm, seed, seen) for seed in ([0] if arm == "untrained" else options.seeds)]
    if number == 0:
        print(f"| Arm | Seeds | {' | '.join(rows[0])} |\n|---|--:|{'--:|' * len(rows[0])}")
    print(
        f"| {arm} | {len(rows)} | {' | '.join(spread([row[name] for row in rows]) for name in rows[0])} |", flush=True
    )
