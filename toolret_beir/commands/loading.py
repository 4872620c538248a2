"""The `load` and `mteb_task` functions: a dataset in the shapes that other libraries use."""

import re
from typing import Any, NamedTuple

import msgspec

from toolret_beir.converters.opening import open_dataset
from toolret_beir.core.errors import check_choice, require_extra
from toolret_beir.core.files import StrPath, digest, portable_name
from toolret_beir.core.progress import log
from toolret_beir.core.records import NegativeRow
from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.storage import choose_set, read_negatives
from toolret_beir.dataset.views import as_recorded, check_view, render, view_record

_FORMATS = ("beir", "datasets", "pandas")


class Loaded(NamedTuple):
    corpus: Any
    """Every tool's `title` and `text`."""
    queries: Any
    """The text of the split's queries."""
    qrels: Any
    """For each of them, its tools' grades."""
    negatives: Any
    """Each query's hard negatives. Empty if the split has none."""


def load(
    path_or_repo: StrPath,
    split: str | None = None,
    revision: str | None = None,
    *,
    format: str = "beir",
    set: str | None = None,
    view: str = "raw",
    instruction: bool = False,
) -> Loaded:
    """The corpus, and one split's queries, labels and negatives, from a folder or a Hub repo.

    Args:
        path_or_repo: A BEIR folder, `USER/NAME` or `hf://datasets/USER/NAME`.
        split: The split to load. Default: test, or the only one.
        revision: The Hub repo's branch, tag or commit.
        format: `beir` for dicts by id, with lists of ids as negatives; `datasets` or `pandas` for the Hub's columns.
        set: The set of negatives. Default: mined, or the only one.
        view: How tools are written. One of: raw, repr, compact.
        instruction: Put each query's instruction before it.

    Returns:
        A named tuple of `corpus`, `queries`, `qrels` and `negatives`.

    Raises:
        UsageError: An option is wrong, or the dataset has no such split or set.
        ToolretError: The dataset cannot be fetched or read.
    """
    check_choice("format", format, _FORMATS)
    check_view(view, "view")
    dataset = open_dataset(path_or_repo, revision, with_negatives=True)
    split = dataset.default_split(split)
    view = as_recorded(view, dataset.manifest.view_of(set or dataset.manifest.default_set))
    corpus, queries, qrels = _beir_dicts(dataset, split, view, instruction)
    rows = _negatives(dataset, split, set)
    if format == "beir":
        return Loaded(corpus, queries, qrels, {row.query_id: [hit.tool_id for hit in row.negatives] for row in rows})

    tables: dict[tuple[str, ...], list[Any]] = {
        ("_id", "title", "text"): [(tool_id, *fields.values()) for tool_id, fields in corpus.items()],
        ("_id", "text"): list(queries.items()),
        ("query-id", "corpus-id", "score"): [(q, *label) for q, grades in qrels.items() for label in grades.items()],
        ("query-id", "positives", "negatives", "suspects"): [tuple(msgspec.to_builtins(row).values()) for row in rows],
    }
    columns = ({name: [row[at] for row in table] for at, name in enumerate(names)} for names, table in tables.items())
    if format == "pandas":
        import pandas as pd

        return Loaded(*map(pd.DataFrame, columns))
    import datasets
    import pyarrow as pa

    # Left to make a fingerprint itself, `datasets` would import torch.
    in_memory = ((datasets.table.InMemoryTable(pa.table(table)), digest(table)) for table in columns)
    return Loaded(*(datasets.Dataset(table, fingerprint=fingerprint) for table, fingerprint in in_memory))


def mteb_task(
    path_or_repo: StrPath,
    split: str | None = None,
    revision: str | None = None,
    *,
    instruction: bool = False,
    view: str = "raw",
    language: str = "eng-Latn",
) -> Any:
    """Make a retrieval task of a dataset, for `mteb.evaluate`.

    Args:
        path_or_repo: A BEIR folder, `USER/NAME` or `hf://datasets/USER/NAME`.
        split: The split to score. Default: test, or the only one.
        revision: The Hub repo's branch, tag or commit.
        instruction: Put each query's instruction before it.
        view: How tools are written. One of: raw, repr, compact.
        language: The queries' language, as MTEB spells it.

    Returns:
        An MTEB task, whose name changes whenever the data does.

    Raises:
        UsageError: An option is wrong, or the dataset has no such split.
        ToolretError: The `mteb` extra is missing, or the dataset cannot be fetched or read.
    """
    check_view(view, "view")
    require_extra("mteb", "mteb")
    dataset = open_dataset(path_or_repo, revision)
    chosen = dataset.default_split(split)
    corpus, queries, qrels = _beir_dicts(dataset, chosen, view, instruction)

    import datasets
    from mteb import TaskMetadata
    from mteb.abstasks.retrieval import AbsTaskRetrieval

    # MTEB caches results under a task's name, so the name must change whenever the data does.
    version = digest(dataset.fingerprint(instructions=instruction), *filter(None, view_record(view)))[:8]
    name = re.sub(r"\W+", "_", portable_name(path_or_repo)) + ("_instructed" if instruction else "")

    class ToolRetrieval(AbsTaskRetrieval):  # type: ignore[misc]
        metadata = TaskMetadata(
            name=f"{name}_{version}",
            description="Find the tools that a request needs.",
            dataset={"path": portable_name(path_or_repo), "revision": revision or version},
            type="Retrieval",
            eval_splits=[chosen],
            eval_langs=[language],
            main_score="ndcg_at_10",
        )

        def load_data(self, *_: Any, **__: Any) -> None:
            data = {
                "corpus": datasets.Dataset.from_list([{"id": tool_id} | fields for tool_id, fields in corpus.items()]),
                "queries": datasets.Dataset.from_dict({"id": list(queries), "text": list(queries.values())}),
                "relevant_docs": qrels,
                "top_ranked": None,
            }
            self.dataset = {"default": {chosen: data}}
            self.data_loaded = True

    return ToolRetrieval()


def _beir_dicts(dataset: Dataset, split: str, view: str, instruction: bool) -> tuple[dict[str, Any], ...]:
    qrels = dataset.split(split) if dataset.qrels else {}
    dataset.require_queries(qrels)
    if instruction:
        dataset.require_instructions(qrels)
    corpus = {tool.id: {"title": tool.title, "text": render(tool.text, view)} for tool in dataset.tools.values()}
    queries = {query_id: dataset.queries[query_id].model_input(instruction) for query_id in qrels}
    return corpus, queries, {query_id: dict(grades) for query_id, grades in qrels.items()}


def _negatives(dataset: Dataset, split: str, requested: str | None) -> list[NegativeRow]:
    if requested is None and dataset.manifest.default_set in dataset.stale_sets():
        log.warning("The negatives of %s are stale, so none are returned. Run mine-negatives again.", dataset.folder)
        return []
    name = choose_set(dataset, requested)
    if requested is None and (name is None or split not in dataset.manifest.negatives[name].splits):
        return []
    return list(read_negatives(dataset, name, split))
