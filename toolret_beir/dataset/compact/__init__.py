"""Reading a tool's name, description and parameters from a record in any schema.

Trained models depend on a version's exact output, so a change goes into a new version.
"""

from toolret_beir.dataset.compact.version_1 import CompactV1, Outline, unwrap_function
from toolret_beir.dataset.compact.version_2 import CompactV2

__all__ = [
    "NEWEST",
    "VERSIONS",
    "Outline",
    "split_words",
    "tool_description",
    "tool_name",
    "tool_names",
    "tool_outline",
    "tool_parameters",
    "unwrap_function",
]

VERSIONS = {1: CompactV1(), 2: CompactV2()}
NEWEST = max(VERSIONS)

split_words = VERSIONS[NEWEST].split_words
tool_name = VERSIONS[NEWEST].name
tool_names = VERSIONS[NEWEST].names
tool_outline = VERSIONS[NEWEST].outline
tool_description = VERSIONS[NEWEST].description
tool_parameters = VERSIONS[NEWEST].parameters
