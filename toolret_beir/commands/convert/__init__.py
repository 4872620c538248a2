"""The command `convert`."""

from toolret_beir.commands import Command
from toolret_beir.commands.convert.options import ConvertOptions

COMMAND = Command(
    ConvertOptions,
    "Convert tool-use data to a BEIR dataset folder.",
    example="toolace my_logs.jsonl --out data/mine --exclude toolret",
)
