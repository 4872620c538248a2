"""Tools that were edited between one log and another."""

from toolret_beir.converters.pipeline.source import Source
from toolret_beir.core.wording import counted
from toolret_beir.support.progress import log


def settle_versions(sources: list[Source], *, keep_latest: bool) -> int:
    """Report the tools with several definitions, or move their labels to the latest. Returns how many were removed."""
    groups = [group for group in sources[0].context.toolbox.versions() if group[0] not in sources[0].context.removed]
    if not keep_latest:
        if groups:
            log.warning(
                "%s more than one definition, such as %r, and all are kept. If they are edits of one tool, "
                "--tool-versions latest keeps only the last.",
                counted(len(groups), "tool name has|tool names have"),
                groups[0][0].metadata.get("name"),
            )
        return 0
    latest = {old: group[-1] for group in groups for old in group[:-1]}
    for source in sources:
        source.context.removed |= latest.keys()
        for example in source.examples():
            example.replace_tools(latest)
    return len(latest)
