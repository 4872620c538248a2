"""The text that a model expects before a query and before a document."""

import re
from collections.abc import Sequence

from toolret_beir.core.errors import ToolretError
from toolret_beir.core.records import Query
from toolret_beir.models.files import ModelFiles

INSTRUCTION_SLOT = "{instruction}"
WEB_SEARCH = "Given a web search query, retrieve relevant passages that answer the query"

_TASK = re.compile(r"(?<=\AInstruct: ).+(?=\nQuery: ?\Z)")
_QUERY_NAMES = ("query", "web_search_query", "search_query", "s2p_query", "retrieval.query", "Retrieval-query")
_DOCUMENT_NAMES = ("document", "passage", "corpus", "search_document", "retrieval.passage", "Retrieval-document")
# These models' cards ask for prefixes that their configs do not hold, and a served model has no config here.
_BY_FAMILY = [
    (r"\be5-.*instruct|\be5-mistral|\bgte-qwen|\bsfr-embedding-(mistral|2)", (f"Instruct: {WEB_SEARCH}\nQuery: ", "")),
    (r"\bqwen3-embedding", (f"Instruct: {WEB_SEARCH}\nQuery:", "")),
    (r"\be5-(small|base|large)", ("query: ", "passage: ")),
    (r"\bbge-(small|base|large)-en", ("Represent this sentence for searching relevant passages: ", "")),
    (r"\bnomic-embed-text", ("search_query: ", "search_document: ")),
]
_WANTS_A_PROMPT = re.compile(r"\binstruct(or)?\b|\bgritlm|\bnv-embed")


def model_prompts(model: ModelFiles) -> tuple[str, str]:
    config = model.config("config_sentence_transformers.json")
    prompts = config.get("prompts") or {}
    default = prompts.get(config.get("default_prompt_name"), "")
    query, document = (
        next(filter(None, map(prompts.get, names)), default) for names in (_QUERY_NAMES, _DOCUMENT_NAMES)
    )
    if query or document:
        return query, document
    return next((pair for family, pair in _BY_FAMILY if re.search(family, model.lineage)), ("", ""))


def require_known_prompts(model: ModelFiles) -> None:
    """Without the prompt that it learned with, a model gives a plausible and false score."""
    if any(model_prompts(model)) or model.note:
        return
    prompts = model.config("config_sentence_transformers.json").get("prompts") or {}
    named = ", ".join(name for name, prompt in prompts.items() if prompt)
    if named or _WANTS_A_PROMPT.search(model.lineage):
        raise ToolretError(
            f"{model.name} seems to need a prompt, and names none for queries{f' (it has {named})' if named else ''}. "
            "Pass the one from its card as --query-prompt, or '' for none; "
            "or add it as `query` in its config_sentence_transformers.json."
        )


def states_a_task(prompt: str) -> bool:
    return _TASK.search(prompt) is not None


def with_task(prompt: str, task: str) -> str:
    """An instruction embedder's prompt with another task in it. Any other prompt stays as it is."""
    return _TASK.sub(lambda _: task, prompt)


def queries_as_read(queries: Sequence[Query], prompt: str, instruction: bool) -> tuple[str, list[str]]:
    """The prompt that all share, and each one's text. An instruction goes into the prompt, if that has a place."""
    if INSTRUCTION_SLOT in prompt:
        return "", [prompt.replace(INSTRUCTION_SLOT, q.instruction if instruction else "") + q.text for q in queries]
    if instruction and states_a_task(prompt):
        return "", [(with_task(prompt, q.instruction) if q.instruction else prompt) + q.text for q in queries]
    return prompt, [query.model_input(instruction) for query in queries]
