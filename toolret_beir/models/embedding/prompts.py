"""The text that a model expects before a query and before a document."""

import re

from toolret_beir.models.files import ModelFiles

# These models' cards ask for prefixes that their configs do not hold.
_BY_FAMILY = [
    (r"\be5-(small|base|large)(?!.*instruct)", ("query: ", "passage: ")),
    (r"\bbge-(small|base|large)-en", ("Represent this sentence for searching relevant passages: ", "")),
    (r"\bnomic-embed-text", ("search_query: ", "search_document: ")),
]


def model_prompts(model: ModelFiles) -> tuple[str, str]:
    config = model.config("config_sentence_transformers.json")
    prompts = config.get("prompts") or {}
    default = prompts.get(config.get("default_prompt_name"), "")
    query = prompts.get("query") or default
    document = prompts.get("document") or prompts.get("passage") or prompts.get("corpus") or default
    if query or document:
        return query, document
    lineage = _lineage(model)
    return next((pair for family, pair in _BY_FAMILY if re.search(family, lineage)), ("", ""))


def _lineage(model: ModelFiles) -> str:
    """The model's name and its parent's, so that a copy or a fine-tune in any folder is recognised."""
    names = [model.name.replace("_", "-"), str(model.config("config.json").get("_name_or_path", ""))]
    card = model.folder / "README.md"
    if card.is_file():
        names += re.findall(r"^(?:base_model:|- name:|#) (\S+)$", card.read_text("utf-8", "replace"), re.MULTILINE)[:3]
    return "\n".join(names).lower()
