"""Where on the Hub a dataset goes."""

import re
from dataclasses import dataclass
from typing import Annotated

from toolret_beir.core.errors import UsageError
from toolret_beir.core.options import Flag, Options

_GIT_NAME = re.compile(r"(?!.*\.\.)\w[\w./-]*(?<![./])")


@dataclass(frozen=True, kw_only=True)
class Destination(Options):
    TITLE = "Where it goes"

    private: Annotated[bool, Flag("Create the repo as private; refuse a public one.")] = False
    revision: Annotated[str | None, Flag("The branch to commit to, created if need be. Default: main.", "BRANCH")] = (
        None
    )
    create_pr: Annotated[bool, Flag("Open a pull request.")] = False
    tag: Annotated[str | None, Flag("Tag the commit.", "NAME")] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for flag, name in (("--revision", self.revision), ("--tag", self.tag)):
            if name is not None and not _GIT_NAME.fullmatch(name):
                raise UsageError(f"{flag} {name!r} is not a git name. Use letters, digits, '.', '-', '_' and '/'.")
        if self.tag and self.create_pr:
            raise UsageError("A pull request cannot be tagged. Merge it, then push again with --tag.")
