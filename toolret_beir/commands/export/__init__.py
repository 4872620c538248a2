"""The command `export`."""

from toolret_beir.commands import Command
from toolret_beir.commands.export.options import ExportOptions

COMMAND = Command(
    ExportOptions,
    "Write training rows in a trainer's format.",
    example="data/mine --format n-tuple --out train.parquet",
)
