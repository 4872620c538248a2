"""FIRST (Reddy et al., arXiv:2406.15657): a language model orders a list by the logits of its first output token."""

import inspect
from collections.abc import Callable, Sequence
from functools import cached_property
from string import ascii_uppercase

from toolret_beir.core.errors import ToolretError
from toolret_beir.core.files import StrPath
from toolret_beir.models.configs import TrainingNote
from toolret_beir.models.files import ModelFiles
from toolret_beir.models.language_model import LanguageModel
from toolret_beir.models.prompt_files import PromptFile

WINDOW, STEP = 20, 10

_WORDS_PER_CANDIDATE = 300
# What a model may attend to is often far more than it was trained to rank, or than fits in memory.
_LONGEST_PROMPT = 8192


def slide(count: int, score_window: Callable[[list[int]], Sequence[float]]) -> list[int]:
    """Order `count` items by sorting a window that moves from the bottom to the top."""
    order = list(range(count))
    end = count
    while end > 1:
        start = max(0, end - WINDOW)
        window = order[start:end]
        scores = dict(zip(window, score_window(window), strict=True))
        order[start:end] = sorted(window, key=lambda item: -scores[item])
        end = end - STEP if start else 0
    return order


def listwise_note(model: ModelFiles) -> TrainingNote:
    """What `train --kind first` recorded, or an empty note for any other model."""
    return model.note if model.note and model.note.kind == "first" else TrainingNote()


def listwise_prompt(model: ModelFiles, path: StrPath | None, packaged: str = "first") -> PromptFile:
    """The user's, or else the one that the model was trained with, or else the packaged one."""
    return PromptFile(packaged, path or listwise_note(model).prompt or None, query="", candidates=[("A", "")])


def listwise_length(model: ModelFiles, asked: int | None, default: int = _LONGEST_PROMPT) -> int:
    """The most tokens in a prompt, chosen as `listwise_prompt` chooses."""
    return asked or listwise_note(model).max_length or default


class FirstReranker:
    def __init__(self, model: ModelFiles, prompt: PromptFile | None = None, max_length: int | None = None) -> None:
        self.prompt = prompt or listwise_prompt(model, None)
        self.model = LanguageModel(model)
        self.limit = min(self.model.context_length, listwise_length(model, max_length)) - 1
        self.letters = self._letter_tokens()

    def score(self, query: str, documents: Sequence[str]) -> list[float]:
        order = slide(len(documents), lambda window: self.window_logits(query, [documents[item] for item in window]))
        place = {item: rank for rank, item in enumerate(order)}
        return [float(len(documents) - place[item]) for item in range(len(documents))]

    def window_logits(self, query: str, documents: Sequence[str]) -> list[float]:
        import torch

        network = self.model.network
        only_last = {"logits_to_keep": 1} if "logits_to_keep" in inspect.signature(network.forward).parameters else {}
        with torch.inference_mode():
            tokens = torch.tensor(self.fitted_prompts([query], documents), device=network.device)
            logits = network(input_ids=tokens, use_cache=False, **only_last).logits[0, -1]
        return [float(logits[token]) for token in self.letters[: len(documents)]]

    def fitted_prompts(self, queries: Sequence[str], documents: Sequence[str]) -> list[list[int]]:
        """The tokens of each query's prompt, with the longest candidates cut, alike in all, until every one fits."""
        texts = [" ".join(document.split()[:_WORDS_PER_CANDIDATE]) for document in documents]
        if max(map(len, fitted := self._prompts(queries, texts))) <= self.limit:
            return fitted
        shortened = [self._cut(query, self.model.tokens(query), self.limit // 4) for query in queries]
        if shortened != list(queries):
            queries, fitted = shortened, self._prompts(shortened, texts)
        tokens = {text: self.model.tokens(text) for text in texts}
        lengths = [len(tokens[text]) for text in texts]
        cap = max(lengths)
        while (excess := max(map(len, fitted)) - self.limit) > 0:
            room = sum(min(length, cap) for length in lengths) - excess
            while cap > 0 and sum(min(length, cap) for length in lengths) > room:
                cap -= 1
            if cap == 0:
                raise ToolretError(
                    f"The prompt for {max(queries, key=len)[:60]!r} leaves no room for candidates in {self.limit} "
                    "tokens. Choose a model with a longer context, or train it with a greater --max-length."
                )
            fitted = self._prompts(queries, [self._cut(text, tokens[text], cap) for text in texts])
        return fitted

    @property
    def reads_tools_first(self) -> bool:
        return "THE_TOOL" in self._text("THE_QUERY", ["THE_TOOL"]).partition("THE_QUERY")[0]

    def answer(self, order: Sequence[int]) -> list[int]:
        """The tokens that should follow a prompt, which ends with the first bracket."""
        written = " > ".join(f"[{ascii_uppercase[place]}]" for place in order)
        tokens, end = self.model.tokens(self._opening + written[1:]), self.model.tokenizer.eos_token_id
        return tokens[len(self.model.tokens(self._opening)) :] + ([] if end is None else [end])

    @cached_property
    def _opening(self) -> str:
        return self._text("query", ["candidate"])

    def _prompts(self, queries: Sequence[str], texts: Sequence[str]) -> list[list[int]]:
        return [self.model.tokens(self._text(query, texts)) for query in queries]

    def _cut(self, text: str, tokens: list[int], length: int) -> str:
        return text if len(tokens) <= length else self.model.text(tokens[:length])

    def _text(self, query: str, texts: Sequence[str]) -> str:
        messages = self.prompt.messages(query=query, candidates=list(zip(ascii_uppercase, texts, strict=False)))
        return self.model.chat_text(messages) + "["

    def _letter_tokens(self) -> list[int]:
        before = self.model.tokens(self._opening)
        letters = []
        for letter in ascii_uppercase[:WINDOW]:
            *same, token = self.model.tokens(self._opening + letter)
            if same != before or token in letters:
                raise ToolretError(
                    f"This model's tokenizer has no single token for {letter} after '['. Choose another."
                )
            letters.append(token)
        return letters
