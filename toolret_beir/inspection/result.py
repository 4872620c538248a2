"""What an inspection found."""

from dataclasses import dataclass

from toolret_beir.dataset.checks import Finding
from toolret_beir.inspection.overlap import Overlap
from toolret_beir.inspection.samples import Sample


@dataclass(frozen=True)
class InspectResult:
    directory: str
    ok: bool
    """False if there are errors. Warnings leave a folder usable."""
    errors: list[Finding]
    warnings: list[Finding]
    tools: int
    queries: int
    labels: int
    splits: dict[str, int]
    sources: dict[str, dict[str, int]]
    """For each source, its tools and its queries in each split."""
    drop_reasons: dict[str, dict[str, int]]
    negatives: dict[str, dict[str, int]]
    samples: list[Sample]
    against: Overlap | None
    html: str | None
