"""Texts that begin alike, as one sequence that a causal model reads as if they were apart."""

from itertools import takewhile
from typing import Any

import torch


def can_read_packed(network: Any, longest_text: int) -> bool:
    """A recurrent layer would carry one text into the next, and a sliding one would lose its window."""
    config = network.config.get_text_config()
    only_attends = set(getattr(config, "layer_types", None) or []) <= {"full_attention", "sliding_attention"}
    sees_whole_text = (getattr(config, "sliding_window", None) or longest_text) >= longest_text
    return bool(network.is_backend_compatible()) and only_attends and sees_whole_text


def packed(prompts: list[list[int]], answers: list[list[int]]) -> dict[str, Any]:
    """A model's inputs, with the prompts' common start held once. It returns the logits for the answers, in turn."""
    if len(prompts) == 1:  # Any model can read this.
        [prompt], [answer] = prompts, answers
        return {"input_ids": torch.tensor([prompt + answer[:-1]]), "logits_to_keep": len(answer)}
    columns = zip(*(prompt[:-1] for prompt in prompts), strict=False)
    tokens = [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]
    shared = len(tokens)
    positions, owners = list(range(shared)), [0] * shared
    predicting: list[int] = []
    for number, (prompt, answer) in enumerate(zip(prompts, answers, strict=True), 1):
        own = prompt[shared:] + answer[:-1]
        tokens += own
        positions += range(shared, shared + len(own))
        owners += [number] * len(own)
        predicting += range(len(tokens) - len(answer), len(tokens))
    owner = torch.tensor(owners)
    sees = ((owner == 0) | (owner == owner[:, None])).tril()
    return {
        "input_ids": torch.tensor([tokens]),
        "position_ids": torch.tensor([positions]),
        "attention_mask": torch.where(sees, 0.0, -torch.inf)[None, None],
        "logits_to_keep": torch.tensor(predicting),
    }
