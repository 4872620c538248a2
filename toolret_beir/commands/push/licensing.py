"""What the sources allow. A format says nothing of a licence: only the Hub, a known name or the user does."""

import re

from toolret_beir.dataset.manifest import SourceRecord

# The Hub refuses a card whose `license` is not on its list. Any other licence is named in the card's text alone.
_HUB_LICENSE = re.compile(
    r"apache-2\.0|mit|bsd(-[23]-clause)?|cc0-1\.0|cc-by(-nc)?(-sa|-nd)?-4\.0|cc-by(-sa)?-3\.0|odc-by|odbl|unlicense"
    r"|(a|l)?gpl-3\.0|mpl-2\.0|cdla-permissive-2\.0"
)


def _is_declared(source: SourceRecord) -> bool:
    return (source.license or "unknown").lower() != "unknown"


def rights_concerns(sources: list[SourceRecord]) -> list[str]:
    """Each reason why the data may not be the user's to publish."""
    undeclared = [f"{source.name} declares no licence" for source in sources if not _is_declared(source)]
    return undeclared + [f"{source.name} is gated on the Hub" for source in sources if source.gated]


def card_license(sources: list[SourceRecord]) -> str:
    if not sources or not all(map(_is_declared, sources)):
        return "unknown"
    first, *others = {str(source.license).lower() for source in sources}
    return first if not others and _HUB_LICENSE.fullmatch(first) else "other"
