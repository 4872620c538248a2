"""The `push` function."""

import glob
import re
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from toolret_beir.core.errors import ToolretError, UsageError, check_choice
from toolret_beir.core.records import check_split_name, parse_pairs
from toolret_beir.dataset.checks import read_own_folder
from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.keys import find_keys
from toolret_beir.dataset.storage import choose_set
from toolret_beir.dataset.transaction import is_empty_or_absent, recover, transaction
from toolret_beir.dataset.views import VIEWS
from toolret_beir.publishing.card import CARD, write_card
from toolret_beir.publishing.inventory import INVENTORY, Inventory, staged_files, write_inventory
from toolret_beir.publishing.licensing import rights_concerns
from toolret_beir.publishing.staging import redact_records, stage
from toolret_beir.support.files import StrPath
from toolret_beir.support.progress import log

KEY_POLICIES = ("stop", "redact", "allow")

_NAME = r"\w(?:[\w.-]{0,94}\w)?"
_ROWS_NAMED = 20


@dataclass(frozen=True)
class PushResult:
    repo: str
    dry_run: bool
    files: list[str]
    bytes: int
    configs: dict[str, dict[str, int]]
    keys_found: int
    stage_dir: str | None
    commit: str | None = None
    revision: str | None = None
    url: str | None = None
    changed: bool = False
    """Whether this call made a commit."""
    removed: tuple[str, ...] = ()


def push(
    directory: StrPath,
    repo: str,
    *,
    private: bool = False,
    dry_run: bool = False,
    stage_dir: StrPath | None = None,
    revision: str | None = None,
    create_pr: bool = False,
    tag: str | None = None,
    set: str | None = None,
    negatives: bool = True,
    view: str = "raw",
    rename_split: str | Sequence[str] = (),
    keys: str = "stop",
    confirm_rights: bool = False,
) -> PushResult:
    """Publish a dataset folder as the Hub dataset `repo`, in one commit. A dry run contacts no host."""
    renames = check_push_options(locals())
    kept = None if stage_dir is None else _check_stage_dir(Path(stage_dir))
    dataset = read_own_folder(directory)
    name = choose_set(dataset, set) if negatives else None
    _check_splits(dataset, renames)
    keys_found = _handle_keys(dataset, keys)
    doubts = [] if private or confirm_rights else rights_concerns(dataset.manifest.sources)
    advice = (
        "To publish this, pass --confirm-rights, which states that you may; or pass --private. "
        "For your own data, convert with --license."
    )
    if not dry_run:
        from toolret_beir.hub.remote import Remote
        from toolret_beir.publishing.uploading import Target, Upload, check_target

        remote, target = Remote(repo), Target(private, revision, create_pr, tag)
        with remote.explained():
            head = check_target(remote, target)
        if doubts and not (head and head.private):
            raise ToolretError(f"{'; '.join(doubts)}. {advice}")
    elif doubts:
        log.warning("A public push would stop: %s. %s", "; ".join(doubts), advice)

    with tempfile.TemporaryDirectory(prefix="toolret-beir-") as temporary:
        folder = Path(temporary)
        layout = stage(dataset, folder, view, name, renames)
        (folder / CARD).write_text(write_card(layout, repo), encoding="utf-8", newline="\n")
        write_inventory(folder)
        outcome: dict[str, Any] = {}
        if not dry_run:
            with remote.explained():
                commit = Upload(remote, folder, target).run(partial(write_card, layout, repo))
            outcome = {
                "commit": commit.sha,
                "revision": commit.revision,
                "changed": commit.changed,
                "removed": commit.removed,
            } | {"url": f"{remote.api.endpoint}/datasets/{repo}"}
        files = staged_files(folder)
        size = sum((folder / path).stat().st_size for path in files)
        if kept is not None:
            _keep(folder, kept)
    return PushResult(repo, dry_run, files, size, layout.rows, keys_found, str(kept) if kept else None, **outcome)


def check_push_options(options: dict[str, Any]) -> dict[str, str]:
    """Refuse a wrong call before anything is read. Returns the split renames."""
    check_repo_name(options["repo"])
    check_choice("--view", options["view"], VIEWS)
    check_choice("--keys", options["keys"], KEY_POLICIES)
    for flag in ("revision", "tag"):
        if (value := options[flag]) is not None and (not re.fullmatch(r"\w[\w./-]*(?<![./])", value) or ".." in value):
            raise UsageError(f"--{flag} {value!r} is not a git name. Use letters, digits, '.', '-', '_' and '/'.")
    if options["tag"] and options["create_pr"]:
        raise UsageError("A pull request cannot be tagged. Merge it, then push again with --tag.")
    if options["set"] and not options["negatives"]:
        raise UsageError("--set and --no-negatives contradict each other. Leave one out.")
    renames = parse_pairs("--rename-split", options["rename_split"], "test=dev")
    for new in renames.values():
        check_split_name(new)
    return renames


def check_repo_name(repo: str) -> None:
    if not re.fullmatch(f"{_NAME}/{_NAME}", repo, re.ASCII) or "--" in repo or ".." in repo or repo.endswith(".git"):
        raise UsageError(f"{repo!r} is not a repo name. Write USER/NAME, with letters, digits, '-', '_' and '.'.")


def _check_splits(dataset: Dataset, renames: dict[str, str]) -> None:
    for old in renames:
        dataset.split(old)
    names = [renames.get(split, split) for split in dataset.qrels]
    if len(frozenset(names)) < len(names):
        raise UsageError(f"--rename-split gives two splits one name: {', '.join(names)}. Rename the other too.")
    for name in names:
        check_split_name(name)


def _handle_keys(dataset: Dataset, policy: str) -> int:
    hits = find_keys(dataset)
    if hits and policy == "stop":
        more = f"\n  and {len(hits) - _ROWS_NAMED} more" if len(hits) > _ROWS_NAMED else ""
        raise ToolretError(
            "These rows hold strings shaped like API keys:\n"
            + "\n".join(f"  {hit}" for hit in hits[:_ROWS_NAMED])
            + f"{more}\nPass --keys redact to replace them in what goes up, or --keys allow if they are harmless."
        )
    if hits and policy == "redact":
        redact_records(dataset, hits)
    return len(hits)


def _check_stage_dir(folder: Path) -> Path:
    recover(folder)
    if not is_empty_or_absent(folder) and not (folder / INVENTORY).is_file():
        raise ToolretError(f"{folder} exists and was not staged by toolret-beir. Choose another --stage-dir.")
    return folder


def _keep(staged: Path, folder: Path) -> None:
    with transaction(folder) as change:
        if (folder / INVENTORY).is_file():
            earlier = msgspec.json.decode((folder / INVENTORY).read_bytes(), type=Inventory).files
            change.replaces += map(glob.escape, earlier)
        for entry in staged.iterdir():
            shutil.move(entry, change.staging)
