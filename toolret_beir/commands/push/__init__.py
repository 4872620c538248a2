"""The command `push`."""

from toolret_beir.commands import Command
from toolret_beir.commands.push.options import PushOptions

COMMAND = Command(
    PushOptions,
    "Publish a dataset on the Hugging Face Hub, in one commit.",
    example="data/mine YOUR-NAME/tools --private",
)
