"""Running the two stages of an evaluation, under its protocol."""

import os
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from toolret_beir.core.errors import ToolretError
from toolret_beir.core.wording import counted
from toolret_beir.dataset.contents import Dataset
from toolret_beir.evaluation.first_stage import retrieve
from toolret_beir.evaluation.protocols import PROTOCOLS
from toolret_beir.evaluation.reranking import rerank
from toolret_beir.evaluation.runs import Run, read_run
from toolret_beir.models.embedding.embedder import Embedder, find_embedder
from toolret_beir.models.embedding.prompts import require_known_prompts
from toolret_beir.models.files import ModelFiles, choose_view, find_model
from toolret_beir.models.lengths import length_to_set, own_length
from toolret_beir.options.evaluating import EvaluateOptions
from toolret_beir.retrieval.rerankers import Reranker
from toolret_beir.retrieval.rerankers.first import FirstReranker
from toolret_beir.retrieval.rerankers.pointwise import pointwise_reranker
from toolret_beir.support.progress import log

Orders = dict[str, list[str]]


class Stages:
    def __init__(self, options: EvaluateOptions, dataset: Dataset) -> None:
        self.options, self.dataset, self.protocol = options, dataset, PROTOCOLS[options.protocol]
        self.departures: list[str] = []
        if options.protocol:
            self._note_shortcuts()
        # Found now, so that a wrong name does not wait for the first stage.
        named = options.reranker
        self.reranker = find_model(named, options.trust_remote_code) if isinstance(named, str | os.PathLike) else named

    def first(self, query_ids: list[str]) -> Run:
        options = self.options
        if options.run is not None:
            return self._saved_run(Path(options.run), query_ids)
        model = find_embedder(options.retriever, options) if options.is_dense else None
        uses_bm25 = options.hybrid or not options.is_dense
        settings = self._under_protocol(
            view=self.protocol.view,
            tokenizer=self.protocol.tokenizer if uses_bm25 else None,
            **(self._embedder_settings(model) if model else {}),
        )
        options = replace(options, **settings)
        queries = [self.protocol.first_stage_query(self.dataset.queries[i], options.instruction) for i in query_ids]
        texts = len(self.dataset.tools) + len(self.dataset.queries)
        with Embedder(model, options, texts=texts) if model else nullcontext() as embedder:
            run = retrieve(
                self.dataset,
                queries,
                options.depth,
                embedder=embedder,
                tokenizer=options.tokenizer if uses_bm25 else None,
                view=options.view,
                instruction=options.instruction,
            )
        run.settings["protocol"] = options.protocol
        return run

    def second(self, orders: Orders, reranker: ModelFiles | Reranker) -> tuple[Orders, dict[str, Any]]:
        """The new order of each query's tools, and the settings to record."""
        options, files = self.options, reranker if isinstance(reranker, ModelFiles) else None
        flag = "reranker_view" if options.reranker_view else "view"
        view = choose_view(self._under_protocol(**{flag: self.protocol.view})[flag], files, "raw")
        settings: dict[str, Any] = {"view": view, "instruction": options.instruction, "fuse": options.fuse}
        if isinstance(reranker, ModelFiles):
            settings |= {"kind": options.reranker_kind, "model": reranker.record()}
            if options.reranker_kind == "first":
                reranker = FirstReranker(reranker, options.prompt)
            else:
                length = self._under_protocol(max_length=self.protocol.reranker_length(reranker))["max_length"]
                settings["max_length"] = length_to_set(reranker, length) or own_length(reranker)
                reranker = pointwise_reranker(reranker, length)
        queries = {i: self.protocol.reranker_query(self.dataset.queries[i], options.instruction) for i in orders}
        return rerank(orders, reranker, queries, self.dataset.renderer(view), options.top_k, options.fuse), settings

    def _note_shortcuts(self) -> None:
        if self.options.sample is not None:
            self._depart("--sample")
        if self.options.reranker is not None:
            self._under_protocol(top_k=100)

    def _saved_run(self, path: Path, query_ids: list[str]) -> Run:
        run = read_run(path, self.dataset, query_ids)
        if (depth := run.settings.get("depth", self.options.depth)) < self.options.depth:
            raise ToolretError(f"{path} holds only {counted(depth, 'tool')} a query. Lower --top-k and --cutoffs.")
        if self.options.protocol not in (None, run.settings.get("protocol")):
            self._depart("--run")
        return run

    def _embedder_settings(self, model: ModelFiles) -> dict[str, Any]:
        if self.options.query_prompt is None:
            require_known_prompts(model)
        settings = self.protocol.embedder_settings(model, self.options.instruction)
        # A server cuts texts and does its arithmetic in its own way.
        return settings | dict.fromkeys(("max_length", "precision")) if self.options.endpoint else settings

    def _under_protocol(self, **wanted: Any) -> dict[str, Any]:
        """Each option's value: the user's if one was given, or else the protocol's if it has one."""
        settings = {}
        for name, value in wanted.items():
            option, given = self.options.declared()[name], getattr(self.options, name)
            settings[name] = value if given == option.parameter.default and value is not None else given
            if value not in (None, settings[name]):
                self._depart(f"--{option.key}")
        return settings

    def _depart(self, flag: str) -> None:
        if flag not in self.departures:
            self.departures.append(flag)
            log.warning("%s departs from the protocol, so this score may not compare with its figures.", flag)
