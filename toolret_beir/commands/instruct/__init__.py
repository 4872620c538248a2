"""The command `instruct`."""

from toolret_beir.commands import Command
from toolret_beir.commands.instruct.options import InstructOptions

COMMAND = Command(
    InstructOptions,
    "Have a language model write instructions or queries.",
    example="tools.json --out data/mine --model MODEL --endpoint http://localhost:8000/v1",
)
