"""The command `inspect`."""

from toolret_beir.commands import Command
from toolret_beir.commands.inspect.options import InspectOptions

COMMAND = Command(
    InspectOptions,
    "Check a dataset and show what it holds. Exits with 1 if it is broken.",
    example="data/mine --html report.html",
)
