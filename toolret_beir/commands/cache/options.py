"""The options of `cache`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from toolret_beir.core.errors import UsageError
from toolret_beir.core.options import Flag, Options
from toolret_beir.models.options import CacheDir


@dataclass(frozen=True, kw_only=True)
class CacheOptions(Options):
    model: Annotated[
        str | Sequence[str], Flag("Only this model, as the listing names it.", "NAME", repeatable=True)
    ] = ()
    older_than: Annotated[float | None, Flag("Only what has not been used for this long.", "DAYS", least=0)] = None
    prune: Annotated[bool, Flag("Remove the vectors and converted models that are listed.")] = False
    replies: Annotated[bool, Flag("With --prune, also remove all replies of language models, though paid for.")] = False
    cache_dir: CacheDir = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.replies and (not self.prune or self.model or self.older_than is not None):
            raise UsageError("--replies removes every reply, so it needs --prune, without --model or --older-than.")
