"""The `export` function: stored negatives in the shapes that trainers read."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mode
from typing import Any

from toolret_beir.core.errors import ToolretError, UsageError, check_at_least, check_choice
from toolret_beir.core.records import Hit, NegativeRow, Query
from toolret_beir.dataset.checks import read_own_folder
from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.storage import check_not_a_dataset_file, choose_set, read_negatives
from toolret_beir.dataset.views import VIEWS
from toolret_beir.support.files import StrPath, replacing, write_jsonl
from toolret_beir.support.parquet import write_parquet
from toolret_beir.support.progress import counting, log, track

Fields = dict[str, Any]


@dataclass(frozen=True)
class ExportResult:
    out: str
    format: str
    split: str
    set: str
    rows: int
    queries: int
    left_out: list[str]
    """Queries with too few negatives for the format."""


@dataclass
class Rows:
    """Lays out one query's hits. Column order matters to sentence-transformers, and any extra column is model input."""

    dataset: Dataset
    text: Callable[[str], str]
    width: int
    """The most negatives that a row takes. An n-tuple needs exactly so many."""
    instruction: bool = False
    score_field: str | None = None
    left_out: list[str] = field(default_factory=list)

    def of(self, format: str, stored: Iterable[NegativeRow]) -> Iterator[Fields]:
        for row in stored:
            if len(row.negatives) < (self.width if format == "n-tuple" else 1) or not row.positives:
                self.left_out.append(row.query_id)
            else:
                yield from FORMATS[format](
                    self, self.dataset.queries[row.query_id], row.positives, row.negatives[: self.width]
                )

    def flagembedding(self, query: Query, positives: list[Hit], negatives: list[Hit]) -> Iterator[Fields]:
        row: Fields = {"query": query.text, "pos": self._texts(positives), "neg": self._texts(negatives)}
        row |= self._scores("pos_scores", positives) | self._scores("neg_scores", negatives)
        # FlagEmbedding puts `prompt` straight before the query.
        yield row | ({"prompt": query.instruction and query.instruction + " "} if self.instruction else {})

    def triplet(self, query: Query, positives: list[Hit], negatives: list[Hit]) -> Iterator[Fields]:
        for hits in ([positive, negative] for positive in positives for negative in negatives):
            yield self._columns(query, ["positive", "negative"], hits)

    def n_tuple(self, query: Query, positives: list[Hit], negatives: list[Hit]) -> Iterator[Fields]:
        names = ["positive", *(f"negative_{number + 1}" for number in range(len(negatives)))]
        return (self._columns(query, names, [positive, *negatives]) for positive in positives)

    def labeled_pair(self, query: Query, positives: list[Hit], negatives: list[Hit]) -> Iterator[Fields]:
        for place, hit in enumerate([*positives, *negatives]):
            target = (
                {"score": getattr(hit, self.score_field)}
                if self.score_field
                else {"label": int(place < len(positives))}
            )
            yield {"anchor": query.model_input(self.instruction), "document": self.text(hit.tool_id)} | target

    def labeled_list(self, query: Query, positives: list[Hit], negatives: list[Hit]) -> Iterator[Fields]:
        target = self._scores("scores", [*positives, *negatives]) or {
            "labels": [1] * len(positives) + [0] * len(negatives)
        }
        yield {
            "anchor": query.model_input(self.instruction),
            "documents": self._texts([*positives, *negatives]),
        } | target

    def tevatron(self, query: Query, positives: list[Hit], negatives: list[Hit]) -> Iterator[Fields]:
        def passage(hit: Hit) -> Fields:
            title = self.dataset.tools[hit.tool_id].title
            text = self.text(hit.tool_id)[len(title) + bool(title) :]
            score = {"score": getattr(hit, self.score_field)} if self.score_field else {}
            return {"docid": hit.tool_id, "title": title, "text": text} | score

        passages = {
            "positive_passages": list(map(passage, positives)),
            "negative_passages": list(map(passage, negatives)),
        }
        yield {"query_id": query.id, "query": query.model_input(self.instruction)} | passages

    def swift(self, query: Query, positives: list[Hit], negatives: list[Hit]) -> Iterator[Fields]:
        def said(text: str) -> list[Fields]:
            return [{"role": "user", "content": text}]

        negative_messages = [said(text) for text in self._texts(negatives)]
        for text in self._texts(positives):
            yield {
                "messages": said(query.model_input(self.instruction)),
                "positive_messages": [said(text)],
                "negative_messages": negative_messages,
            }

    def _columns(self, query: Query, names: list[str], hits: list[Hit]) -> Fields:
        texts = dict(zip(names, self._texts(hits), strict=True))
        return {"anchor": query.model_input(self.instruction)} | texts | self._scores("scores", hits)

    def _texts(self, hits: list[Hit]) -> list[str]:
        return [self.text(hit.tool_id) for hit in hits]

    def _scores(self, column: str, hits: list[Hit]) -> Fields:
        return {column: [getattr(hit, self.score_field) for hit in hits]} if self.score_field else {}


