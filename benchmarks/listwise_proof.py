"""Train a listwise reranker on the training mix, and score it and its base over BM25's top 20 for the dev split.

The mix is the one that training_proof.py keeps in --work, and so is the trained model.
"""

import random
from functools import cache

from catalogues import evaluated, mined_mix
from common import parser, processor

import toolret_beir as tb
from toolret_beir.models.files import find_model
from toolret_beir.retrieval.rerankers.first import FirstReranker

BASE = "HuggingFaceTB/SmolLM2-135M-Instruct"

arguments = parser(__doc__)
arguments.add_argument("--limit", type=int, default=2000, help="how many queries to learn from")
options = arguments.parse_args()
mix, out = mined_mix(options.data, options.work), options.work / "models" / f"first-{options.limit}"


class Remembering:
    """So that fusion does not cost a second pass."""

    def __init__(self, reranker):
        self.scores = cache(reranker.score)

    def score(self, query, documents):
        return self.scores(query, tuple(documents))


class Shuffling:
    """So that copying BM25's order earns nothing."""

    def __init__(self, reranker):
        self.reranker = reranker

    def score(self, query, documents):
        order = random.Random(query).sample(range(len(documents)), len(documents))
        scores = self.reranker.score(query, [documents[place] for place in order])
        return [score for _, score in sorted(zip(order, scores, strict=True))]


def scored(name, **settings):
    return evaluated(
        mix,
        options.work / "scores" / f"{out.name}-{name}.json",
        split="dev",
        retriever="bm25",
        tokenizer="default",
        top_k=20,
        **settings,
    )


if not out.exists():
    tb.train(mix, out, kind="first", model=BASE, limit=options.limit, dev_sample=1, keep_best=False)
trained = FirstReranker(find_model(out))
untrained = FirstReranker(find_model(BASE), trained.prompt, trained.limit + 1)
in_order, shuffled = [scored("bm25")], []
for name, model in {"trained": trained, "untrained": untrained}.items():
    reranker = Remembering(model)
    in_order += [scored(name, reranker=reranker), scored(f"{name}-fused", reranker=reranker, fuse=True)]
    shuffled.append(scored(f"{name}-shuffled", reranker=Shuffling(model), sample=50))
print(processor(), tb.compare(in_order).text(), tb.compare(shuffled).text(), sep="\n\n")
