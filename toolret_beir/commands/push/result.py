"""What `push` returns, and how that reads in a terminal."""

from dataclasses import dataclass, field

from toolret_beir.core.terminal import counts, say, table
from toolret_beir.core.wording import megabytes


@dataclass(frozen=True)
class PushResult:
    repo: str
    """The repo, as `USER/NAME`."""
    dry_run: bool
    """Whether the files were only prepared, and not sent."""
    files: list[str]
    """Their paths in the repo."""
    bytes: int
    """Their total size."""
    configs: dict[str, dict[str, int]]
    """The number of rows, by config and split."""
    keys_found: int
    """Strings shaped like API keys."""
    stage_dir: str | None
    """The folder that keeps a copy of them, if one was asked for."""
    commit: str | None = None
    """The hash of the commit that holds them. None after a dry run."""
    revision: str | None = None
    """The branch or pull request that holds the commit."""
    url: str | None = None
    """The repo's page. None after a dry run."""
    changed: bool = False
    """Whether this call made a commit."""
    removed: tuple[str, ...] = ()
    """Files of an earlier push that this one removed."""
    private_text: dict[str, int] = field(default_factory=dict)
    """How many personal values the dataset holds, by kind."""
    leaking: int = 0
    """Queries that the config `training` leaves out, because they would give away what is held out."""
    withheld_metadata: tuple[str, ...] = ()
    """Fields of the sources' own metadata that were left out."""


def report(result: PushResult) -> None:
    table(["Config", "Rows"], [[config, counts(rows)] for config, rows in result.configs.items()])
    size = f"{len(result.files)} files ({megabytes(result.bytes)} MB)"
    if result.dry_run:
        say(f"Dry run: {size} would go to {result.repo}.")
    else:
        unchanged = f"{result.url} already holds this data; no commit was made"
        say(f"Pushed {size} to {result.url}" if result.changed else unchanged)
        say(f"Commit {result.commit} on {result.revision}.")
    if result.keys_found:
        say(f"Key-shaped strings, handled as --keys said: {result.keys_found:,}.")
    if result.stage_dir:
        say(f"The files are in {result.stage_dir}.")
