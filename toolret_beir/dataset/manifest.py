"""The shape of `manifest.json`."""

import re
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from toolret_beir.core.errors import ToolretError

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
GIVEN_SET = "given"
"""The set of negatives that came with the sources."""


class FileRecord(Struct):
    path: str
    sha256: str
    rows: int


class SourceRecord(Struct, kw_only=True):
    name: str
    format: str
    known_as: str | None = None
    """The public set that this source is, if the user named it."""
    hub: dict[str, str] = {}
    """The commit of each Hub repo that was read."""
    inside: str = ""
    """The one file that was read, or the part of the Hub repo."""
    license: str | None = None
    gated: bool = False
    options: dict[str, Any] = {}
    files: list[FileRecord] = []
    skipped_files: dict[str, str] = {}
    rows_read: int = 0
    rows_used: int = 0
    rows_dropped: int = 0
    drop_reasons: dict[str, int] = {}
    faulty_turns: int = 0
    """Turns and calls that were dropped as bad, from dialogues that were otherwise used."""
    fault_reasons: dict[str, int] = {}


class JudgeRecord(Struct, kw_only=True):
    model: str
    verdicts: str = "model-labelled"
    prompt: str
    """A hash of the prompt."""
    splits: dict[str, int] = {}
    """How many candidates it decided in each split."""


class SetRecord(Struct, kw_only=True):
    fingerprint: str
    settings: dict[str, Any] = {}
    splits: dict[str, int] = {}
    """How many queries each split's file holds."""
    model: dict[str, Any] = {}
    judge: JudgeRecord | None = None

    def method(self) -> tuple[object, ...]:
        """What the splits of one set must have in common."""
        return self.fingerprint, self.settings, self.model, self.judge and (self.judge.model, self.judge.prompt)

    def add_other_splits(self, earlier: "SetRecord") -> None:
        self.splits = earlier.splits | self.splits
        if self.judge and earlier.judge:
            self.judge.splits = earlier.judge.splits | self.judge.splits


class Counts(Struct, kw_only=True):
    tools: int = 0
    queries: int = 0
    labels: int = 0
    splits: dict[str, int] = {}


class ExcludedRecord(Struct):
    name: str
    fingerprint: str = ""


class ConversionSettings(Struct, kw_only=True, omit_defaults=True):
    """The options of `convert` that the folder remembers."""

    splits: dict[str, float] = {}
    split_by: str | None = None
    format: str | None = None
    column: list[str] = []
    license: str | None = None
    strict: bool = False
    context: str = "turn"
    ignore_tool: list[str] = []
    tool_versions: str = "all"
    mask: bool = False
    source_splits: bool = True
    max_per_tool: int | None = None
    exclude: list[ExcludedRecord] = []
    sample: int | None = None
    sample_model: str | None = None


class Manifest(Struct, kw_only=True):
    generator: str = "toolret-beir"
    format_version: int = FORMAT_VERSION
    sources: list[SourceRecord] = []
    settings: ConversionSettings = msgspec.field(default_factory=ConversionSettings)
    counts: Counts = msgspec.field(default_factory=Counts)
    changes: dict[str, int] = {}
    """How many records differ from their source, by kind of change."""
    leaks: int = 0
    model_written: dict[str, dict[str, int]] = {}
    """Counts by kind (`instructions`, `queries`), then by model."""
    negatives: dict[str, SetRecord] = {}

    def settings_of(self, name: str | None) -> dict[str, Any]:
        """How a set of negatives was mined, if there is such a set."""
        return self.negatives[name].settings if name in self.negatives else {}


class _MiningSettings(Struct):
    """Mining's settings are open-ended. This class and the next hold the ones that later steps rely on."""

    view: str
    num_negatives: int
    candidates: str
    twins: bool


class _MiningModel(Struct, kw_only=True):
    name: str
    revision: str | None = None
    query_prompt: str | None
    document_prompt: str | None


def read_manifest(folder: Path) -> Manifest | None:
    """The folder's manifest, or None if the folder is not one of ours."""
    path = folder / MANIFEST
    if not path.is_file():
        return None
    content = path.read_bytes()
    if b'"toolret-beir"' not in content:
        return None
    try:
        fields = msgspec.json.decode(content)
        if not isinstance(fields, dict) or fields.get("generator") != "toolret-beir":
            return None
        if fields.get("format_version") != FORMAT_VERSION:
            raise ToolretError(
                f"{path} has format version {fields.get('format_version')}, and this release reads {FORMAT_VERSION}. "
                "Upgrade toolret-beir."
            )
        return _with_checked_settings(msgspec.convert(fields, Manifest))
    except (msgspec.DecodeError, RecursionError) as error:
        raise ToolretError(f"{path} is damaged ({error}). Restore it, or convert into a new folder.") from None


def _with_checked_settings(manifest: Manifest) -> Manifest:
    mined_splits = (split for record in manifest.negatives.values() for split in record.splits)
    for name in (*manifest.counts.splits, *manifest.negatives, *mined_splits):
        # These become paths.
        if not re.fullmatch(r"\w+", name):
            raise msgspec.ValidationError(f"{name!r} cannot name a split or a set")
    for record in manifest.negatives.values():
        if record.settings:
            msgspec.convert(record.settings, _MiningSettings)
            msgspec.convert(record.model, _MiningModel)
    return manifest
