"""The command `compare`."""

from toolret_beir.commands import Command, TableOutput
from toolret_beir.commands.compare.options import CompareOptions

COMMAND = Command(
    CompareOptions,
    "Rank saved results, with a paired significance test.",
    example="before.json after.json --format markdown",
    output=TableOutput,
)
