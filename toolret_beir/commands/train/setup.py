"""What each kind of training hands to the code that runs it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self


class OnOneDevice:
    """For a trainer's arguments. With several cards it would join batches and cut them up, which none of ours allow."""

    @property
    def n_gpu(self) -> int:
        return int(min(1, super().n_gpu))  # type: ignore[misc]


@dataclass(frozen=True)
class Setup:
    trainer: Any
    network: Any
    """The transformer in the trainer's model, or None if it has none."""
    save: Callable[[str], None]

    @classmethod
    def of_sentence_transformers(cls, trainer: Any) -> Self:
        # The library's card would quote training rows and look the base model up on the Hub.
        save = partial(trainer.model.save_pretrained, create_model_card=False)
        return cls(trainer, trainer.model.transformers_model, save)
