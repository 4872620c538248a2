"""The options of `mine_negatives`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from toolret_beir.core.errors import UsageError
from toolret_beir.core.options import Flag
from toolret_beir.core.records import is_plain_name
from toolret_beir.dataset.manifest import GIVEN_SET
from toolret_beir.miners.rules import MiningRules
from toolret_beir.models.options import DEFAULT_MODEL, ModelOptions
from toolret_beir.options.shared import Bm25Tokenizer, Directory, Instruction, ModelView
from toolret_beir.retrieval.tokenizers import require_tokenizer
from toolret_beir.support.files import StrPath


@dataclass(frozen=True)
class MineOptions(ModelOptions, MiningRules):
    directory: Directory
    _: KW_ONLY
    model: Annotated[StrPath, Flag("A sentence-transformers model: a Hub name or a folder.", "MODEL")] = DEFAULT_MODEL
    split: Annotated[str | Sequence[str], Flag("Mine only this split. Default: all.", "NAME", repeatable=True)] = ()
    set: Annotated[str, Flag("The name to store the negatives under.", "NAME")] = "mined"
    view: ModelView = None
    instruction: Instruction = False
    tokenizer: Bm25Tokenizer = "default"
    cross_encoder: Annotated[
        StrPath | None, Flag("Score with this model too, and reject what it prefers to the best positive.", "MODEL")
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not is_plain_name(self.set) or self.set == GIVEN_SET:
            raise UsageError(f"--set takes letters, digits and underscores, and not 'given'; {self.set!r} will not do.")
        if self.max_teacher_score is not None and self.cross_encoder is None:
            raise UsageError("--max-teacher-score needs --cross-encoder.")
        require_tokenizer(self.tokenizer)
