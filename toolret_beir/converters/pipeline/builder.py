"""From merged queries to a dataset in memory."""

from collections.abc import Iterator

from toolret_beir.converters.pipeline.kept_ids import repair_ids
from toolret_beir.converters.pipeline.merging import (
    MergedQuery,
    dialogue_links,
    merge_queries,
    merge_tools,
    replace_lone_surrogates,
)
from toolret_beir.converters.pipeline.source import Source
from toolret_beir.converters.pipeline.tool_versions import settle_versions
from toolret_beir.core.records import Hit, NegativeRow, Qrels, positives, split_precedence
from toolret_beir.core.wording import counted
from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.manifest import Manifest
from toolret_beir.dataset.splitting import assign_splits, find_leaks
from toolret_beir.support.progress import log


class DatasetBuilder:
    """The sources' tools and queries. Queries may be removed from `merged` before `dataset` is called."""

    def __init__(self, sources: list[Source], *, latest_versions: bool = False) -> None:
        self.manifest = Manifest(sources=[source.record for source in sources])
        self._count_change("renamed_ids", repair_ids(sources))
        self._count_change("older_tool_versions", settle_versions(sources, keep_latest=latest_versions))
        self.tools = merge_tools(sources)
        self.merged: dict[str, MergedQuery] = merge_queries(sources)

    def texts(self) -> dict[str, str]:
        return {query_id: entry.text for query_id, entry in self.merged.items()}

    def dataset(self, shares: dict[str, float]) -> Dataset:
        settled = {query_id: split for query_id, entry in self.merged.items() if (split := entry.given_split())}
        assigned = assign_splits(self.texts(), settled, shares, dialogue_links(self.merged))
        qrels: dict[str, Qrels] = {}
        for query_id, entry in self.merged.items():
            for split, grades in entry.take_labels(settled.get(query_id) or assigned[query_id]).items():
                qrels.setdefault(split, {})[query_id] = grades
        queries = {query_id: entry.query(query_id) for query_id, entry in self.merged.items()}
        if changed := replace_lone_surrogates([*self.tools.values(), *queries.values()]):
            log.warning(
                "Replaced lone surrogates with U+FFFD in %s: UTF-8 cannot hold them.", counted(changed, "record")
            )
            self._count_change("lone_surrogates", changed)
        ordered = {split: qrels[split] for split in sorted(qrels, key=split_precedence)}
        dataset = Dataset(self.tools, queries, ordered, self.manifest)
        if settled and (leaks := find_leaks(dataset)):
            self.manifest.leaks = len(leaks)
            log.warning(
                "The sources' own splits leak: %s a copy or near copy in an earlier split, "
                "such as %s and %s. They were kept.",
                counted(len(leaks), "held-out query has|held-out queries have"),
                *map(dataset.name_of, next(iter(leaks.items()))),
            )
        return dataset

    def given_negatives(self, qrels: Qrels) -> Iterator[NegativeRow]:
        for query_id, grades in qrels.items():
            if query_id in self.merged and (given := self.merged[query_id].given_negatives()):
                labelled = positives(grades)
                negatives = [tool_id for tool_id in given if tool_id not in labelled]
                self._count_change("given_negatives_that_were_positives", len(given) - len(negatives))
                yield NegativeRow(query_id, list(map(Hit, labelled)), list(map(Hit, negatives)))

    def _count_change(self, change: str, count: int) -> None:
        if count:
            self.manifest.changes[change] = self.manifest.changes.get(change, 0) + count
