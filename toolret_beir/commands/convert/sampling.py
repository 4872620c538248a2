"""Picking a diverse subset of queries: one from each cluster of their embeddings, as ToolRet did."""

from collections.abc import Mapping

import numpy as np

from toolret_beir.commands.convert.options import ConvertOptions
from toolret_beir.converters.formats.rows import Skip
from toolret_beir.core.files import StrPath
from toolret_beir.core.literals import encodable
from toolret_beir.core.progress import log
from toolret_beir.core.records import Query, Request
from toolret_beir.models.embedding.choosing import choose_embedder
from toolret_beir.models.embedding.embedder import Embedder
from toolret_beir.models.embedding.vectors import Vectors
from toolret_beir.models.legibility import Illegible
from toolret_beir.models.options import ModelOptions
from toolret_beir.retrieval.neighbours import centroids, nearest


def diverse_sample(vectors: Vectors, size: int) -> list[int]:
    """The positions of exactly `size` vectors, where there are more than that."""
    log.info("Clustering %s queries", f"{len(vectors):,}")
    closeness, clusters = (column[:, 0] for column in nearest(vectors, centroids(vectors, size), 1))
    central_first = np.argsort(-closeness, kind="stable")
    chosen = central_first[np.unique(clusters[central_first], return_index=True)[1]]
    # Empty clusters leave places, which go to the queries that are worst represented.
    spare = central_first[~np.isin(central_first, chosen)][::-1]
    return sorted([*chosen.tolist(), *spare[: size - len(chosen)].tolist()])


def not_sampled(
    requests: Mapping[str, Request], size: int, model: StrPath | None, options: ConvertOptions
) -> dict[str, Skip]:
    if size >= len(requests):
        log.warning("--sample %d keeps every query: the sources give only %d.", size, len(requests))
        return {}
    queries = [Query(id=query_id, text=encodable(requests[query_id].text)) for query_id in sorted(requests)]
    running = ModelOptions(cache_dir=options.selection.cache_dir, server=options.selection.server)
    found = choose_embedder(model, running, [], queries)
    Illegible.to(found, [], queries).report("--sample-model")
    with Embedder(found, running, texts=len(queries)) as embedder:
        kept = set(diverse_sample(embedder.embed_queries(queries), size))
    skip = Skip("not_sampled", f"it is not among the {size} queries of --sample")
    return {query.id: skip for position, query in enumerate(queries) if position not in kept}
