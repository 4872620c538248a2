"""Language models that were trained to answer one fixed question about a pair. The score is the answer's logit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from toolret_beir.core.errors import ToolretError
from toolret_beir.core.hardware import gpus
from toolret_beir.models.embedding.prompts import WEB_SEARCH
from toolret_beir.models.embedding.vectors import batches_by_length
from toolret_beir.models.files import ModelFiles
from toolret_beir.models.lengths import USUAL_CAP, length_to_set, own_length

_CPU_TOKENS_PER_BATCH, _GPU_TOKENS_PER_BATCH = 1024, 16384


@dataclass(frozen=True)
class PairPrompt:
    """In the words that a family was trained on. Only `pair` is ever cut."""

    opening: str
    pair: str
    closing: str
    yes: str
    no: str | None = None


_MONO_T5 = PairPrompt("", "Query: {query} Document: {document}", "Relevant:</s>", "▁true", "▁false")
_BY_FAMILY = {
    r"\bmono-?t5": _MONO_T5,
    r"\bmt5-base-.*\b(ms|m)marco": replace(_MONO_T5, yes="▁yes", no="▁no"),
    r"\bqwen3-reranker": PairPrompt(
        "<|im_start|>system\nJudge whether the Document meets the requirements based on the Query and the Instruct "
        'provided. Note that the answer can only be "yes" or "no".<|im_end|>\n<|im_start|>user\n',
        f"<Instruct>: {WEB_SEARCH}\n<Query>: {{query}}\n<Document>: {{document}}",
        "<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n\n",
        "yes",
        "no",
    ),
    r"\bbge-reranker-v2-gemma": PairPrompt(
        "<bos>",
        "A: {query}\nB: {document}",
        "\nGiven a query A and a passage B, determine whether the passage contains an answer to the query by providing "
        "a prediction of either 'Yes' or 'No'.",
        "Yes",
    ),
}
_LOADERS = {
    "ForCausalLM": "AutoModelForCausalLM",
    "ForConditionalGeneration": "AutoModelForSeq2SeqLM",
    "ForSequenceClassification": "AutoModelForSequenceClassification",
}


def pair_prompt_of(model: ModelFiles) -> PairPrompt | None:
    # A classifier may be named after the teacher that it learned from. Only Qwen3's keep its prompt.
    if model.architecture.endswith("ForSequenceClassification") and not model.architecture.startswith("Qwen3"):
        return None
    return next((prompt for family, prompt in _BY_FAMILY.items() if re.search(family, model.lineage)), None)


class PromptedReranker:
    def __init__(self, model: ModelFiles, prompt: PairPrompt, max_length: int | None = None) -> None:
        self.prompt = prompt
        loader = next((name for end, name in _LOADERS.items() if model.architecture.endswith(end)), None)
        if loader is None:
            raise ToolretError(f"{model.name} was saved without its output layer. Name the whole checkpoint.")
        with model.loading():
            import transformers

            options: dict[str, Any] = {"trust_remote_code": model.trust_remote_code}
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(model.folder, padding_side="left", **options)
            dtype = "auto" if gpus() else "float32"
            network = getattr(transformers, loader).from_pretrained(model.folder, dtype=dtype, **options)
        model.take_in(network, self.tokenizer)
        self.network = network.to(gpus()[0] if gpus() else "cpu").eval()
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token

        words = list(filter(None, (prompt.yes, prompt.no)))
        self.answers = self.tokenizer.convert_tokens_to_ids(words)
        if self.tokenizer.convert_ids_to_tokens([token or 0 for token in self.answers]) != words:
            raise ToolretError(f"The tokenizer of {model.name} lacks the answers {words}. Use its family's own.")
        self.opening, self.closing = self._tokens(prompt.opening), self._tokens(prompt.closing)
        length = length_to_set(model, max_length) or own_length(model) or USUAL_CAP
        self.room = length - len(self.opening) - len(self.closing)
        if self.room <= len(self._tokens(prompt.pair)):
            raise ToolretError(f"The prompt of {model.name} leaves no room in {length} tokens. Raise --max-length.")

    def score(self, query: str, documents: Sequence[str]) -> list[float]:
        pairs = (self._tokens(self.prompt.pair.format(query=query, document=document)) for document in documents)
        prompts = [self.opening + pair[: self.room] + self.closing for pair in pairs]
        budget = _GPU_TOKENS_PER_BATCH if gpus() else _CPU_TOKENS_PER_BATCH
        scores: dict[int, float] = {}
        for rows in batches_by_length(list(map(len, prompts)), budget):
            scores |= dict(zip(rows, self._score_batch([prompts[row] for row in rows]), strict=True))
        return [scores[row] for row in range(len(prompts))]

    def _score_batch(self, prompts: list[list[int]]) -> list[float]:
        import torch

        network = self.network
        inputs = self.tokenizer.pad({"input_ids": prompts}, return_tensors="pt").to(network.device)
        with torch.inference_mode():
            if not network.can_generate():  # A conversion that holds the difference of the answers as its one output.
                return list(network(**inputs).logits[:, 0].tolist())
            options = {"max_new_tokens": 1, "num_beams": 1, "output_logits": True, "return_dict_in_generate": True}
            first = network.generate(**inputs, pad_token_id=self.tokenizer.pad_token_id, **options).logits[0]
        return [yes - sum(no) for yes, *no in first[:, self.answers].tolist()]

    def _tokens(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False, verbose=False))
