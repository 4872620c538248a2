"""How each published source runs a system, so that a score compares with its figures."""

from typing import Any

from toolret_beir.core.records import Query
from toolret_beir.models.embedding.prompts import INSTRUCTION_SLOT, model_prompts, states_a_task, with_task
from toolret_beir.models.files import ModelFiles
from toolret_beir.models.lengths import own_length, window


class Protocol:
    """Ours, which changes nothing. Settings are named as the options of `evaluate` are."""

    average = "queries"
    tokenizer = "default"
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

    average, view = "categories", "raw"

    def embedder_settings(self, model: ModelFiles, instruction: bool) -> dict[str, Any]:
        own = model_prompts(model)[0]
        is_e5 = own == "query: "
        if instruction:
            prompt = f"Instruct: {INSTRUCTION_SLOT}\n" + (own if is_e5 else "Query: ")
        else:
            prompt = own if is_e5 or states_a_task(own) else ""
        return {"query_prompt": prompt, "document_prompt": "", "max_length": min(window(model) or 2048, 2048)}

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
        own = model_prompts(model)[0]
        prompt = {"query_prompt": with_task(own, self._TASK)} if states_a_task(own) else {}
        return prompt | {"max_length": own_length(model)}

    def reranker_length(self, model: ModelFiles) -> int | None:
        return own_length(model)

    def first_stage_query(self, query: Query, instruction: bool) -> Query:
        return Query(id=query.id, text=self.reranker_query(query, instruction))

    def reranker_query(self, query: Query, instruction: bool) -> str:
        return f"{query.text} {query.instruction}" if instruction and query.instruction else query.text


PROTOCOLS: dict[str | None, Protocol] = {None: Protocol(), "toolret": ToolRet(), "mteb": Mteb()}
