"""Setting up the two stages of a search from their options. `evaluate` and `Retriever` both do it here."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any

from toolret_beir.core.progress import log
from toolret_beir.core.records import Query, positives, seeded_sample
from toolret_beir.core.wording import counted
from toolret_beir.dataset.contents import Dataset
from toolret_beir.models.embedding.embedder import Embedder, find_embedder
from toolret_beir.models.embedding.prompts import require_known_prompts
from toolret_beir.models.files import ModelFiles, choose_view, find_model
from toolret_beir.models.lengths import length_to_set, own_length
from toolret_beir.retrieval.first_stage import USUAL_BM25_WEIGHT, FirstStage
from toolret_beir.retrieval.options import StageOptions
from toolret_beir.retrieval.protocols import PROTOCOLS
from toolret_beir.retrieval.rerankers.first import FirstReranker, listwise_note, listwise_prompt
from toolret_beir.retrieval.rerankers.pointwise import pointwise_reranker
from toolret_beir.retrieval.runs import Run
from toolret_beir.retrieval.second_stage import USUAL_RERANKER_WEIGHT, SecondStage

_DEV_QUERIES = 200


class Stages:
    def __init__(
        self,
        options: StageOptions,
        dataset: Dataset,
        *,
        protocol: str | None = None,
        instruction: bool = False,
        to_score: Collection[str] = (),
    ) -> None:
        """The queries in `to_score` have no say in a fusion's weight."""
        self.options, self.dataset, self.instruction = options, dataset, instruction
        self.protocol = PROTOCOLS[protocol]
        self.departures: list[str] = []
        # Found now, so that a wrong name does not wait for the first stage.
        named = options.reranker
        self.reranker = find_model(named, options.trust_remote_code) if isinstance(named, str | os.PathLike) else named
        self.embedder = find_embedder(options.retriever, options) if options.is_dense else None
        self.models = [model for model in (self.embedder, self.reranker) if isinstance(model, ModelFiles)]
        dev = dataset.qrels.get(dataset.dev_split or "", {}) if len(dataset.qrels) > 1 else {}
        usable = [i for i, grades in dev.items() if positives(grades) and i in dataset.queries and i not in to_score]
        usable = [i for i in usable if not any(model.has_learned(dataset.queries[i].text) for model in self.models)]
        self._dev = {query_id: dev[query_id] for query_id in seeded_sample(usable, _DEV_QUERIES, seed=0)}
        self._dev_run: Run | None = None

    @property
    def reranker_name(self) -> str:
        return self.reranker.name if isinstance(self.reranker, ModelFiles) else type(self.reranker).__name__

    @contextmanager
    def first(self, *, load_now: bool = False) -> Iterator[FirstStage]:
        options, model = self.options, self.embedder
        uses_bm25 = options.hybrid or not options.is_dense
        settings = self.under_protocol(
            view=self.protocol.view,
            tokenizer=self.protocol.tokenizer if uses_bm25 else None,
            **(self._embedder_settings(model) if model else {}),
        )
        options = replace(options, **settings)
        tokenizer = options.tokenizer or ("stem" if options.hybrid else "default")
        # The size decides the precision. Queries do not count, so that a bare list of the tools ranks alike.
        with Embedder(model, options, texts=len(self.dataset.tools)) if model else nullcontext() as embedder:
            if embedder and load_now:
                embedder.load()
            stage = FirstStage(self.dataset, embedder, tokenizer if uses_bm25 else None, options.view)
            self._tune(stage)
            yield stage

    def second(self) -> SecondStage | None:
        """After `first`, or its weight cannot be chosen on the dev split."""
        options, reranker = self.options, self.reranker
        if reranker is None:
            return None
        files = reranker if isinstance(reranker, ModelFiles) else None
        flag = "reranker_view" if options.reranker_view else "view"
        view = choose_view(self.under_protocol(**{flag: self.protocol.view})[flag], files, "raw")
        settings: dict[str, Any] = {"view": view, "instruction": self.instruction, "fuse": options.fuse}
        if isinstance(reranker, ModelFiles):
            kind = "first" if listwise_note(reranker) else options.reranker_kind
            settings |= {"kind": kind, "model": reranker.record()}
            if kind == "first":
                reranker = FirstReranker(reranker, listwise_prompt(reranker, options.prompt))
                settings["max_length"] = reranker.limit + 1
            else:
                length = self.under_protocol(max_length=self.protocol.reranker_length(reranker))["max_length"]
                settings["max_length"] = length_to_set(reranker, length) or own_length(reranker)
                reranker = pointwise_reranker(reranker, length)
        stage = SecondStage(reranker, self.dataset.renderer(view), options.top_k, options.fuse, settings)
        if options.fuse:
            stage.weight = self._reranker_weight(stage)
            settings |= {"fusion": options.fusion, "weight": stage.weight}
        return stage

    def first_stage_queries(self, query_ids: Collection[str]) -> list[Query]:
        return [self.protocol.first_stage_query(self.dataset.queries[i], self.instruction) for i in query_ids]

    def reranker_queries(self, query_ids: Collection[str]) -> dict[str, str]:
        return {i: self.protocol.reranker_query(self.dataset.queries[i], self.instruction) for i in query_ids}

    def under_protocol(self, **wanted: Any) -> dict[str, Any]:
        """Each option's value: the user's if one was given, or else the protocol's if it has one."""
        settings = {}
        for name, value in wanted.items():
            option, given = self.options.declared()[name], getattr(self.options, name)
            settings[name] = value if given == option.parameter.default and value is not None else given
            if value not in (None, settings[name]):
                self.depart(f"--{option.key}")
        return settings

    def depart(self, flag: str) -> None:
        if flag not in self.departures:
            self.departures.append(flag)
            log.warning("%s departs from the protocol, so this score may not compare with its figures.", flag)

    def _tune(self, stage: FirstStage) -> None:
        """Set BM25's weight, and search for the dev queries if the reranker's will be chosen on them."""
        options, dev = self.options, self.first_stage_queries(self._dev)
        if options.fusion == "rank":
            return
        stage.weight = options.bm25_weight
        if options.hybrid and stage.weight is None:
            stage.weight = USUAL_BM25_WEIGHT
            if dev:
                stage.weight = self._chosen("--bm25-weight", stage.best_weight(dev, self._dev, self.instruction))
        if dev and options.fuse and options.reranker_weight is None:
            self._dev_run = stage.run(dev, max(options.top_k, 10), self.instruction)

    def _reranker_weight(self, stage: SecondStage) -> float | None:
        if self.options.fusion == "rank" or self.options.reranker_weight is not None:
            return self.options.reranker_weight
        if self._dev_run is None:
            return USUAL_RERANKER_WEIGHT
        weight = stage.best_weight(self._dev_run, self.reranker_queries(self._dev), self._dev)
        return self._chosen("--reranker-weight", weight)

    def _chosen(self, flag: str, weight: float) -> float:
        log.info("Chose %s %g on %s. Pass it to skip that step.", flag, weight, counted(len(self._dev), "dev query"))
        return weight

    def _embedder_settings(self, model: ModelFiles) -> dict[str, Any]:
        if self.options.query_prompt is None:
            require_known_prompts(model)
        settings = self.protocol.embedder_settings(model, self.instruction)
        # A server cuts texts and does its arithmetic in its own way.
        return settings | dict.fromkeys(("max_length", "precision")) if self.options.endpoint else settings
