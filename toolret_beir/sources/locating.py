"""From a SOURCE argument to local files."""

import re
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from toolret_beir.errors import ToolretError
from toolret_beir.files import portable_name
from toolret_beir.folder.transaction import recover
from toolret_beir.sources.known import KNOWN_SOURCES

HUB_PREFIX = "hf://datasets/"

_DATA_FILE = re.compile(r"\.(json|jsonl|ndjson|csv|tsv|parquet|query\.txt)(\.gz)?$", re.IGNORECASE)
_BEIR_FILE = re.compile(r"(corpus|queries)\.jsonl(\.gz)?|qrels/[^/]+")
_NOT_DATA = {"dataset_info.json", "dataset_infos.json", "dataset_dict.json"}


@dataclass(frozen=True)
class SourceFile:
    path: Path
    name: PurePosixPath
    """The path within the source, which is all that a dataset folder records."""


@dataclass
class Located:
    name: str
    files: list[SourceFile] = field(default_factory=list)
    hub: dict[str, str] = field(default_factory=dict)
    inside: str = ""
    license: str | None = None
    gated: bool = False
    known_as: str | None = None


def locate(source: str) -> Located:
    if source.startswith("hf://"):
        return _download([source])
    path = Path(source).expanduser()
    if path.is_dir():
        recover(path)
        names = data_files([file.relative_to(path).as_posix() for file in path.rglob("*") if file.is_file()], source)
        return Located(portable_name(path), [SourceFile(path / n, PurePosixPath(n)) for n in names])
    if path.is_file():
        return Located(_DATA_FILE.sub("", path.name), [SourceFile(path, PurePosixPath(path.name))], inside=path.name)
    if source in KNOWN_SOURCES and KNOWN_SOURCES[source].repos:
        located = _download([HUB_PREFIX + repo for repo in KNOWN_SOURCES[source].repos])
        located.name = source
        return located
    names = [name for name, known in KNOWN_SOURCES.items() if known.repos]
    raise ToolretError(
        f"{source} is not a file or folder. A source is a path, {HUB_PREFIX}USER/NAME, or one of: {', '.join(names)}."
    )


def data_files(names: list[str], source: str) -> list[str]:
    """The files of a folder or repo that hold records."""
    visible = (name for name in names if not any(part.startswith((".", "__")) for part in name.split("/")))
    found = sorted(name for name in visible if _DATA_FILE.search(name) and name not in _NOT_DATA)
    beir = [name for name in found if _BEIR_FILE.fullmatch(name)]
    # Beside a whole BEIR layout, other files are extras or the same rows in another format.
    if {name[:5] for name in beir} == {"corpu", "queri", "qrels"} or (
        "corpus.jsonl" in beir and "manifest.json" in found
    ):
        return beir
    if not found:
        raise ToolretError(f"{source} holds no JSON, JSONL, CSV, TSV or Parquet file. Name the folder with the data.")
    return found


def _download(addresses: list[str]) -> Located:
    from toolret_beir.sources.hub import HubRepo

    located = Located(name="")
    for address in addresses:
        repo = HubRepo.open(address)
        names = data_files(repo.files, address)
        root = repo.download(names)
        located.files += [SourceFile(root / name, PurePosixPath(name)) for name in names]
        located.name, located.license = repo.id.split("/")[-1], repo.license
        located.hub[repo.id], located.inside = repo.commit, repo.inside
        located.gated |= repo.gated
        for name, known in KNOWN_SOURCES.items():
            if repo.id.lower() in (pinned.split("@")[0].lower() for pinned in known.repos):
                located.known_as = name
    return located
