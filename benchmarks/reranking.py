"""Score BM25 and a dense model on a sample of the test set, each with and without a cross-encoder."""

from common import MODEL, parser

import toolret_beir as tb

arguments = parser(__doc__)
arguments.add_argument("--sample", type=int, default=150)
arguments.add_argument("--top-k", type=int, default=20)
options = arguments.parse_args()

test = options.work / "test"
tb.convert(options.data / "toolret", test)
results = [
    tb.evaluate(
        test, retriever=retriever, reranker=reranker, view="compact", sample=options.sample, top_k=options.top_k
    )
    for retriever in ("bm25", MODEL)
    for reranker in (None, "cross-encoder/ms-marco-MiniLM-L6-v2")
]
print(tb.compare(results).text("markdown"))
print({result.retriever: round(100 * result.first_stage_recall, 1) for result in results})