FORMATS: dict[str, Callable[[Rows, Query, list[Hit], list[Hit]], Iterator[Fields]]] = {
    "flagembedding": Rows.flagembedding,
    "triplet": Rows.triplet,
    "n-tuple": Rows.n_tuple,
    "labeled-pair": Rows.labeled_pair,
    "labeled-list": Rows.labeled_list,
    "tevatron": Rows.tevatron,
    "swift": Rows.swift,
}


def usual_width(dataset: Dataset, name: str) -> int:
    """The number of negatives that most of a set's queries have, in any split."""
    splits = dataset.manifest.negatives[name].splits
    return max(1, mode([len(row.negatives) for split in splits for row in read_negatives(dataset, name, split)] or [1]))


def export(
    directory: StrPath,
    out: StrPath,
    *,
    format: str,
    split: str | None = None,
    set: str | None = None,
    view: str = "raw",
    scores: bool = False,
    instruction: bool = False,
    num_negatives: int | None = None,
) -> ExportResult:
    """Write a split's queries, positives and stored negatives to a `.jsonl` or `.parquet` file. No model is loaded.

    `split` defaults to `train`, or to the only split. `scores` are the cross-encoder's if one was used.
    """
    out = Path(out)
    check_export_options(locals())
    dataset = read_own_folder(directory)
    check_not_a_dataset_file(out)
    split = dataset.default_split(split, "train")
    name = choose_set(dataset, set)
    stored = read_negatives(dataset, name, split)
    assert name is not None  # Or reading would have failed.
    settings = dataset.manifest.negatives[name].settings
    if instruction:
        dataset.require_instructions(dataset.qrels[split])
    if scores and not settings:
        raise UsageError(f"The negatives {name!r} came with the source, and have no scores. Leave out --scores.")

    width = num_negatives or (usual_width(dataset, name) if format == "n-tuple" else 2**62)
    score_field = ("teacher_score" if settings.get("cross_encoder") else "score") if scores else None
    rows = Rows(dataset, dataset.renderer(view), width, instruction, score_field)
    queries = dataset.manifest.negatives[name].splits[split]
    with replacing(out) as partial, track("Exporting", queries) as advance:
        laid_out = rows.of(format, counting(stored, advance))
        written = (write_parquet if out.suffix == ".parquet" else write_jsonl)(partial, laid_out)
        if not written:
            raise ToolretError(f"No query of {split} has enough negatives. Lower --num-negatives, or mine again.")
    if rows.left_out:
        log.warning(
            "Left out %d queries with too few negatives for %s, such as %s.",
            len(rows.left_out),
            format,
            rows.left_out[0],
        )
    return ExportResult(str(out), format, split, name, written, queries - len(rows.left_out), rows.left_out)


def check_export_options(options: dict[str, Any]) -> None:
    check_choice("--format", options["format"], FORMATS)
    check_choice("--view", options["view"], VIEWS)
    check_at_least("--num-negatives", options["num_negatives"], 1)
    if Path(options["out"]).suffix not in (".jsonl", ".json", ".parquet"):
        raise UsageError(f"--out must end in .jsonl or .parquet, which sets the file type; {options['out']} does not.")
    if options["scores"] and options["format"] == "swift":
        raise UsageError("The swift format has no place for scores. Leave out --scores.")
