"""How each published source runs a system, so that a score compares with its figures."""

from typing import Any

from toolret_beir.core.hardware import gpus
from toolret_beir.core.progress import log
from toolret_beir.core.records import Query
from toolret_beir.models.embedding.prompts import INSTRUCTION_SLOT, model_prompts, states_a_task, with_task
from toolret_beir.models.files import ModelFiles
from toolret_beir.models.lengths import own_length, window
from toolret_beir.retrieval.options import PipelineOptions


class Protocol:
    """Ours, which changes nothing. Settings are named as the options of `evaluate` are."""

    average = "queries"
    tokenizer: str | None = None
    view: str | None = None

    def embedder_settings(self, model: ModelFiles, instruction: bool) -> dict[str, Any]:
        return {}

    def reranker_length(self, model: ModelFiles) -> int | None:
        return None

    def first_stage_query(self, query: Query, instruction: bool) -> Query:
        return query

    def reranker_query(self, query: Query, instruction: bool) -> str:
        return query.model_input(instruction)


class ToolRet(Protocol):
    """As in `toolret/eval.py` and `encode.py` of the authors' repository."""

    average, tokenizer, view = "categories", "default", "raw"

    def embedder_settings(self, model: ModelFiles, instruction: bool) -> dict[str, Any]:
        own = model_prompts(model)[0]
        is_e5 = own == "query: "
        if instruction:
            prompt = f"Instruct: {INSTRUCTION_SLOT}\n" + (own if is_e5 else "Query: ")
        else:
            prompt = own if is_e5 or states_a_task(own) else ""
        return _settings(prompt, "", min(window(model) or 2048, 2048))

    def reranker_length(self, model: ModelFiles) -> int:
        return min(window(model) or 512, 512)

    def reranker_query(self, query: Query, instruction: bool) -> str:
        return (
            f"Instruct: {query.instruction}\nQuery: {query.text}" if instruction and query.instruction else query.text
        )


class Mteb(Protocol):
    """As in its tasks `ToolRetrieval` and `ToolRetrievalInstruction`."""

    average, tokenizer, view = "tasks", "stem", "raw"
    _TASK = "Given a user query, retrieve relevant tool documentation that can solve the query"

    def embedder_settings(self, model: ModelFiles, instruction: bool) -> dict[str, Any]:
        query_prompt, document_prompt = model_prompts(model)
        return _settings(with_task(query_prompt, self._TASK), document_prompt, own_length(model))

    def reranker_length(self, model: ModelFiles) -> int | None:
        return own_length(model)

    def first_stage_query(self, query: Query, instruction: bool) -> Query:
        return Query(id=query.id, text=self.reranker_query(query, instruction))

    def reranker_query(self, query: Query, instruction: bool) -> str:
        return f"{query.text} {query.instruction}" if instruction and query.instruction else query.text


def _settings(query_prompt: str, document_prompt: str, max_length: int | None) -> dict[str, Any]:
    prompts = {"query_prompt": query_prompt, "document_prompt": document_prompt}
    # bf16 moves a score by about 0.2. On a GPU the sources use half precision too.
    return prompts | {"max_length": max_length, "precision": None if gpus() else "fp32"}


class AppliedProtocol:
    """A protocol's settings under the user's flags, which win. It notes each flag that departs from it."""

    def __init__(self, name: str | None, options: PipelineOptions) -> None:
        self.name, self.rules, self._options = name, PROTOCOLS[name], options
        self.departures: list[str] = []

    def settle(self, **wanted: Any) -> dict[str, Any]:
        """Each option's value: the user's if one was given, or else the protocol's if it has one."""
        settings = {}
        for name, value in wanted.items():
            option, given = self._options.declared()[name], self._options.flat()[name]
            settings[name] = value if given == option.parameter.default and value is not None else given
            if value not in (None, settings[name]):
                self.depart(f"--{option.key}")
        return settings

    def depart(self, flag: str) -> None:
        if flag not in self.departures:
            self.departures.append(flag)
            log.warning("%s departs from the protocol, so this score may not compare with its figures.", flag)


PROTOCOLS: dict[str | None, Protocol] = {None: Protocol(), "toolret": ToolRet(), "mteb": Mteb()}
