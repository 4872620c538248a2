"""Putting a staged folder on the Hub as one commit."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import msgspec
from huggingface_hub import CommitOperationAdd, CommitOperationDelete, RepoFile

from toolret_beir.commands.push.card import CARD
from toolret_beir.commands.push.inventory import INVENTORY, Inventory
from toolret_beir.commands.push.options import Destination
from toolret_beir.core.errors import ToolretError
from toolret_beir.core.files import digest, file_sha256, files_under
from toolret_beir.core.progress import log
from toolret_beir.core.retrying import retried, status_of
from toolret_beir.hub.remote import Head, Remote, same_content


@dataclass(frozen=True)
class Commit:
    sha: str
    revision: str
    changed: bool
    removed: tuple[str, ...]


def check_destination(remote: Remote, target: Destination) -> Head | None:
    """Check the token and the visibility. Returns the repo's state, if it exists."""
    remote.check_token()
    head = remote.head()
    if head is not None and target.private and not head.private:
        raise ToolretError(
            f"{remote.repo_id} is public, and --private does not change that. "
            "Make it private in its settings on the Hub, or choose another name."
        )
    return head


class Upload:
    def __init__(self, remote: Remote, folder: Path, target: Destination) -> None:
        self.remote, self.folder, self.target = remote, folder, target
        self.branch = target.revision or "main"
        self.paths = files_under(folder)
        self.removals: tuple[str, ...] = ()
        self._sent = False

    def run(self, card_for: Callable[[str], str]) -> Commit:
        """`card_for` makes the card from the one that the repo has."""
        remote = self.remote
        if remote.head() is None:
            retried(lambda: remote.api.create_repo(**remote.where, private=self.target.private, exist_ok=True))
        on_branch = remote.head(self.branch)
        parent = on_branch or remote.head()
        if parent is None or (self.target.private and not parent.private):
            raise ToolretError(f"{remote.repo_id} was not created as asked. Check it on the Hub, then push again.")
        existing = remote.files(parent.commit)
        previous = remote.read(CARD, parent.commit).decode("utf-8", "replace") if CARD in existing else ""
        (self.folder / CARD).write_text(card_for(previous), encoding="utf-8", newline="\n")
        self.removals = self._outdated(existing, parent)

        unchanged = self._holds_ours(existing)
        self._check_tag(parent.commit if unchanged else None)
        if on_branch is None:
            branch = remote.where | {"branch": self.branch, "revision": parent.commit}
            retried(lambda: remote.api.create_branch(**branch, exist_ok=True))
        commit = Commit(parent.commit, self.branch, False, ()) if unchanged else retried(lambda: self._commit(parent))
        if not unchanged and not self._holds_ours(remote.files(commit.sha)):
            raise ToolretError(f"After the commit, the files of {remote.repo_id} differ from those sent. Push again.")
        if tag := self.target.tag:
            retried(lambda: remote.api.create_tag(**remote.where, tag=tag, revision=commit.sha, exist_ok=True))
            self._check_tag(commit.sha)  # `exist_ok` hides a tag that appeared on another commit meanwhile.
        return commit

    def _outdated(self, existing: dict[str, RepoFile], parent: Head) -> tuple[str, ...]:
        """The files that an earlier push wrote and this one does not. Other files are neither removed nor replaced."""
        earlier: list[str] = []
        if INVENTORY in existing:
            try:
                earlier = msgspec.json.decode(self.remote.read(INVENTORY, parent.commit), type=Inventory).files
            except msgspec.DecodeError:
                raise ToolretError(f"{INVENTORY} in the repo is damaged. Restore it from the repo's history.") from None
        theirs = [path for path in self.paths if path in existing and path not in (*earlier, CARD, INVENTORY)]
        if clashing := [path for path in theirs if not same_content(self.folder / path, existing[path])]:
            raise ToolretError(
                f"{self.remote.repo_id} has files that toolret-beir did not write and would replace: "
                f"{', '.join(clashing[:5])}. Remove them there, or choose another repo."
            )
        return tuple(path for path in earlier if path in existing and path not in self.paths)

    def _holds_ours(self, files: dict[str, RepoFile]) -> bool:
        gone = not any(path in files for path in self.removals)
        return gone and all(same_content(self.folder / path, files.get(path)) for path in self.paths)

    def _check_tag(self, commit: str | None) -> None:
        if self.target.tag and (tagged := self.remote.head(self.target.tag)) and tagged.commit != commit:
            raise ToolretError(
                f"The tag {self.target.tag} is on another commit, {tagged.commit[:8]}. Choose a new tag."
            )

    def _commit(self, parent: Head) -> Commit:
        """One attempt. An earlier one whose reply was lost may have landed, so that is looked for first."""
        title = f"Update the dataset ({digest([file_sha256(self.folder / path) for path in self.paths])[:12]})"
        if (self._sent or self.target.create_pr) and (earlier := self._find_earlier_commit(title)):
            return earlier
        additions = [CommitOperationAdd(path, self.folder / path) for path in self.paths]
        log.info("Uploading %d files", len(additions))
        self._sent = True
        try:
            info = self.remote.api.create_commit(
                **self.remote.where,
                operations=[*additions, *map(CommitOperationDelete, self.removals)],
                commit_message=title,
                revision=self.branch,
                parent_commit=parent.commit,
                create_pr=self.target.create_pr,
                num_threads=2,
            )
        except Exception as error:
            # A slow first attempt can land between our look and our second attempt.
            if status_of(error) == 412 and (earlier := self._find_earlier_commit(title)):
                return earlier
            raise
        return Commit(info.oid, info.pr_revision or self.branch, True, self.removals)

    def _find_earlier_commit(self, title: str) -> Commit | None:
        for revision in self.remote.open_pull_requests(title) if self.target.create_pr else [self.branch]:
            head = self.remote.head(revision)
            if head is not None and self._holds_ours(self.remote.files(head.commit)):
                return Commit(head.commit, revision, self._sent, self.removals)
        return None
