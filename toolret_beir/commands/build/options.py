"""The options of `build`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from toolret_beir.core.errors import UsageError
from toolret_beir.core.files import StrPath
from toolret_beir.core.options import Flag, Options
from toolret_beir.core.records import parse_pairs


@dataclass(frozen=True)
class BuildOptions(Options):
    recipe: Annotated[StrPath, Flag("A TOML file, or demo.", "RECIPE", argument=True)]
    out: Annotated[StrPath | None, Flag("The dataset folder. Default: the recipe's, or data/RECIPE.", "DIR")] = None
    _: KW_ONLY
    source: Annotated[
        Mapping[str, StrPath] | Sequence[str],
        Flag("Read the recipe's source of this name from local files.", "NAME=PATH", repeatable=True),
    ] = ()
    push: Annotated[bool, Flag("Also run the recipe's [push] table.")] = False
    repo: Annotated[str | None, Flag("Push here, not to the recipe's repo.", "USER/NAME")] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.repo and not self.push:
            raise UsageError("--repo says where to push. Add --push, or leave it out.")

    def source_paths(self) -> dict[str, str]:
        if isinstance(self.source, Mapping):
            return {name: os.fspath(path) for name, path in self.source.items()}
        return parse_pairs("--source", self.source, "toolace=data.json")
