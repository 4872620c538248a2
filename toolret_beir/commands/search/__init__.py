"""The command `search`."""

from toolret_beir.commands import Command
from toolret_beir.commands.search.options import SearchOptions

COMMAND = Command(
    SearchOptions,
    "Find the best tools for a request, as evaluate ranks them.",
    example='data/mine "Will it rain tomorrow?"',
)
