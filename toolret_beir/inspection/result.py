"""What an inspection found."""

from dataclasses import dataclass, field

from toolret_beir.core.ids import CONTENT_ID
from toolret_beir.dataset.checks import Finding
from toolret_beir.dataset.privacy import PrivateText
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
    """For each source, its dropped rows by reason."""
    negatives: dict[str, dict[str, int]]
    """For each set of negatives, its queries in each split."""
    suspects: int
    """Tools that the shown set's filter set aside, because they may serve a query that they are not labelled for."""
    likely_suspects: int
    """Those of them that probably do."""
    samples: list[Sample]
    against: Overlap | None
    """What the folder shares with the other dataset."""
    html: str | None
    names: dict[str, str]
    """What to call each hashed id that a finding mentions."""
    private_text: list[PrivateText] = field(default_factory=list)
    """Each query with a key or personal data. Names and street addresses are not found."""

    def describe(self, finding: Finding) -> str:
        """The finding as a line for a person, with names in place of hashes."""
        return CONTENT_ID.sub(lambda found: self.names.get(found[0], found[0]), str(finding))
